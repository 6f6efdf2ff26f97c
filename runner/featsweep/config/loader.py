"""Hydra's composing, with each file read once. Only this module uses Hydra's internals.

`hydra.compose` reads and merges Hydra's own config every time, which takes longer than a small job.
"""

import copy
from functools import cache
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.utils import setup_globals
from omegaconf import DictConfig

from featsweep_algorithms.core.errors import InputError


class _Files(CachingConfigRepository):
    def load_config(self, config_path: str) -> Any:
        # Composing moves a file's nodes into the result, so each use gets a copy.
        loaded = super().load_config(config_path)
        if loaded is not None:
            loaded = copy.copy(loaded)
            loaded.config = copy.deepcopy(loaded.config)
        return loaded


class Loader:
    """It leaves Hydra's global state alone, so the caller may be a Hydra application itself."""

    def __init__(self, config_dir: Path | None) -> None:
        setup_globals()
        search_path = create_config_search_path("pkg://featsweep.conf")
        if config_dir:
            _check_folder(config_dir)
            # First in the path, so that a user's file is never silently hidden by one of ours.
            search_path.prepend("command line", f"file://{config_dir.resolve()}")
        self._hydra = ConfigLoaderImpl(search_path)
        self._files = _Files(self._hydra.repository)
        parser = OverridesParser.create(self._hydra)
        self.parse = cache(lambda text: parser.parse_overrides([text])[0])
        self._options = cache(self._hydra.get_group_options)

    def options(self, key: str) -> list[str]:
        """The options of the config group that `key` names; none if it names a value."""
        group = key.partition("@")[0]
        return [] if "." in group else self._options(group)

    def compose(self, texts: list[str]) -> tuple[DictConfig, dict[str, Any]]:
        """The config, and the option chosen from each group."""
        overrides = [self.parse(text) for text in texts]
        defaults = create_defaults_list(self._files, "config", overrides, False, False)
        config = self._hydra._compose_config_from_defaults_list(defaults.defaults, self._files)
        self._hydra._apply_overrides_to_config(defaults.config_overrides, config)
        return config, defaults.overrides.known_choices


def swept_values(sweep: Override, most: int) -> list[Any]:
    values = zip(range(most), sweep.sweep_iterator(), strict=False)
    return [Override._convert_value(value) for _, value in values]


def _check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"--config-dir: there is no folder {folder}.")
    if (folder / "config.yaml").exists():
        raise InputError(
            f"{folder / 'config.yaml'} would hide featsweep's own. Move it to experiment/NAME.yaml "
            "in that folder, start it with `# @package _global_`, and run experiment=NAME."
        )
