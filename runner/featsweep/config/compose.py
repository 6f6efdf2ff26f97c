"""Composes the configs with Hydra, and expands a sweep into one config for each job."""

import copy
import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Override, Quote, QuotedString, ValueType
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from featsweep.config.loader import Loader, swept_values
from featsweep.config.schema import RUN_KEYS
from featsweep_algorithms.core.errors import InputError, suggest

MOST_JOBS = 100_000
_PREFILTER = "selector@prefilter"
_GROUPS = ("dataset", "selector", _PREFILTER, "estimator", "evaluation", "cluster", "experiment")
_NO_LAUNCHER = (
    "featsweep runs all jobs together on Dask, with no Hydra launcher or sweeper: "
    "use cluster=..., -m, out=... and --config-dir."
)


@dataclass
class Composed:
    settings: dict[str, Any]
    #: The option chosen from each config group.
    choices: dict[str, str | None]
    swept: dict[str, Any]


def compose_all(
    overrides: Sequence[str], multirun: bool, config_dir: Path | None
) -> list[Composed]:
    """Hydra's launcher runs one job at a time, so only its composing and syntax are used."""
    with _plain_errors():
        composer = _Composer(config_dir)
        given = [composer.parse(text) for text in overrides]
        if not multirun and (sweep := next((o for o in given if o.is_sweep_override()), None)):
            raise InputError(
                f"{sweep.input_line} is a sweep: add -m to run it. "
                "For a list write [a,b], and for text with a comma, quote it."
            )
        # The last word on a key wins, and the command line comes after the experiment file.
        by_key = {_key(o): o for o in [*composer.sweep_in_files(given), *given]}
        fixed = [o for o in by_key.values() if not o.is_sweep_override()]
        axes = {key: _values(o) for key, o in by_key.items() if o.is_sweep_override()}
        points = list(itertools.islice(itertools.product(*axes.values()), MOST_JOBS + 1))
        if len(points) > MOST_JOBS:
            raise InputError(f"This sweep has more than {MOST_JOBS:,} jobs. Split it.")
        return [composer.job(fixed, dict(zip(axes, point, strict=True))) for point in points]


class _Composer:
    def __init__(self, config_dir: Path | None) -> None:
        self._loader = Loader(config_dir)
        self._composed: dict[tuple[str, ...], tuple[DictConfig, dict[str, Any]]] = {}

    def parse(self, text: str) -> Override:
        key, equals, value = text.partition("=")
        if not equals and not key.startswith("~"):
            raise InputError(f"Cannot read {text!r}: a setting is key=value. See featsweep --help.")
        key = re.sub(r"^\+*prefilter$", _PREFILTER, key)
        if not re.search("['\"]", value):
            # Hydra's grammar takes letters beyond ASCII only inside quotes.
            value = re.sub(r"[^,\[\]]+", _quoted_if_needed, value)
        try:
            override = self._loader.parse(key + equals + value)
        except (OverrideParseException, HydraException):
            raise InputError(
                f"Cannot read {text!r}. Quote text inside the argument, as in \"{key}='a (1)'\"."
            ) from None
        if override.is_hydra_override():
            raise InputError(f"{_key(override)} is not used. {_NO_LAUNCHER}")
        return override

    def sweep_in_files(self, given: list[Override]) -> list[Override]:
        config, _ = self._loader.compose([self._text(o) for o in given if _key(o) == "experiment"])
        params = OmegaConf.select(config, "hydra.sweeper.params") or {}
        return [self.parse(f"{key}={value}") for key, value in params.items()]

    def job(self, fixed: list[Override], point: dict[str, Any]) -> Composed:
        groups = {key: value for key, value in point.items() if self._loader.options(key)}
        texts = [self._choice(key, value) for key, value in groups.items()]
        config, chosen = self._compose([*texts, *map(self._text, fixed)])
        if len(groups) < len(point):
            config = copy.deepcopy(config)
            for key in (key for key in point if key not in groups):
                OmegaConf.update(config, key, point[key], force_add=True)
        settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        choices = {_short(key): name for key, name in chosen.items()}
        return Composed(settings, choices, {_short(key): value for key, value in point.items()})

    def _text(self, override: Override) -> str:
        key = _key(override)
        if override.is_sweep_override():
            raise InputError(f"{key} cannot be swept. Run each one on its own.")
        if override.is_delete():
            return str(override.input_line)
        if self._loader.options(key):
            added = override.is_add() and key not in _GROUPS
            return "+" * added + self._choice(key, override.value())
        # The schema refuses unknown keys, with a better message than Hydra's, and needs no +.
        return f"++{key}={override.get_value_element_as_str()}"

    def _choice(self, group: str, option: Any) -> str:
        if option is None and group in (_PREFILTER, "experiment"):
            return f"{group}=null"
        if option not in self._loader.options(group):
            hint = suggest(str(option), self._loader.options(group))
            raise InputError(f"There is no {_short(group)}={option}. {hint}")
        return f"{group}={option}"

    def _compose(self, texts: list[str]) -> tuple[DictConfig, dict[str, Any]]:
        if tuple(texts) not in self._composed:
            config, _ = self._composed[tuple(texts)] = self._loader.compose(texts)
            if "hydra" in config:
                del config["hydra"]
        return self._composed[tuple(texts)]


def _key(override: Override) -> str:
    return override.get_key_element().lstrip("+~")


def _short(key: str) -> str:
    return "prefilter" if key == _PREFILTER else key


def _quoted_if_needed(piece: re.Match[str]) -> str:
    text = piece[0]
    return text if text.isascii() else QuotedString(text.strip(), Quote.single).with_quotes()


def _values(sweep: Override) -> list[Any]:
    key = _key(sweep)
    if key.partition(".")[0] in RUN_KEYS:
        raise InputError(f"{key} cannot be swept: all jobs share one cluster and one run folder.")
    if not sweep.is_discrete_sweep():
        raise InputError(f"{sweep.input_line} needs an adaptive sweeper. Use a list or range().")
    values = swept_values(sweep, MOST_JOBS + 1)
    if sweep.value_type == ValueType.GLOB_CHOICE_SWEEP:
        # These are blank forms to fill in, not options that run as they are.
        values = [value for value in values if value not in ("custom", "file")]
    if not values:
        raise InputError(f"{sweep.input_line} matches nothing.")
    return values


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} needs a value: add {error.full_key}=...") from None
    except MissingConfigException as error:
        raise InputError(str(error).splitlines()[0]) from None
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        message = " ".join(f"{error} {error.__cause__ or ''}".split())
        if "override 'hydra/" in message:
            message = _NO_LAUNCHER
        raise InputError(message.partition(" full_key:")[0][:400]) from None
