"""The `featsweep` command."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from textwrap import fill
from typing import NoReturn

from featsweep.console import printable
from featsweep.errors import RunStopped
from featsweep_algorithms.core.errors import InputError

_USAGE = """featsweep [-m] [--data FILE --target COLUMN] [key=value ...]
       featsweep resume RUN | verify RUN | report RUN"""
_EXAMPLES = """examples:
  featsweep                                  ReliefF on Wine, on an embedded cluster
  featsweep experiment=wine_sbs              a published backward search
  featsweep --data my.csv --target label selector=multisurf k=10
  featsweep --data my.csv --target label prefilter=relieff selector=sbs
  featsweep -m dataset=wine,breast_cancer selector=relieff,sbs,l1 estimator=knn,logistic
  featsweep -m selector=relieff 'selector.n_neighbors=range(5,25,5)' dry_run=true
  featsweep selector=sbs cluster=remote cluster.address=tcp://host:8786
  featsweep resume outputs/RUN               go on after a crash or Ctrl-C
  featsweep verify outputs/RUN               compute it again and compare
  featsweep report outputs/RUN               write report.html again"""
_GROUPS = ("dataset", "selector", "estimator", "evaluation", "cluster", "experiment")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See featsweep --help.")

    def format_help(self) -> str:
        conf = files("featsweep.conf")
        groups = []
        for group in _GROUPS:
            names = sorted(file.name.removesuffix(".yaml") for file in (conf / group).iterdir())
            groups.append(fill(f"  {group:<12}{', '.join(names)}", 96, subsequent_indent=" " * 14))
        settings = (conf / "config.yaml").read_text().partition("\n\n")[2].splitlines()
        sections = [
            super().format_help().rstrip(),
            _EXAMPLES,
            "\n".join(["config groups (prefilter takes the ranking selectors):", *groups]),
            "\n  ".join(["settings and their defaults:", *filter(None, settings)]),
        ]
        return "\n\n".join(sections) + "\n"


def _parser() -> _Parser:
    parser = _Parser("featsweep", _USAGE, "Runs feature-selection experiments.", allow_abbrev=False)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over lists and ranges")
    parser.add_argument("--data", metavar="FILE", help="your own table")
    parser.add_argument("--target", metavar="COLUMN", help="the column to predict")
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="your own configs and modules")
    parser.add_argument("-q", "--quiet", action="store_true", help="print only what stops the run")
    parser.add_argument("--version", action="version", version=version("featsweep"))
    return parser


def run_command(arguments: Sequence[str]) -> bool:
    """Whether all went well."""
    options = _parser().parse_intermixed_args(arguments)
    verb, *rest = options.words or [None]
    if verb in ("resume", "verify", "report") and not rest:
        raise InputError(f"Name the run folder: featsweep {verb} outputs/RUN")
    if verb == "report":
        from featsweep.report import write_report

        print(f"Report: {write_report(Path(rest[0]))}")
        return True
    from featsweep import api

    if verb == "verify":
        return not api.verify(rest[0], rest[1:], data=options.data, quiet=options.quiet)
    if verb == "resume":
        run = api.resume(rest[0], rest[1:], data=options.data, quiet=options.quiet)
    else:
        names = ("data", "target", "config_dir", "multirun", "quiet")
        run = api.run(options.words, **{name: getattr(options, name) for name in names})
    return bool(run.summary["status"].isin(["ok", "planned"]).all())


def main() -> NoReturn:
    """Exits with 0 if every job succeeded, 1 if not, 2 for a mistake and 130 if interrupted."""

    def interrupt(*_: object) -> NoReturn:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)  # A second Ctrl-C must not cut the saving short.
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = 0 if run_command(sys.argv[1:]) else 1
    except (InputError, RunStopped) as error:
        print(printable(f"featsweep: {error}"), file=sys.stderr)
        status = 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        status = 130
    with suppress(OSError):
        sys.stdout.flush()
    # A normal exit would wait for any thread that is still inside a long fit.
    os._exit(status)
