"""The policy of every value-based agent: an online network, and a target network whose answers are kept."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import get_parameters_by_name, polyak_update

from rarediag.agents.repeats import StateCache
from rarediag.agents.steps import View
from rarediag.agents.traits import Traits
from rarediag.agents.value.network import ValueNetwork


class ValuePolicy(BasePolicy):
    """A mixin for SB3 policies whose networks are `ValueNetwork`s."""

    network_class: ClassVar[type[ValueNetwork]] = ValueNetwork
    network_keys: ClassVar[tuple[str, ...]] = ()  # the settings that go to it, beyond SB3's own

    def __init__(self, *args: Any, traits: Traits, **kwargs: Any) -> None:
        self.traits = traits
        self._network_settings = {key: kwargs.pop(key) for key in self.network_keys if key in kwargs}
        super().__init__(*args, **kwargs)
        self.target_cache = StateCache(self.networks[1].width)
        self._may_have_modes = self.networks[0].layers.may_have_modes
        pairs = zip(*(network.parameters() for network in self.networks), strict=True)
        self._paired_weights = [(View(online, (-1,)), View(target, (-1,))) for online, target in pairs]
        self.eval()

    def new_network(self, network_class: type[ValueNetwork]) -> Any:
        arguments = self._update_features_extractor(self.net_args)  # type: ignore[arg-type]
        return network_class(traits=self.traits, **arguments, **self._network_settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._network_settings | {"traits": self.traits}

    @property
    @abstractmethod
    def networks(self) -> tuple[ValueNetwork, ValueNetwork]:
        """The online network and the target network."""

    def scores(self, observations: np.ndarray, masks: np.ndarray | None = None) -> np.ndarray:
        """How good each action looks, and −∞ where it is illegal: (batch, actions)."""
        return self.networks[0].scores(self.traits.asked(observations, masks))

    def returns(self, observations: np.ndarray) -> np.ndarray:
        """The learned returns in the environment's own units: (batch, actions, quantiles), with one for a mean."""
        network = self.networks[0]
        return network.as_returns(network.outputs(observations)).swapaxes(0, 1) * self.traits.reward_unit

    def update_target(self, tau: float) -> None:
        """Move the target network the share `tau` of the way to the online one."""
        for online, target in self._paired_weights:
            target()[:] = online() if tau == 1 else tau * online() + (1 - tau) * target()
        if self._may_have_modes:  # batch norm's statistics are copied whole
            fresh, kept = (get_parameters_by_name(network, ["running_"]) for network in self.networks)
            polyak_update(fresh, kept, 1.0)
        self.target_cache.clear()

    def set_training_mode(self, mode: bool) -> None:
        if self._may_have_modes:  # SB3 calls this at every step, and walking through the layers is slow
            super().set_training_mode(mode)

    def load_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        self.target_cache.clear()
        return super().load_state_dict(*args, **kwargs)

    def load_from_vector(self, vector: np.ndarray) -> None:
        self.target_cache.clear()
        super().load_from_vector(vector)
