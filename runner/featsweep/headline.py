"""The few lines that end a run: which features, how good, and where the files are."""

import textwrap
from pathlib import Path
from typing import Any

import pandas as pd

from featsweep.advice import advice
from featsweep.console import Console
from featsweep.store.saved import SavedRun
from featsweep.words import listed

MOST_ROWS = 40
MOST_NAMES = 30


def print_headline(run: SavedRun, folder: Path, console: Console) -> None:
    summary = run.table("summary")
    swept = list(run.manifest["jobs"][0]["swept"])
    ok = summary[summary["status"] == "ok"].sort_values(
        ["dataset", "score_mean"], ascending=[True, False], kind="stable"
    )
    shown = ok.groupby("dataset").head(max(1, MOST_ROWS // max(1, ok["dataset"].nunique())))
    console.say()
    if len(shown):
        header = ["dataset", "selector", "estimator", *swept, "metric", "held-out", "all features"]
        extra = ["random", "kept"] + ["chosen features"] * (len(summary) > 1)
        rows = [_row(job, swept, len(summary) > 1) for job in shown.to_dict("records")]
        console.table([header + extra, *rows])
    if len(shown) < len(ok):
        console.say(f"... and {len(ok) - len(shown)} more jobs in summary.csv")
    if len(summary) == len(ok) == 1:
        _print_features(run, console)
    if "optimality" in run.tables:
        gaps = run.table("optimality").groupby("selector", sort=False)["gap"].agg(["mean", "max"])
        console.say("\nSearch score below the exhaustive optimum, over all sizes and folds:")
        rows = [[str(name), *map(_number, row)] for name, *row in gaps.itertuples()]
        console.table([["selector", "mean", "worst"], *rows])
    for error, jobs in summary[summary["status"] == "failed"].groupby("error", sort=False):
        which = f"{jobs['job'].iloc[0]} on {jobs['dataset'].iloc[0]}"
        more = f" and {len(jobs) - 1} more" if len(jobs) > 1 else ""
        console.aside(f"Failed: {which}{more}: {error}")
    if unfinished := (summary["status"] == "unfinished").sum():
        console.aside(f"{unfinished} jobs did not finish.")
    report = folder / "report.html"
    console.say(f"\nTables: {folder}" + (f"\nReport: {report}" if report.exists() else ""))


def _row(job: dict[Any, Any], swept: list[str], with_names: bool) -> list[str]:
    spread = "" if pd.isna(job["score_std"]) else f" ± {job['score_std']:.3f}"
    return [
        *(str(job[key]) for key in ("dataset", "selector", "estimator", *swept, "metric")),
        _number(job["score_mean"]) + spread,
        _number(job["baseline_all"]),
        _number(job["baseline_random"]),
        f"{job['n_selected']:.0f} of {job['n_features']}",
        *[listed(job["features"], 3)] * with_names,
    ]


def _print_features(run: SavedRun, console: Console) -> None:
    lines = [f"Chosen on all rows: {listed(run.selected(), MOST_NAMES)}"]
    if len(run.table("folds")) == 2:
        path = run.table("path")
        for names in path.loc[path["chosen"] & (path["fold"] == "0"), "features"]:
            lines.append(f"Chosen on the training rows, and scored: {listed(names, MOST_NAMES)}")
    [job], [row] = run.manifest["jobs"], run.table("summary").to_dict("records")
    class_sizes = run.manifest["datasets"][job["data"]]["class_sizes"]
    lines += [*job.get("notes", ()), advice(row, job["config"]["max_k"], class_sizes)]
    console.say()
    for line in filter(None, lines):
        console.say(textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False))


def _number(value: float) -> str:
    return "-" if pd.isna(value) else f"{value:.3f}"
