"""Checks the parameters of a selector, and turns them into counts and seeds."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from sklearn.utils import check_random_state

from featsweep_algorithms.core.errors import InputError, suggest


def feature_count(size: Any, n_features: int, setting: str = "n_features_to_select") -> int:
    """A count (all, if there are fewer) or a fraction (rounded down, at least one), as a count."""
    if isinstance(size, Integral):
        if not isinstance(size, bool) and int(size) >= 1:
            return min(int(size), n_features)
    elif isinstance(size, Real) and 0 < float(size) <= 1:
        return max(1, int(float(size) * n_features + 1e-9))
    raise InputError(f"{setting} must be a count of 1 or more or a fraction up to 1, not {size!r}.")


def require_one_of(setting: str, value: Any, choices: Sequence[str]) -> None:
    """Raises `InputError` unless the parameter called `setting` is among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{setting} cannot be {value!r}. {suggest(str(value), choices)}")


def require_count(setting: str, value: Any, least: int = 1) -> None:
    """Raises `InputError` unless the parameter called `setting` is a whole number from `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{setting} must be a whole number of {least} or more, not {value!r}.")


def seeded(model: Any, seed: int) -> Any:
    """`model`, with `seed` in place of each `random_state` in it that is None."""
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    unset = [name for name, value in parameters.items() if value is None]
    seeds = {name: seed for name in unset if name.rpartition("__")[2] == "random_state"}
    return model.set_params(**seeds) if seeds else model


def seed_of(random_state: Any) -> int:
    """One seed for all the items of a fit: `random_state` itself, or else a draw from it."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
