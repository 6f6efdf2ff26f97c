"""What a board's scores mean, in sentences. One that has nothing to say is empty."""

import math

from featsweep.advice import advice
from featsweep.report.boards import Board, Entry
from featsweep.report.run import ALPHA, Run
from featsweep.report.words import SEARCH_SCORE, number, p_equals, sentences
from featsweep.words import counted
from featsweep_algorithms.core.choice import TOLERANCE

WINNERS_CURSE = "The best of several held-out scores is itself optimistic."


def lead(run: Run, board: Board) -> str:
    leader, *others = (entry for entry in board.entries if entry.scored)
    if not others:
        return ""
    second, p = others[0], run.p_holm(leader, others[0])
    if leader.score - second.score < TOLERANCE:
        margin = f"level with {second.label}, which needs at least as many features."
    else:
        margin = f"ahead of {second.label} at {board.number(second.score)}."
        if not math.isnan(p):
            verdict = "is clear" if p < ALPHA else "may be luck"
            margin += f" That lead {verdict} (adjusted {p_equals(p)})."
    return f"It scores best of {len(others) + 1} methods, {margin} {WINNERS_CURSE}"


def against_baselines(run: Run, board: Board) -> str:
    entry = board.leader
    gain, edge = (entry.score - entry.row[f"baseline_{kind}"] for kind in ("all", "random"))
    if len(entry.outer) == 1:
        doubt = "; one split cannot show whether that is luck"
    elif math.isnan(p := run.p_holm(entry)):
        doubt = ""
    else:
        verdict = "is a clear difference" if p < ALPHA else "may be luck"
        doubt = f", which {verdict} (adjusted {p_equals(p)})"
    side = f"{_margin(board, abs(gain))} {'above' if gain > 0 else 'below'}"
    return sentences(
        "Selection scores the same as all features." * (abs(gain) < TOLERANCE),
        f"Selection scores {side} all features{doubt}." * (abs(gain) >= TOLERANCE),
        f"It is {_margin(board, edge)} above random subsets of the same size."
        * (edge >= TOLERANCE),
        "It does no better than random subsets of the same size." * (edge < TOLERANCE),
    )


def next_step(run: Run, entry: Entry) -> str:
    """For a lone job. A sweep has its other methods to show."""
    if len(run.manifest.jobs) > 1:
        return ""
    class_sizes = run.manifest.datasets[entry.job.data].class_sizes
    return advice(entry.row, entry.job.config["max_k"], class_sizes)


def _margin(board: Board, value: float) -> str:
    return number(value, ".1g") if value < 0.001 else board.number(value)


def stability(entry: Entry) -> str:
    if entry.n_folds < 2:
        return "One split cannot show how stable the choice is: evaluation=cv can."
    if math.isnan(value := entry.row["stability"]):
        return "The folds keep all features or none, so there is no stability to measure."
    how = "largely" if value > 0.75 else "only partly" if value >= 0.4 else "hardly"
    return (
        f"The folds {how} agree on the features: Nogueira’s stability is {number(value, '.2f')}, "
        "where 1 is the same choice every time and 0 is chance. Each fold selects for itself "
        f"({entry.row['n_selected_mean']:,.1f} features on average), so the score is that of the "
        "method and not of one list."
    )


def emptiness(entry: Entry) -> str:
    empty = sum(not fold["n_selected"] for fold in entry.outer)
    return (
        f"No feature was selected in {empty} of {counted(len(entry.outer), 'fold')}. The score "
        "there is that of always guessing the commonest class, or the mean."
    ) * bool(empty)


def recovery(entry: Entry) -> str:
    recall, precision = entry.row["recall"], entry.row["precision"]
    if math.isnan(recall + precision):
        return ""
    return (
        f"The relevant features are known here. It finds {recall:.0%} of them (recall), and "
        f"{precision:.0%} of what it selects is relevant (precision)."
    )


def optimality(run: Run, board: Board) -> str:
    gaps = run.table("optimality", "gap")["gap"].dropna()
    if gaps.empty or not run.finished:
        return ""
    return (
        f"The other searches match exhaustive search in {(gaps < TOLERANCE).sum():,} of "
        f"{counted(len(gaps), 'subset')}. In the {SEARCH_SCORE} they fall short by "
        f"{board.number(gaps.mean())} on average, and by {board.number(gaps.max())} at worst."
    )


def seeds(entry: Entry) -> str:
    return (
        f"Scores are means over {len(entry.jobs)} seeds. The features are those of "
        f"seed={entry.job.config.get('seed')}, and comparisons.csv has each seed’s tests."
    ) * (len(entry.jobs) > 1)


def why_unscored(board: Board) -> str:
    if not board.held_out:
        return (
            f"With evaluation=none every row is used to select. The {SEARCH_SCORE} and the "
            "training score say little about new data: for that, run with evaluation=cv."
        )
    return f"{board.metric} is undefined on the held-out rows of some fold: see folds.csv."
