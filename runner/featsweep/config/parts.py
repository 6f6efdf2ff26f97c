"""Builds the objects that `_target_` settings name."""

import inspect
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from hydra.utils import get_object

from featsweep.config.schema import Part
from featsweep.errors import explain
from featsweep_algorithms.core.errors import InputError, suggest

_VERSIONED = ("featsweep", "featsweep_algorithms", "sklearn")
_FORMS = {"classification": "classifier", "regression": "regressor"}


def build(setting: Any, key: str) -> Any:
    """As Hydra's `instantiate`, but it names a wrong key, and never interpolates text again.

    A function that still lacks arguments, such as a score function, comes back uncalled.
    """
    if isinstance(setting, list):
        return [build(item, key) for item in setting]
    if not isinstance(setting, dict):
        return setting
    arguments = {name: build(value, f"{key}.{name}") for name, value in setting.items()}
    if "_target_" not in arguments:
        return arguments
    maker = locate(arguments.pop("_target_"), key)
    positional, later = arguments.pop("_args_", []), arguments.pop("_partial_", False)
    arguments.pop("_convert_", None)
    refuse_unknown(maker, arguments, key)
    if later or (not inspect.isclass(maker) and _lacks_arguments(maker, positional, arguments)):
        return partial(maker, *positional, **arguments) if positional or arguments else maker
    try:
        return maker(*positional, **arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"{key}: {explain(error)}") from None


def build_estimator(setting: Part, task: str) -> Any:
    """With no `_target_`, the task picks a form, which gets the parameters that it takes."""
    if "_target_" not in setting and all(form in setting for form in _FORMS.values()):
        takes = {form: _parameters(locate(setting[form], "estimator")) for form in _FORMS.values()}
        own = takes.pop(_FORMS[task])
        [other] = takes.values()
        foreign = set() if own is None else set(other or ()) - set(own)
        kept = {k: v for k, v in setting.items() if k not in {*foreign, *_FORMS.values()}}
        setting = {"_target_": setting[_FORMS[task]], **kept}
    elif "classifier" in setting:
        raise InputError("estimator._target_ needs estimator=custom.")
    estimator = build(setting, "estimator")
    if not hasattr(estimator, "fit"):
        raise InputError("estimator._target_ must name a scikit-learn estimator.")
    return estimator


def locate(name: Any, key: str) -> Any:
    try:
        maker = get_object(str(name))
        inspect.signature(maker)
    except (ImportError, ValueError, TypeError) as error:
        cause = error.__cause__ or error
        raise InputError(f"{key}._target_: cannot import {name} ({explain(cause)}).") from None
    return maker


def refuse_unknown(maker: Any, arguments: dict[str, Any], key: str) -> None:
    accepted = _parameters(maker)
    for name in arguments:
        if accepted is not None and name not in accepted:
            hint = suggest(f"{key}.{name}", [f"{key}.{other}" for other in accepted])
            raise InputError(f"Unknown key {key}.{name} for {maker.__name__}. {hint}")


def source_files(setting: Any) -> Iterator[Path]:
    """The file of each user's module that a `_target_` in these settings names."""
    if isinstance(setting, dict):
        if str(setting.get("_target_", "featsweep")).partition(".")[0] not in _VERSIONED:
            module = sys.modules.get(getattr(locate(setting["_target_"], ""), "__module__", ""))
            if file := getattr(module, "__file__", None):
                yield Path(file)
        setting = list(setting.values())
    if isinstance(setting, list):
        for item in setting:
            yield from source_files(item)


def _parameters(maker: Any) -> list[str] | None:
    """The names that `maker` takes, or None if it takes any."""
    parameters = inspect.signature(maker).parameters.values()
    open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    return None if open_ended else [parameter.name for parameter in parameters]


def _lacks_arguments(function: Any, positional: list[Any], arguments: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*positional, **arguments)
    except TypeError:
        return True
    return False
