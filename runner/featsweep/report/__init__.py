"""Turns a run folder's tables into report.html, figures and a leaderboard for a paper."""

from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from featsweep.report import (
    coefficients,
    curves,
    features,
    frequency,
    gaps,
    leaderboard,
    provenance,
    ranks,
)
from featsweep.report.answer import answer
from featsweep.report.blocks import Chart, Section
from featsweep.report.canvas import drawing, opening
from featsweep.report.markup import latex, markdown
from featsweep.report.run import Run
from featsweep.store.folder import replacing
from featsweep_algorithms.core.errors import InputError

_SECTIONS = (
    leaderboard.section,
    leaderboard.failures,
    curves.section,
    gaps.section,
    features.section,
    frequency.section,
    coefficients.section,
    ranks.section,
    provenance.section,
)


def write_report(folder: str | Path) -> Path:
    """Writes report.html, figures/*.svg, leaderboard.tex and leaderboard.md; returns the first.

    The run may still be going. Only its tables and manifest are read, and nothing that they name is
    imported or run.
    """
    folder = Path(folder)
    run = Run(folder)
    with drawing():
        sections = [section for build in _SECTIONS if (section := build(run)).blocks]
    tables = leaderboard.for_papers(run)
    try:
        _write_figures(folder / "figures", sections)
        _write(folder / "leaderboard.tex", latex(tables, leaderboard.legend(run)))
        _write(folder / "leaderboard.md", markdown(tables, leaderboard.legend(run)))
        _write(folder / "report.html", _page(run, sections))
    except OSError as error:
        raise InputError(
            f"Cannot write the report in {folder}: {error.strerror}. "
            "The tables are unharmed: put that right, then use featsweep report."
        ) from None
    return folder / "report.html"


def _page(run: Run, sections: list[Section]) -> str:
    templates = files(__name__) / "templates"
    page, style = ((templates / name).read_text("utf-8") for name in ("page.html", "page.css"))
    jinja = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return jinja.from_string(page).render(answer=answer(run), sections=sections, style=style)


def _write_figures(folder: Path, sections: list[Section]) -> None:
    charts = [b for section in sections for b in section.blocks if isinstance(b, Chart)]
    wanted = {folder / f"{chart.name}.svg": chart.svg for chart in charts}
    if wanted:
        folder.mkdir(exist_ok=True)
    for path, svg in wanted.items():
        _write(path, svg)
    # A report made mid-run may have drawn other jobs. A user's own files, and copies, stay.
    for path in set(folder.glob("*.svg")) - set(wanted):
        if path.read_text("utf-8", errors="replace").startswith(opening(path.stem)):
            path.unlink(missing_ok=True)


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")
