"""Tests between jobs: within a data set on their common folds, and across data sets."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import stats

ALL_FEATURES = "all features"
#: Past this many, only the leader is tested against each of the others.
MOST_FOR_ALL_PAIRS = 30
FEWEST_DATA_SETS = 3
COMPARISONS = pa.schema(
    [(name, pa.string()) for name in ("test", "scope", "a", "b", "job_a", "job_b")]
    + [("n", pa.int64())]
    + [(name, pa.float64()) for name in ("difference", "statistic", "p_value", "p_holm")]
    + [("note", pa.string())]
)
MEAN_RANKS = pa.schema(
    [
        ("scope", pa.string()),
        ("method", pa.string()),
        ("n", pa.int64()),
        ("mean_rank", pa.float64()),
    ]
)
Row = dict[str, Any]


def compare(folds: pd.DataFrame, swept: Sequence[str]) -> dict[str, pa.Table]:
    """`folds` is the table of that name, with `split`: equal where jobs have the same test rows."""
    folds = folds[folds["test_score"].notna()]
    # These say what is measured, and on what. The rest say which method is measured.
    of_data = [key for key in swept if key.startswith("dataset.")]
    of_design = [key for key in swept if key.partition(".")[0] in ("evaluation", "scoring")]
    of_method = [key for key in swept if key not in (*of_data, *of_design, "seed")]
    folds = folds.assign(
        data=_labels(folds, ["dataset"], of_data),
        design=_labels(folds, [], of_design),
        method=_labels(folds, ["selector", "estimator"], of_method),
        scope=_labels(folds, ["dataset"], [key for key in swept if key not in of_method]),
    )
    rows, ranks = [], []
    for (scope, _), group in folds.groupby(["scope", "split"], sort=False):
        rows += [row | {"scope": scope} for row in _within(group)]
    for design, group in folds.groupby("design", sort=False):
        # Folds and seeds are not independent, so each data set gives one value.
        means = group.pivot_table("test_score", "data", "method", sort=False)
        if min(means.shape) > 1:
            scope, complete = f"all data sets {design}".strip(), means.dropna(axis=1)
            left_out = [method for method in means if method not in complete]
            rows += [row | {"scope": scope} for row in _across(complete, left_out)]
            mean_ranks = complete.round(12).rank(axis=1, ascending=False).mean()
            ranks += [(scope, method, len(means), rank) for method, rank in mean_ranks.items()]
    tables = {"comparisons": pa.Table.from_pylist(rows, COMPARISONS)}
    if ranks:
        named = [dict(zip(MEAN_RANKS.names, rank, strict=True)) for rank in ranks]
        tables["mean_ranks"] = pa.Table.from_pylist(named, MEAN_RANKS)
    return tables


def corrected_t_test(differences: np.ndarray, test_to_train: float) -> Row:
    """Nadeau and Bengio's (2003) test, whose variance allows for training rows that folds share."""
    differences = differences[~np.isnan(differences)]
    n = len(differences)
    row: Row = {"test": "corrected t", "n": n, "difference": differences.mean() if n else None}
    if n < 2:
        return row | {"note": "Too few folds for a test: it needs at least 2."}
    if np.ptp(differences) < 1e-12:
        if abs(differences[0]) < 1e-12:
            return row | {"statistic": 0.0, "p_value": 1.0}
        return row | {"note": "The difference is the same in every fold, so it has no variance."}
    t = differences.mean() / np.sqrt((1 / n + test_to_train) * differences.var(ddof=1))
    return row | {"statistic": t, "p_value": 2 * stats.t.sf(abs(t), n - 1)}


def with_holm(rows: list[Row]) -> list[Row]:
    tested = sorted((row for row in rows if "p_value" in row), key=lambda row: row["p_value"])
    highest = 0.0
    for place, row in enumerate(tested):
        highest = row["p_holm"] = max(highest, min(1.0, (len(tested) - place) * row["p_value"]))
    return rows


def _labels(frame: pd.DataFrame, names: list[str], settings: list[str]) -> list[str]:
    parts = [frame[name].tolist() for name in names]
    parts += [[f"{key}={value}" for value in frame[key]] for key in settings]
    return [" ".join(part[row] for part in parts) for row in range(len(frame))]


def _pairs(means: np.ndarray) -> Iterator[tuple[int, int]]:
    """The higher mean comes first in each pair."""
    leader, *others = order = np.argsort(-means, kind="stable").tolist()
    if len(order) <= MOST_FOR_ALL_PAIRS:
        return combinations(order, 2)
    return ((leader, other) for other in others)


def _within(folds: pd.DataFrame) -> list[Row]:
    jobs = folds.drop_duplicates("job")
    ids, methods = jobs["job"].tolist(), jobs["method"].tolist()
    scores, baselines = (
        folds.pivot(index="job", columns="fold", values=column).loc[ids].to_numpy(float)
        for column in ("test_score", "baseline_all")
    )
    ratio = folds["n_test"].sum() / folds["n_train"].sum()
    against_all = [
        corrected_t_test(scores[i] - baselines[i], ratio)
        | {"a": methods[i], "b": ALL_FEATURES, "job_a": ids[i]}
        for i in range(len(ids))
    ]
    between = [
        corrected_t_test(scores[i] - scores[j], ratio)
        | {"a": methods[i], "b": methods[j], "job_a": ids[i], "job_b": ids[j]}
        for i, j in _pairs(np.nanmean(scores, axis=1))
    ]
    return with_holm(against_all) + with_holm(between)


def _across(means: pd.DataFrame, left_out: list[str]) -> list[Row]:
    n, methods, scores = len(means), list(means), means.to_numpy().round(12).T
    friedman: Row = {"test": "Friedman", "n": n}
    if n < FEWEST_DATA_SETS:
        return [friedman | {"note": f"Too few data sets for a test: it needs {FEWEST_DATA_SETS}."}]
    notes = [f"Left out, for lack of a score on some data set: {', '.join(left_out)}."] * bool(
        left_out
    )
    if len(methods) < 3:
        notes.append("Too few methods for Friedman's test: it needs 3.")
    elif (scores == scores[0]).all():
        friedman |= {"statistic": 0.0, "p_value": 1.0}
    else:
        result = stats.friedmanchisquare(*scores)
        friedman |= {"statistic": result.statistic, "p_value": result.pvalue}
        notes += ["With fewer than 10 data sets this p-value is rough."] * (n < 10)
    pairs = []
    for i, j in _pairs(scores.mean(axis=1)) if methods else ():
        gaps = (scores[i] - scores[j]).round(12)
        statistic, p_value = stats.wilcoxon(gaps) if gaps.any() else (0.0, 1.0)
        row = {"test": "Wilcoxon", "a": methods[i], "b": methods[j], "n": n}
        row |= {"difference": gaps.mean(), "statistic": statistic, "p_value": p_value}
        if n < 6:
            row["note"] = f"Too few data sets: with {n}, p cannot fall below {2 / 2**n:.3g}."
        pairs.append(row)
    return [friedman | {"note": " ".join(notes) or None}, *with_holm(pairs)]
