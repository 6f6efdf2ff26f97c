"""Methods across data sets: mean ranks, the tests on them, and the critical-difference diagram."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from featsweep.report.blocks import Block, Column, Heading, Note, Section, Table
from featsweep.report.canvas import COLOURS, INK, MUTED, WIDE, Canvas, fitted, text_width
from featsweep.report.run import ALPHA, MOST_BOARDS_DRAWN, Run
from featsweep.report.words import number, p_equals, p_value, sentences
from featsweep.words import counted, listed

MOST_METHODS = 30


@dataclass
class Ranking:
    scope: str
    n_data_sets: int
    #: Each method's mean rank, best first.
    ranks: dict[str, float]
    friedman: dict[str, Any]
    #: The rows of Wilcoxon's tests.
    pairs: list[dict[str, Any]]

    @property
    def verdict(self) -> str:
        p = self.friedman["p_value"]
        said = "finds that the methods differ" if p < ALPHA else "finds no clear difference"
        note, of_pairs = self.friedman["note"], self.pairs[0]["note"] if self.pairs else None
        return sentences(
            f"Friedman’s test {said} ({p_equals(p)})." * (not math.isnan(p)),
            note if isinstance(note, str) else "",
            f"Wilcoxon’s test has {of_pairs.lower()}" if isinstance(of_pairs, str) else "",
        )

    @property
    def headline(self) -> str:
        (first, rank), *rest = self.ranks.items()
        where = f"the best mean rank of {len(self.ranks)} methods on {self.n_data_sets} data sets"
        if level := sum(other == rank for _, other in rest):
            return f"{first} and {counted(level, 'other')} share {where}."
        differing = {frozenset((row["a"], row["b"])) for row in self.pairs} - self.alike()
        if all(frozenset((first, other)) in differing for other, _ in rest):
            return f"{first} has {where}, and the tests tell it from every other."
        return f"{first} has {where}, but the tests do not single it out."

    def alike(self) -> set[frozenset[str]]:
        """The pairs that were tested and not told apart. Friedman's test gates Wilcoxon's."""
        gate_shut = self.friedman["p_value"] >= ALPHA
        return {
            frozenset((row["a"], row["b"]))
            for row in self.pairs
            if gate_shut or row["p_holm"] >= ALPHA
        }


def rankings(run: Run) -> list[Ranking]:
    jobs = {job.job: job for job in run.manifest.jobs}
    # The tables spell a method in their own way.
    label = {
        row["a"]: run.method(jobs[row["job_a"]]) for row in run.comparisons if row["job_a"] in jobs
    }
    table = run.table("mean_ranks", "scope method n mean_rank")
    found = []
    for scope, rows in table.groupby("scope", sort=False) if run.comparisons else ():
        friedman, *pairs = (row for row in run.comparisons if row["scope"] == scope)
        rows = rows.sort_values("mean_rank", kind="stable")
        ranks = dict(zip(map(label.__getitem__, rows["method"]), rows["mean_rank"], strict=True))
        pairs = [row | {side: label[row[side]] for side in "ab"} for row in pairs]
        if len(ranks) > 1:
            found.append(Ranking(scope, rows["n"].iloc[0], ranks, friedman, pairs))
    return found


def cliques(methods: Sequence[str], alike: set[frozenset[str]]) -> list[tuple[int, int]]:
    """The first and last places of each longest stretch of methods in which no two differ."""
    found: list[tuple[int, int]] = []
    for first in range(len(methods)):
        last = first
        while last + 1 < len(methods) and all(
            frozenset((method, methods[last + 1])) in alike for method in methods[first : last + 1]
        ):
            last += 1
        if last > max(first, found[-1][1] if found else 0):
            found.append((first, last))
    return found


def section(run: Run) -> Section:
    blocks: list[Block] = []
    found = rankings(run)[:MOST_BOARDS_DRAWN]
    for ranking in found:
        blocks += [*[Heading(ranking.scope)] * (len(found) > 1), *_blocks(run, ranking)]
    return Section(
        "Across data sets",
        "On each data set the methods are ranked by held-out score, and 1 is best.",
        blocks,
    )


def _blocks(run: Run, ranking: Ranking) -> list[Block]:
    if not ranking.pairs:
        ranks = [f"{method} {rank:.2f}" for method, rank in ranking.ranks.items()]
        return [Note(f"Mean ranks: {listed(ranks, 10)}. {ranking.verdict}")]
    methods, total = list(ranking.ranks)[:MOST_METHODS], len(ranking.ranks)
    every_pair = len(ranking.pairs) == math.comb(total, 2)
    bars = cliques(methods, ranking.alike()) if every_pair else []
    caption = sentences(
        f"The best {len(methods)} of {total} methods." * (total > len(methods)),
        f"A bar joins methods that the tests cannot tell apart at {ALPHA:.0%}: Friedman’s, then "
        "Wilcoxon’s with Holm’s correction." * every_pair,
        "With so many, only one was tested against the others, so no bars are drawn."
        * (not every_pair),
        ranking.verdict,
    )
    canvas = _diagram({method: ranking.ranks[method] for method in methods}, bars)
    name = run.file_name("critical-difference", ranking.scope.removeprefix("all data sets"))
    title = f"Critical-difference diagram: mean rank on {ranking.n_data_sets} data sets"
    pairs = sorted(ranking.pairs, key=lambda row: row["p_value"])[: 2 * MOST_METHODS]
    header = [Column("Method", "text"), Column("Against", "text")]
    header += map(Column, ("Mean difference", "p", "p (Holm)"))
    rows = [
        [r["a"], r["b"], number(r["difference"]), p_value(r["p_value"]), p_value(r["p_holm"])]
        for r in pairs
    ]
    part = f", the clearest {len(pairs)}" * (len(pairs) < len(ranking.pairs))
    tests = Table(header, rows, f"Wilcoxon’s tests{part}", folded=True)
    return [canvas.chart(name, title, caption), tests]


def _diagram(ranks: dict[str, float], bars: list[tuple[int, int]]) -> Canvas:
    labels = [f"{fitted(method, 210)} ({rank:.2f})" for method, rank in ranks.items()]
    values, half = list(ranks.values()), (len(ranks) + 1) // 2
    margin = max(150, max(map(text_width, labels)) + 24)
    low, high = 1, max(2, math.ceil(values[-1]), len(ranks))
    axis, first_row = 42, 64 + 8 * len(bars)
    canvas = Canvas(WIDE, first_row + 17 * half)

    def at(rank: float) -> float:
        return float(np.interp(rank, (low, high), (margin, WIDE - margin)))

    canvas.text(WIDE / 2, 10, "mean rank", "center", color=MUTED)
    canvas.line([at(low), at(high)], [axis] * 2, color=INK, linewidth=1)
    for tick in range(low, high + 1, math.ceil(high / 12)):
        canvas.line([at(tick)] * 2, [axis - 5, axis], color=INK, linewidth=1)
        canvas.text(at(tick), axis - 14, str(tick), "center")
    for place, (label, rank) in enumerate(zip(labels, values, strict=True)):
        on_left = place < half
        y = first_row + 17 * (place if on_left else len(ranks) - 1 - place)
        end = margin - 10 if on_left else WIDE - margin + 10
        canvas.line([at(rank), at(rank), end], [axis, y, y], color=MUTED, linewidth=0.8)
        canvas.text(end + (-5 if on_left else 5), y, label, "right" if on_left else "left")
    for level, (first, last) in enumerate(bars):
        ends = [at(values[first]) - 2, at(values[last]) + 2]
        canvas.line(ends, [axis + 11 + 8 * level] * 2, color=COLOURS[0], linewidth=3.5)
    return canvas
