"""What each key may hold. Values are checked and typed once, here, and trusted from then on."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from rarediag.algorithms import RISKS
from rarediag.errors import UserError
from rarediag.nested import typed


class Rule(NamedTuple):
    wanted: str
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any] = lambda value: value


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf


def whole(low: int, high: int = 10**12) -> Rule:
    wanted = f"a whole number from {low} to {high:,}" if high < 10**12 else f"a whole number, {low} or more"
    return Rule(wanted, lambda value: _is_number(value) and value == int(value) and low <= value <= high, int)


def real(wanted: str, accepts: Callable[[float], bool]) -> Rule:
    return Rule(wanted, lambda value: _is_number(value) and accepts(value), lambda value: value + 0.0)


def one_of(*words: str) -> Rule:
    return Rule(" or ".join(words), lambda value: str(value).casefold() in words, str.casefold)


def list_of(rule: Rule, wanted: str, fewest: int = 0) -> Rule:
    return Rule(
        wanted,
        lambda values: isinstance(values, list) and len(values) >= fewest and all(map(rule.accepts, values)),
        lambda values: list(map(rule.convert, values)),
    )


SWITCH = Rule("true or false", lambda value: isinstance(value, bool))
TEXT = Rule("text", lambda value: isinstance(value, str | int), str)
NAMES = list_of(TEXT, "a list of names")
ONE_OR_MORE_NAMES = Rule(
    "a name, or a list of names", lambda value: bool(value) and (isinstance(value, str) or NAMES.accepts(value))
)
AMOUNT = real("a number from 0 to 1e12", lambda value: 0 <= value <= 1e12)
POSITIVE = real("a positive number", lambda value: value > 0)
SHARE = real("a number from 0 to 1", lambda value: 0 <= value <= 1)
POSITIVE_SHARE = real("a share above 0 and at most 1, such as 0.1", lambda value: 0 < value <= 1)
DOUBT = one_of("incomplete", "similar_ids", "unmatched", "off_visit")
_DATE_WORD = one_of("dayfirst", "monthfirst", "yearfirst", "number")
DATES = Rule(
    f"{_DATE_WORD.wanted}, or a pattern such as %d%m%Y",
    lambda value: _DATE_WORD.accepts(value) or (isinstance(value, str) and "%" in value),
    lambda value: value if "%" in value else value.casefold(),
)

# A key that is not listed takes its rule from the type of its default.
RULES = {
    "alpha": AMOUNT,
    "cvar": POSITIVE_SHARE,
    "seed": whole(0, 2**32 - 1),
    "steps": whole(1),
    "n_envs": whole(1, 65_536),
    "env.draw": one_of("per_visit", "once"),
    "evaluation.points": whole(1, 100_000),
    "evaluation.window": whole(1),
    "evaluation.patients": whole(2, 100_000),
    "patients": whole(1, 100_000_000),
    "dropout": SHARE,
    "wandering": one_of("own", "random"),
    "diseases": one_of("diagnosed", "all", "none"),
    "layout": one_of("long", "table"),
    "dates": DATES,
    "undated": one_of("ignore", "drop"),
    "accept": list_of(DOUBT, f"a list such as [off_visit], of {DOUBT.wanted}"),
    "estimator": one_of("shrink", "mle", "dirichlet"),
    "top": whole(1, 62),
    "sizes": list_of(whole(1, 3_000_000), "a list of numbers of patients, up to 3,000,000", fewest=1),
    **dict.fromkeys(["pseudocount", "prior_patients"], POSITIVE),
    **dict.fromkeys(["columns.patient", "diagnosis_columns.patient"], ONE_OR_MORE_NAMES),
    "algo.risk": one_of("mean", *RISKS),
    "algo.estimator": one_of("mean", "optimistic", "posterior"),
    "algo.exploration": one_of("optimistic", "posterior"),
    "algo.delta": real("a share above 0 and below 0.5", lambda value: 0 < value < 0.5),
    "algo.planning_steps": whole(0, 1000),
    "algo.pac_steps": whole(1),
    **dict.fromkeys(["algo.n_atoms", "algo.n_particles"], whole(2, 1000)),
    **dict.fromkeys(["algo.eta", "algo.q_min", "algo.q_max"], real("a number", lambda value: abs(value) < 1e30)),
    **dict.fromkeys(["algo.max_variance", "algo.barrier", "algo.target_kl"], POSITIVE),
    **dict.fromkeys(["algo.epsilon", "algo.trace_decay", "algo.rate_exponent"], SHARE),
    "algo.batch_size": whole(2, 2**20),
    "algo.n_quantiles": whole(1, 10_000),
    "algo.learning_starts": whole(0),
    "algo.gradient_steps": whole(-1),
    "algo.net_arch": list_of(whole(1, 16_384), "a list of layer widths up to 16,384, such as [64,64]"),
    **dict.fromkeys(["algo.learning_rate", "algo.max_grad_norm", "algo.clip_range"], POSITIVE),
    **dict.fromkeys(["algo.tau", "algo.exploration_fraction"], POSITIVE_SHARE),
    **dict.fromkeys(["algo.gamma", "algo.gae_lambda", "algo.final_rate_share"], SHARE),
    **dict.fromkeys(["algo.exploration_initial_eps", "algo.exploration_final_eps"], SHARE),
}
_BY_TYPE = {bool: SWITCH, int: whole(1), float: AMOUNT, list: NAMES}


def checked(config: dict[str, Any], defaults: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """`defaults` is flat. A key may be null only if its default is."""
    result: dict[str, Any] = {}
    for name, value in config.items():
        key = prefix + name
        if key not in defaults:
            result[name] = checked(value, defaults, f"{key}.")
        elif value is None and defaults[key] is None:
            result[name] = None
        else:
            rule = RULES.get(key) or _BY_TYPE.get(type(defaults[key]), TEXT)
            if not rule.accepts(value):
                raise UserError(f"{key.removesuffix('.name')} must be {rule.wanted}, not {typed(value)}")
            result[name] = rule.convert(value)
    return result
