"""One job from start to end: select in each fold, then score on rows that selection never saw."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from featsweep.experiment.dispatch import Dispatcher, StepFailed, Underway
from featsweep.experiment.job import Job, Selection
from featsweep.experiment.stages import Columns, Ranking, Result, Searching, Stage
from featsweep_algorithms.core.choice import choose_size
from featsweep_algorithms.search import Search

#: An outer fold's position, and one of its inner folds or None.
Place = tuple[int, int | None]


class Pipeline:
    def __init__(self, job: Job, draws: dict[str, int] | None = None, shares: bool = False) -> None:
        """`draws` replays timed searches. `shares` says that other jobs will want its subsets."""
        self.job, self._draws, self._shares = job, draws or {}, shares
        self._folds = job.problem.folds
        self._scoring = job.scoring_stage
        self._begun: list[tuple[float, Underway]] = []
        self._searches: Underway | None = None

    @property
    def fraction_done(self) -> float:
        total = 1 + (self.job.prefilter is not None) / 2
        return min(1, sum(share * work.fraction_done for share, work in self._begun) / total)

    def so_far(self) -> list[Selection]:
        """The paths of the searches, finished or not. Another thread may call this."""
        if (work := self._searches) is None:
            return []
        running = {place: e.so_far() for place, e in list(work.running.items()) if e.so_far}
        found = sorted((running | dict(work.results)).items())
        return [self._path(work.steps[p], r) for p, r in found if isinstance(r, dict)]

    def run(self, dispatcher: Dispatcher) -> list[Selection]:
        job, self._dispatcher = self.job, dispatcher
        places: list[Place] = [(index, None) for index in range(len(self._folds))]
        if job.count is None and not job.sizes_itself and not isinstance(job.selector, Search):
            places += [(i, j) for i, fold in enumerate(self._folds) for j in range(len(fold.inner))]
        prefiltered: dict[Place, Result] = {}
        columns: dict[Place, Columns] = dict.fromkeys(places)
        if job.prefilter:
            steps = [(*place, None) for place in places]
            results = self._do(0.5, Ranking(job.problem, job.prefilter), steps)
            prefiltered = dict(zip(places, results, strict=True))
            for place, result in prefiltered.items():
                if not (passed := result["order"][: min(job.width, result["eligible"])]).size:
                    raise StepFailed("The prefilter let no feature through.")
                columns[place] = tuple(np.sort(passed).tolist())
        selections = (self._search if isinstance(job.selector, Search) else self._rank)(columns)
        for index, selection in enumerate(selections):
            selection.prefiltered = prefiltered.get((index, None))
        self._score(selections)
        self._score_empty(selections)
        self._begun, self._searches = [], None
        return selections

    def _do(self, share: float, stage: Stage, steps: Sequence[Any]) -> list[Result]:
        work = Underway(stage, steps)
        self._begun.append((share, work))
        if isinstance(stage, Searching):
            self._searches = work
        # A step run whole cannot look in the journal, which is where searches share subsets.
        return self._dispatcher.complete(work, not (self._shares and work is self._searches))

    def _seen(self, columns: Columns) -> np.ndarray:
        return np.arange(self.job.data.table.n_features) if columns is None else np.array(columns)

    def _search(self, columns: dict[Place, Columns]) -> list[Selection]:
        steps = [(i, columns[i, None], self._draws.get(f.name)) for i, f in enumerate(self._folds)]
        results = self._do(0.95, Searching(self.job.problem, self.job.selector), steps)
        selections = [self._path(step, result) for step, result in zip(steps, results, strict=True)]
        for selection, result in zip(selections, results, strict=True):
            # Chosen features come first; then, the smaller a feature's first subset, the better.
            first_size = np.full(len(selection.columns), np.inf)
            for subset in reversed(result["subsets"]):
                first_size[subset] = len(subset)
            chosen = np.isin(np.arange(len(first_size)), result["chosen"])
            first_size[~chosen] += len(first_size)
            selection.ranks = pd.Series(first_size).rank(method="min").to_numpy()
            selection.chosen = selection.columns[chosen]
        return selections

    def _path(self, step: Any, result: Result) -> Selection:
        seen = self._seen(step[1])
        subsets = [seen[subset] for subset in result["subsets"]]
        return Selection(
            self._folds[step[0]], seen, subsets, result["search_scores"], result=result
        )

    def _rank(self, columns: dict[Place, Columns]) -> list[Selection]:
        job = self.job
        steps = [(*place, seen) for place, seen in columns.items()]
        results = self._do(0.8, Ranking(job.problem, job.selector), steps)
        ranked = dict(zip(columns, results, strict=True))
        orders = {place: self._seen(columns[place])[ranked[place]["order"]] for place in columns}
        inner = [place for place in columns if place[1] is not None]
        trials = [(*p, _plain(_prefixes(orders[p][: job.longest])), False) for p in inner]
        tried = dict(zip(inner, self._do(0.15, self._scoring, trials), strict=True))
        selections = []
        for index, fold in enumerate(self._folds):
            result, order = ranked[index, None], orders[index, None]
            subsets = _prefixes(order[: job.longest])
            curves = [tried[place] for place in inner if place[0] == index]
            search_scores = np.full(len(subsets), np.nan)
            size = min(job.count or len(order), result["eligible"])
            if curves:
                scores = _fold_scores(curves, len(subsets))
                search_scores = scores.mean(axis=1)
                size = size and 1 + choose_size(str(job.spec.config.k), scores[:size])
            if size > len(subsets):
                subsets.append(np.sort(order[:size]))
                search_scores = np.append(search_scores, np.nan)
            selection = Selection(fold, np.sort(order), subsets, search_scores, result=result)
            selection.chosen, selection.ranks = (
                np.sort(order[:size]),
                np.argsort(result["order"]) + 1,
            )
            selections.append(selection)
        return selections

    def _score(self, selections: list[Selection]) -> None:
        config, n_features = self.job.spec.config, self.job.data.table.n_features
        steps: dict[tuple[int, str], Any] = {}
        for index, selection in enumerate(selections):
            size = selection.size
            curve = [s for s in selection.subsets if len(s) <= config.max_k or len(s) == size]
            steps[index, "curve"] = (index, None, _plain(curve), True)
            if selection.fold.test is not None:
                steps[index, "all"] = (index, None, None, False)
                if size and config.evaluation.random_subsets:
                    random = np.random.default_rng([config.seed, index, size])
                    draws = range(config.evaluation.random_subsets)
                    drawn = [np.sort(random.choice(n_features, size, replace=False)) for _ in draws]
                    steps[index, "random"] = (index, None, _plain(drawn), False)
        results = dict(zip(steps, self._do(0.05, self._scoring, list(steps.values())), strict=True))
        for (index, purpose), result in results.items():
            selection = selections[index]
            if purpose == "all":
                selection.baseline_all = result["test"][0]
            elif purpose == "random":
                selection.baseline_random = result["test"].mean()
            else:
                sizes = [len(subset) for subset in steps[index, purpose][2]]
                selection.scores = {
                    rows: dict(zip(sizes, result[rows].tolist(), strict=True))
                    for rows in ("train", "test")
                    if rows in result
                }
                errors = dict(zip(sizes, result["errors"], strict=True))
                if error := errors.get(selection.size):
                    raise StepFailed(f"Scoring fold {selection.fold.name}: {error}")

    def _score_empty(self, selections: list[Selection]) -> None:
        """Where nothing was selected, the model is the commonest class or the mean."""
        job = self.job
        empty = {i: s for i, s in enumerate(selections) if not s.size}
        guess = DummyClassifier() if job.data.target.is_classes else DummyRegressor()
        steps = [(index, None, [[0]], True) for index in empty]
        results = self._do(0, replace(self._scoring, estimator=guess), steps) if steps else []
        for selection, result in zip(empty.values(), results, strict=True):
            for rows, scores in selection.scores.items():
                scores[0] = result[rows][0]


def _prefixes(order: np.ndarray) -> list[np.ndarray]:
    return [np.sort(order[:size]) for size in range(1, len(order) + 1)]


def _plain(subsets: list[np.ndarray]) -> list[list[int]]:
    return [subset.tolist() for subset in subsets]


def _fold_scores(curves: list[Result], n_sizes: int) -> np.ndarray:
    """Sizes by inner folds. A size that failed in any fold, or that one lacks, is never chosen."""
    scores = np.full((n_sizes, len(curves)), np.nan)
    for fold, curve in enumerate(curves):
        scores[: len(curve["test"]), fold] = curve["test"][:n_sizes]
    if np.isnan(scores).any(axis=1).all():
        causes = (error for curve in curves for error in curve["errors"] if error)
        raise StepFailed(f"Choosing k: {next(causes)}")
    return scores
