"""Observation spaces that tell an agent what it must know beyond their shape, through any wrapper and when saved.

`reward_unit` is the size of a typical reward, in which networks measure them, so that one set of defaults serves costs
in days or in euros. `q_range` bounds any action's value, for priors.
"""

from gymnasium import spaces


class SeenSet(spaces.MultiBinary):
    """Flags for the specialists already seen. A flagged action is illegal."""

    def __init__(self, n: int, reward_unit: float = 1.0) -> None:
        super().__init__(n)
        self.reward_unit, self.q_range = reward_unit, (-n * reward_unit, 0.0)


class StateIndex(spaces.Discrete):
    def __init__(self, n: int, reward_unit: float, q_range: tuple[float, float]) -> None:
        super().__init__(n)
        self.reward_unit, self.q_range = reward_unit, q_range
