"""Users' own code, named by `_target_` in their `--config-dir`, on process workers."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import skrebate
from scipy.stats import ks_2samp
from sklearn.datasets import load_iris

import featsweep
from support.harness import command

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "own_selector.py"
PARTS = """
import os
from pathlib import Path

import numpy as np
import pandas as pd
import skrebate
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB


def mark(part):
    (Path(__file__).parent / "ran" / f"{part} {os.getpid()}").touch()


def flowers(step):
    mark("loader")
    X, y = load_iris(return_X_y=True, as_frame=True)
    return X[::step], y[::step]


def spread(X, y, power):
    mark("score")
    return X.std(axis=0) ** power


class Watched(skrebate.ReliefF):
    def fit(self, X, y):
        mark("skrebate")
        return super().fit(X, y)


class Bayes(GaussianNB):
    def fit(self, X, y):
        mark("estimator")
        return super().fit(X, y)


class EveryThird:
    def get_n_splits(self, X=None, y=None, groups=None):
        return 1

    def split(self, X, y=None, groups=None):
        rows = np.arange(len(X))
        yield rows[rows % 3 > 0], rows[::3]
"""
FILES = {
    "parts.py": PARTS,
    "dataset/flowers.yaml": "source: {_target_: parts.flowers, step: 2}",
    "selector/rebate.yaml": "{_target_: skrebate.ReliefF, n_neighbors: 5}",
    "selector/watched.yaml": "{_target_: parts.Watched, n_neighbors: 5}",
    "selector/spread.yaml": "{_target_: parts.spread, power: 2}",
    "selector/ks.yaml": "_target_: own_selector.KolmogorovSmirnov",
    "selector/varied.yaml": "_target_: sklearn.feature_selection.VarianceThreshold\nthreshold: 0.3",
    "estimator/bayes.yaml": "_target_: parts.Bayes",
    "evaluation/thirds.yaml": "method: cv\nsplitter: {_target_: parts.EveryThird}\ninner_folds: 2",
}
X, y = (part[::2] for part in load_iris(return_X_y=True))


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    """The user's folder, after one sweep that uses everything in it."""
    folder = tmp_path_factory.mktemp("mine")
    (folder / "ran").mkdir()
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    shutil.copy(EXAMPLE, folder)
    done = command(
        *("--config-dir", folder, "-m", "selector=rebate,watched,spread,ks,varied"),
        *("dataset=flowers", "estimator=bayes", "evaluation=thirds"),
        *("cluster=local", "cluster.workers=2", "report=false", f"out={folder / 'run'}"),
    )
    assert done.returncode == 0, done.stderr
    return folder


def on_all_rows(mine, selector):
    features = featsweep.load(mine / "run").features
    return features[(features.selector == selector) & (features.fold == "all")]


def test_selectors_and_estimators_run_on_the_workers(mine):
    def processes(part):
        return {mark.name.split()[1] for mark in (mine / "ran").glob(f"{part} *")}

    [driver] = processes("loader")
    for part in "skrebate", "score", "estimator":
        assert processes(part), part
        assert driver not in processes(part), part


def test_skrebate_gives_its_own_scores(mine):
    expected = skrebate.ReliefF(n_neighbors=5).fit(X, y).feature_importances_
    np.testing.assert_array_equal(on_all_rows(mine, "rebate").score, expected)


def test_a_score_function_gets_its_arguments_and_the_loaded_data(mine):
    scored = on_all_rows(mine, "spread")
    assert scored.feature.tolist() == load_iris().feature_names
    np.testing.assert_allclose(scored.score, X.var(axis=0))


def test_a_selector_with_a_support_keeps_it(mine):
    np.testing.assert_array_equal(on_all_rows(mine, "varied").selected, X.var(axis=0) > 0.3)


def test_the_splitter_makes_the_folds(mine):
    folds = featsweep.load(mine / "run").folds.query("fold != 'all'")
    assert set(zip(folds.fold, folds.n_train, folds.n_test, strict=True)) == {("0", 50, 25)}


def test_the_manuals_selector(mine):
    assert len(EXAMPLE.read_text().splitlines()) < 40
    assert EXAMPLE.read_text() in (EXAMPLE.parents[1] / "extending.md").read_text("utf-8")
    expected = np.max([ks_2samp(X[y == c], X[y != c]).statistic for c in range(3)], axis=0)
    np.testing.assert_allclose(on_all_rows(mine, "ks").score, expected)
