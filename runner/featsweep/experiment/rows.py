"""One job's rows of each table."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from featsweep.experiment.job import Job, Selection
from featsweep.experiment.stability import stability
from featsweep.store.tables import from_bytes

_TEXT, _COUNT, _NAMES = pa.string(), pa.int64(), pa.list_(pa.string())


def _schema(numbers: str = "", **others: pa.DataType) -> pa.Schema:
    """Columns in the order given; those named in `numbers` are float64 and come last."""
    return pa.schema([*others.items(), *((name, pa.float64()) for name in numbers.split())])


SCHEMAS = {
    "summary": _schema(
        "score_mean score_std baseline_all baseline_random stability stability_low stability_high "
        "n_selected_mean precision recall",
        status=_TEXT,
        error=_TEXT,
        metric=_TEXT,
        n_features=_COUNT,
        n_selected=_COUNT,
        features=_NAMES,
    ),
    "folds": _schema(
        "search_score train_score test_score baseline_all baseline_random precision recall",
        fold=_TEXT,
        n_train=_COUNT,
        n_test=_COUNT,
        n_selected=_COUNT,
    ),
    "features": _schema(
        "score prefilter_score", fold=_TEXT, feature=_TEXT, selected=pa.bool_(), rank=_COUNT
    ),
    "frequency": _schema("selected_share mean_rank", feature=_TEXT, relevant=pa.bool_()),
    "path": _schema(
        "search_score train_score test_score",
        fold=_TEXT,
        size=_COUNT,
        features=_NAMES,
        chosen=pa.bool_(),
    ),
}
CANDIDATES = _schema(
    "search_score",
    fold=_TEXT,
    size=_COUNT,
    features=_NAMES,
    fold_scores=pa.list_(pa.float64()),
    error=_TEXT,
)


def unfinished_rows(
    job: Job, error: str | None, so_far: Sequence[Selection] = ()
) -> dict[str, pa.Table]:
    """A failed job's one row, or a running job's with the paths that it has found."""
    summary = _about(job) | {"status": "failed" if error else "unfinished", "error": error}
    return {"summary": _from_rows("summary", [summary]), "path": _path(job, so_far)}


def finished_rows(job: Job, selections: Sequence[Selection]) -> dict[str, pa.Table]:
    """The last selection is that of all rows. Any before it have held-out scores."""
    names = job.data.table.names
    relevant = np.isin(names, job.data.relevant) if job.data.relevant else None
    selected = np.zeros((len(selections), len(names)), bool)
    for row, selection in zip(selected, selections, strict=True):
        row[selection.chosen] = True
    ranks, scores, prefilter_scores = np.stack([_by_feature(s, len(names)) for s in selections], 1)
    folds = [_fold(s, row, relevant) for s, row in zip(selections, selected, strict=True)]
    outer = slice(-1 if len(selections) > 1 else None)

    def mean(column: str) -> float:
        return float(np.mean([fold[column] for fold in folds[outer]]))

    tests = [fold["test_score"] for fold in folds[outer]]
    best_first = np.argsort(ranks[-1], kind="stable")
    summary = {
        **_about(job),
        **{name: mean(name) for name in ("baseline_all", "baseline_random", "precision", "recall")},
        **dict(
            zip(
                ("stability", "stability_low", "stability_high"),
                stability(selected[outer]),
                strict=True,
            )
        ),
        "status": "ok",
        "n_selected": folds[-1]["n_selected"],
        "n_selected_mean": mean("n_selected"),
        "features": names[best_first[selected[-1, best_first]]].tolist(),
        "score_mean": mean("test_score"),
        "score_std": np.std(tests, ddof=1) if len(tests) > 1 else None,
    }
    name_array = pa.array(names.tolist(), _TEXT)
    features = {
        "fold": pa.array([s.fold.name for s in selections]).take(
            np.arange(len(selections)).repeat(len(names))
        ),
        "feature": pa.concat_arrays([name_array] * len(selections)),
        "selected": selected.ravel(),
        "rank": ranks.ravel().astype(np.int64),
        "score": scores.ravel(),
        "prefilter_score": prefilter_scores.ravel(),
    }
    frequency = {
        "feature": name_array,
        "relevant": [None] * len(names) if relevant is None else relevant,
        "selected_share": selected[outer].mean(axis=0),
        "mean_rank": ranks[outer].mean(axis=0),
    }
    return _details(selections) | {
        "summary": _from_rows("summary", [summary]),
        "folds": _from_rows("folds", folds),
        "features": _from_columns("features", features),
        "frequency": _from_columns("frequency", frequency),
        "path": _path(job, selections),
    }


def candidate_rows(job: Job, selection: Selection, batches: Iterator[bytes]) -> Iterator[pa.Table]:
    names = pa.array(job.data.table.names[selection.columns].tolist(), _TEXT)
    for batch in batches:
        rows = from_bytes(batch)
        subsets = rows["features"].combine_chunks()
        columns = [
            pa.repeat(selection.fold.name, len(rows)),
            subsets.value_lengths(),
            pa.ListArray.from_arrays(subsets.offsets, names.take(subsets.values)),
            *(rows[name] for name in ("fold_scores", "error", "score")),
        ]
        yield pa.table(columns, names=CANDIDATES.names).cast(CANDIDATES)


def _about(job: Job) -> dict[str, Any]:
    return {"metric": job.metric, "n_features": job.data.table.n_features}


def _by_feature(selection: Selection, n_features: int) -> np.ndarray:
    """Ranks, scores and prefilter scores. A feature that the prefilter stopped keeps its rank."""
    ranks, scores, prefilter_scores = table = np.full((3, n_features), np.nan)
    if selection.prefiltered:
        ranks[selection.prefiltered["order"]] = np.arange(1, n_features + 1)
        prefilter_scores[:] = selection.prefiltered["scores"]
    ranks[selection.columns] = selection.ranks
    scores[selection.columns] = selection.result.get("scores", np.nan)
    return table


def _fold(
    selection: Selection, selected: np.ndarray, relevant: np.ndarray | None
) -> dict[str, Any]:
    fold, size = selection.fold, selection.size
    searched = dict(zip(map(len, selection.subsets), selection.search_scores, strict=True))
    found = np.nan if relevant is None else (selected & relevant).sum()
    return {
        "fold": fold.name,
        "n_train": np.count_nonzero(np.bincount(fold.train)),
        "n_test": 0 if fold.test is None else len(fold.test),
        "n_selected": size,
        "search_score": searched.get(size),
        **_scores(selection, size),
        "baseline_all": selection.baseline_all,
        "baseline_random": selection.baseline_random,
        "precision": found / size if size else np.nan,
        "recall": np.nan if relevant is None else found / relevant.sum(),
    }


def _scores(selection: Selection, size: int) -> dict[str, float]:
    return {
        f"{rows}_score": selection.scores.get(rows, {}).get(size, np.nan)
        for rows in ("train", "test")
    }


def _path(job: Job, selections: Sequence[Selection]) -> pa.Table:
    rows = [
        {
            "fold": selection.fold.name,
            "size": len(subset),
            "features": job.data.table.names[subset].tolist(),
            "chosen": len(subset) == selection.size,
            "search_score": search_score,
            **_scores(selection, len(subset)),
        }
        for selection in selections
        for subset, search_score in zip(selection.subsets, selection.search_scores, strict=True)
    ]
    return _from_rows("path", rows)


def _details(selections: Sequence[Selection]) -> dict[str, pa.Table]:
    parts: dict[str, list[pa.Table]] = {}
    for selection in selections:
        for result in (selection.prefiltered or {}, selection.result):
            for name, data in result.get("details", {}).items():
                rows = from_bytes(data).replace_schema_metadata()
                rows = rows.add_column(0, "fold", pa.repeat(selection.fold.name, len(rows)))
                parts.setdefault(name, []).append(rows)
    return {name: pa.concat_tables(p, promote_options="permissive") for name, p in parts.items()}


def _from_rows(name: str, rows: list[dict[str, Any]]) -> pa.Table:
    return _from_columns(name, {key: [row.get(key) for row in rows] for key in SCHEMAS[name].names})


def _from_columns(name: str, columns: dict[str, Any]) -> pa.Table:
    # `from_pandas` turns NaN into null, so that "no value" has one form in the files.
    arrays = [pa.array(columns[f.name], f.type, from_pandas=True) for f in SCHEMAS[name]]
    return pa.Table.from_arrays(arrays, schema=SCHEMAS[name])
