"""What each search tries and chooses."""

import pickle
import tracemalloc
import zlib
from math import comb

import numpy as np
import pandas as pd
import pytest
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import load_wine, make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import naive
from featsweep_algorithms import LVW, ExhaustiveSelector, SequentialSelector
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.executor import Executor, using

ONE_FOLD = [([0, 1], [2, 3])]


class Landscape(RegressorMixin, BaseEstimator):
    """Scores the subset that it is given by `function`. Column f of its data holds f."""

    def __init__(self, function=None):
        self.function = function

    def fit(self, X, y):
        return self

    def score(self, X, y):
        return self.function(tuple(X[0].astype(int).tolist()))


def search(kind, function, n_features, **parameters):
    X = np.tile(np.arange(n_features, dtype=float), (4, 1))
    parameters = {"cv": ONE_FOLD, "n_jobs": 1, **parameters}
    return kind(Landscape(function), **parameters).fit(X, np.arange(4.0))


def rugged(seed, levels):
    """Random scores with this many different values."""
    return lambda subset: zlib.crc32(bytes([seed, *subset])) * 2654435761 % 2**32 * levels // 2**32


def path(selector):
    return dict(zip(selector.path_["size"], selector.path_["features"], strict=True))


def chosen(selector):
    return tuple(selector.get_support(indices=True).tolist())


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("floating", [False, True])
@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("seed", range(6))
def test_sequential_equals_the_plain_version_and_scores_nothing_twice(
    seed, direction, floating, step
):
    score, calls, fixed = rugged(seed, [4, 10**6][seed % 2]), [], [(), (), (3, 7)][seed % 3]
    goal = 9 if direction == "forward" else 2
    selector = search(
        SequentialSelector,
        lambda subset: calls.append(subset) or score(subset),
        10,
        n_features_to_select=goal,
        direction=direction,
        floating=floating,
        step=step,
        fixed_features=fixed,
    )
    assert path(selector) == naive.sequential(
        score, 10, goal, direction == "forward", floating, fixed, step
    )
    assert len(calls) == len(set(calls))
    assert selector.candidates_["features"].tolist() == calls
    assert selector.candidates_["score"].tolist() == list(map(score, calls))


@pytest.mark.parametrize(("forward", "seed"), [(True, 2), (False, 0)])
def test_paths_equal_mlxtend(forward, seed):
    X, y = make_regression(30, 9, n_informative=9, effective_rank=3, noise=3, random_state=seed)
    paths = []
    for floating in (False, True):
        both = {"floating": floating, "cv": 2}
        goal, direction = (8, "forward") if forward else (1, "backward")
        peer = SequentialFeatureSelector(LinearRegression(), goal, forward=forward, **both).fit(
            X, y
        )
        ours = SequentialSelector(
            LinearRegression(), n_features_to_select=goal, direction=direction, **both
        ).fit(X, y)
        assert path(ours) == {size: best["feature_idx"] for size, best in peer.subsets_.items()}
        assert ours.score_ == pytest.approx(peer.k_score_, abs=1e-9)
        paths.append(path(ours))
    assert paths[0] != paths[1]


def test_textbook_wine_searches():
    X, y = load_wine(return_X_y=True)
    X, _, y, _ = train_test_split(X, y, test_size=0.3, random_state=0, stratify=y)
    X = StandardScaler().fit_transform(X)
    holdout = [train_test_split(np.arange(len(y)), test_size=0.25, random_state=1)]
    backward = SequentialSelector(direction="backward", cv=holdout).fit(X, y)
    assert backward.path_.query("score == 1")["size"].tolist() == [3, 7, 8, 9, 10, 11, 12]
    assert chosen(backward) == (0, 1, 11)
    forward = SequentialSelector(KNeighborsClassifier(), n_features_to_select=7).fit(X, y)
    assert chosen(forward) == (0, 2, 4, 6, 9, 10, 12)


def test_size_rules():
    assert chosen(search(SequentialSelector, len, 5, direction="backward")) == (0, 1, 2, 3, 4)
    assert chosen(search(SequentialSelector, len, 10, n_features_to_select=0.3)) == (0, 1, 2)
    assert chosen(search(SequentialSelector, lambda subset: 1, 5, direction="backward")) == (0,)
    bounded = search(SequentialSelector, len, 9, max_features=3)
    assert list(path(bounded)) == [1, 2, 3]
    leaping = search(SequentialSelector, len, 9, max_features=4, direction="backward", step=3)
    assert (list(path(leaping)), chosen(leaping)) == ([1, 4, 6, 9], (0, 1, 2, 3))


def test_one_standard_error_takes_the_smallest_subset_near_the_top():
    X, y = load_wine(return_X_y=True)
    selector = SequentialSelector(GaussianNB(), n_features_to_select="one_se").fit(X, y)
    top = selector.path_.loc[selector.path_["score"].idxmax()]
    floor = top["score"] - np.std(top["fold_scores"], ddof=1) / np.sqrt(5)
    near = selector.path_[selector.path_["score"] >= floor]
    assert selector.support_.sum() == near["size"].min() < top["size"]


