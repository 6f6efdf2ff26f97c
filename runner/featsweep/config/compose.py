"""Composes the configs with Hydra, and expands a sweep into one config for each job."""

import copy
import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from featsweep.config.schema import RUN_KEYS
from featsweep_algorithms.core.errors import InputError, suggest

MOST_JOBS = 100_000
_PREFILTER = "selector@prefilter"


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
    with _hydra(config_dir), _plain_errors():
        composer = _Composer()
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
    def __init__(self) -> None:
        self._loader = GlobalHydra.instance().config_loader()
        self._parser = OverridesParser.create(self._loader)
        self._composed: dict[tuple[str, ...], tuple[DictConfig, DictConfig]] = {}
        self._groups: dict[str, list[str]] = {}

    def options(self, key: str) -> list[str]:
        group = key.partition("@")[0]
        if group not in self._groups:
            self._groups[group] = [] if "." in group else self._loader.get_group_options(group)
        return self._groups[group]

    def parse(self, text: str) -> Override:
        key, equals, value = text.partition("=")
        if not equals and not key.startswith("~"):
            raise InputError(f"Cannot read {text!r}: a setting is key=value. See featsweep --help.")
        key = re.sub(r"^\+*prefilter$", _PREFILTER, key)
        if not re.search("['\"]", value):
            # Hydra's grammar takes letters beyond ASCII only inside quotes.
            value = re.sub(r"[^,\[\]]+", _quoted_if_needed, value)
        try:
            [override] = self._parser.parse_overrides([key + equals + value])
        except (OverrideParseException, HydraException):
            raise InputError(
                f"Cannot read {text!r}. Quote text inside the argument, as in \"{key}='a (1)'\"."
            ) from None
        if override.is_hydra_override() and _key(override) != "hydra.searchpath":
            raise InputError(
                f"{_key(override)} is not used: featsweep runs all jobs together on Dask, with no "
                "Hydra launcher or sweeper. Use cluster=..., -m and out=... instead."
            )
        return override

    def sweep_in_files(self, given: list[Override]) -> list[Override]:
        _, hydra = self._compose([self._text(o) for o in given if _key(o) in _SOURCES])
        for part in ("launcher", "sweeper"):
            if hydra.runtime.choices[f"hydra/{part}"] != "basic":
                raise InputError(f"featsweep runs jobs on Dask itself: remove hydra/{part}.")
        return [self.parse(f"{key}={value}") for key, value in (hydra.sweeper.params or {}).items()]

    def job(self, fixed: list[Override], point: dict[str, Any]) -> Composed:
        groups = {key: value for key, value in point.items() if self.options(key)}
        texts = [self._choice(key, value) for key, value in groups.items()]
        config, hydra = self._compose([*texts, *map(self._text, fixed)])
        if len(groups) < len(point):
            # Composing takes ten times as long as copying, so jobs with the same files share it.
            config = copy.deepcopy(config)
            for key in (key for key in point if key not in groups):
                OmegaConf.update(config, key, point[key], force_add=True)
        settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        choices = {_short(key): name for key, name in hydra.runtime.choices.items()}
        return Composed(settings, choices, {_short(key): value for key, value in point.items()})

    def _text(self, override: Override) -> str:
        key = _key(override)
        if override.is_sweep_override():
            raise InputError(f"{key} cannot be swept. Run each one on its own.")
        if override.is_delete():
            return str(override.input_line)
        if self.options(key):
            added = override.is_add() and key not in _GROUPS
            return "+" * added + self._choice(key, override.value())
        # The schema refuses unknown keys, with a better message than Hydra's, and needs no +.
        return f"++{key}={override.get_value_element_as_str()}"

    def _choice(self, group: str, option: Any) -> str:
        if option is None and group in (_PREFILTER, "experiment"):
            return f"{group}=null"
        if option not in self.options(group):
            hint = suggest(str(option), self.options(group))
            raise InputError(f"There is no {_short(group)}={option}. {hint}")
        return f"{group}={option}"

    def _compose(self, texts: list[str]) -> tuple[DictConfig, DictConfig]:
        if tuple(texts) not in self._composed:
            config = compose("config", texts, return_hydra_config=True)
            with open_dict(config):
                hydra = config._get_node("hydra")
                del config["hydra"]
            assert isinstance(hydra, DictConfig)
            self._composed[tuple(texts)] = config, hydra
        return self._composed[tuple(texts)]


_SOURCES = ("experiment", "hydra.searchpath")
_GROUPS = ("dataset", "selector", _PREFILTER, "estimator", "evaluation", "cluster", "experiment")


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
    values = list(itertools.islice(sweep.sweep_iterator(), MOST_JOBS + 1))
    if sweep.value_type and sweep.value_type.name == "GLOB_CHOICE_SWEEP":
        # These are blank forms to fill in, not options that run as they are.
        values = [value for value in values if value not in ("custom", "file")]
    if not values:
        raise InputError(f"{sweep.input_line} matches nothing.")
    return [Override._convert_value(value) for value in values]


@contextmanager
def _hydra(config_dir: Path | None) -> Iterator[None]:
    # The caller may be a Hydra application itself, whose state is put back afterwards.
    theirs, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
    try:
        with initialize_config_module("featsweep.conf", version_base="1.3"):
            if config_dir:
                _add_folder(config_dir)
            yield
    finally:
        GlobalHydra.instance().hydra = theirs


def _add_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"--config-dir: there is no folder {folder}.")
    if (folder / "config.yaml").exists():
        raise InputError(
            f"{folder / 'config.yaml'} would hide featsweep's own. Move it to experiment/NAME.yaml "
            "in that folder, start it with `# @package _global_`, and run experiment=NAME."
        )
    loader: Any = GlobalHydra.instance().config_loader()
    # First in the path, so that a user's file is never silently hidden by one of ours.
    loader.get_search_path().prepend("command line", f"file://{folder.resolve()}")
    loader.repository.initialize_sources(loader.get_search_path())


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
        raise InputError(message.partition(" full_key:")[0][:400]) from None