@pytest.mark.parametrize("kind", [SequentialSelector, ExhaustiveSelector, LVW])
def test_groups_move_together_and_fixed_features_stay(kind):
    groups = [[5, 0], [2, 3, 4]]
    selector = search(
        kind, rugged(0, 100), 8, feature_groups=groups, fixed_features=[3], n_features_to_select=3
    )
    for subset in map(set, selector.candidates_["features"]):
        assert subset >= {2, 3, 4}
        assert (0 in subset) == (5 in subset)
    assert len(set(chosen(selector)) - {0, 3, 4}) == 3


def test_a_tie_between_groups_goes_to_fewer_features():
    selector = search(
        SequentialSelector, lambda subset: 1, 4, feature_groups=[[0, 1]], max_features=1
    )
    assert chosen(selector) == (2,)


@pytest.mark.parametrize("kind", [SequentialSelector, ExhaustiveSelector, LVW])
def test_failed_subsets_are_recorded_and_never_win(kind):
    def score(subset):
        if 1 in subset:
            raise ArithmeticError("no ones")
        return np.nan if 2 in subset else -sum(subset)

    with pytest.warns(FitFailedWarning, match="failed and were passed over"):
        selector = search(kind, score, 5, n_features_to_select=2)
    assert chosen(selector) == (0, 3)
    for row in selector.candidates_.itertuples():
        failed = bool({1, 2} & set(row.features))
        assert pd.notna(row.error) == np.isnan(row.score) == failed
        assert (row.error == "ArithmeticError: no ones") == (1 in row.features)
    with pytest.raises(InputError, match="ZeroDivisionError: division by zero"):
        search(kind, lambda subset: 1 / 0, 5)


@pytest.mark.parametrize("levels", [3, 10**6])
def test_exhaustive_equals_the_plain_version(levels):
    score = rugged(1, levels)
    selector = search(ExhaustiveSelector, score, 7, min_features=2, max_features=5)
    assert path(selector) == naive.exhaustive(score, 7, range(2, 6))
    tried = selector.candidates_["features"]
    assert len(tried) == tried.nunique() == sum(comb(7, size) for size in range(2, 6))
    assert selector.score_ == selector.candidates_["score"].max()


@pytest.mark.parametrize(("n_features", "count"), [(30, "1,073,741,823"), (50_000, "over 1.0e")])
def test_exhaustive_refuses_at_once_with_the_count(n_features, count):
    with pytest.raises(InputError, match=f"{count}.* max_subsets"):
        search(ExhaustiveSelector, None, n_features)


def test_a_long_exhaustive_search_keeps_its_candidates_on_disk():
    X, y = make_regression(60, 17, noise=1, random_state=0)
    selector = ExhaustiveSelector(LinearRegression(), cv=[(range(50), range(50, 60))], n_jobs=1)
    selector.fit(X[:, :3], y)
    tracemalloc.start()
    selector.fit(X, y)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 4e6  # The subsets alone take 9 MB.
    sizes = [len(batch) for batch in pickle.loads(pickle.dumps(selector)).candidate_batches()]
    assert (sum(sizes), max(sizes)) == (2**17 - 1, 2**14)


@pytest.mark.parametrize("seed", range(4))
def test_lvw_equals_the_plain_version(seed):
    score = rugged(seed, [5, 1000][seed % 2])
    selector = search(LVW, score, 7, patience=30, random_state=seed)
    assert (chosen(selector), selector.n_draws_) == naive.las_vegas(score, 7, 30, seed)
    assert selector.candidates_["features"].is_unique


class Wide(Executor):
    slots = 64


@pytest.mark.parametrize("fast", [True, False])
def test_a_timed_lvw_replays_on_any_number_of_workers(fast):
    X, y = load_wine(return_X_y=True)
    common = {"patience": None, "random_state": 0, "fast": fast, "scoring": "neg_log_loss", "cv": 2}
    timed = LVW(GaussianNB(), time_limit=0.1, n_jobs=1, **common).fit(X, y)
    with using(Wide()):
        replayed = LVW(GaussianNB(), max_draws=timed.n_draws_, **common).fit(X, y)
    assert list(replayed.candidate_batches()) == list(timed.candidate_batches())
    assert chosen(replayed) == chosen(timed)


def test_lvw_always_has_an_answer():
    assert chosen(search(LVW, len, 6, time_limit=0)) == (0, 1, 2, 3, 4, 5)
    assert 1 <= len(chosen(search(LVW, len, 6, time_limit=0, max_features=2))) <= 2


def test_the_path_can_be_read_during_the_fit():
    seen = []
    selector = SequentialSelector(cv=ONE_FOLD, n_jobs=1)
    assert selector.path_so_far().empty
    selector.estimator = Landscape(lambda subset: seen.append(len(selector.path_so_far())) or 0)
    selector.fit(np.tile(np.arange(3.0), (4, 1)), np.arange(4.0))
    assert seen == [0, 0, 0, 1, 1, 2]
