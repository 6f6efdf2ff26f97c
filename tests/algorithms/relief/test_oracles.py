"""Scores that others computed, in the cases where their definitions are the same."""

import arff
import numpy as np
import pandas as pd
import pytest

import featsweep


def scores(selector, X, y):
    return selector.fit(X, y).feature_importances_


def test_weka(public_data):
    reference = pd.read_csv(public_data / "reference" / "weka.csv").query("measure == 'relieff'")
    cases = reference.groupby(["dataset", "n_neighbors"])
    assert len(cases) == 11
    for (name, k), expected in cases:
        file = arff.loads((public_data / "arff" / f"{name}.arff").read_text("utf-8"))
        frame = pd.DataFrame(file["data"], columns=[column for column, _ in file["attributes"]])
        task = "regression" if name == "cpu" else "classification"
        selector = featsweep.ReliefF(n_neighbors=int(k), discrete="none", task=task)
        found = pd.Series(
            scores(selector, frame.iloc[:, :-1], frame.iloc[:, -1]), frame.columns[:-1]
        )
        np.testing.assert_allclose(found[expected.feature], expected.score, rtol=0, atol=1e-12)


def test_relief_on_watermelon(public_data):
    frame = pd.read_csv(public_data / "watermelon" / "watermelon_3.0.csv").drop(columns="编号")
    found = 17 * scores(featsweep.Relief(), frame.drop(columns="好瓜"), frame["好瓜"])
    np.testing.assert_allclose(found, [-7, 4, -1, 9, 7, -4, -0.500966, 2.044917], atol=1e-6)


@pytest.mark.parametrize("name", ["ReliefF", "SURF", "SURFstar", "MultiSURF", "MultiSURFstar"])
def test_fast_select_on_mixed_kinds_and_unequal_classes(name):
    fast_select = pytest.importorskip("fast_select")
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(150, 6)), rng.integers(3, size=(150, 4))]
    y = rng.choice(3, 150, p=[0.5, 0.3, 0.2])
    settings = {"n_neighbors": 10} if name == "ReliefF" else {"use_star": name.endswith("star")}
    peer = getattr(fast_select, name.removesuffix("star"))(backend="cpu", **settings)
    np.testing.assert_allclose(
        scores(getattr(featsweep, name)(), X, y), scores(peer, X, y), atol=1e-6
    )


@pytest.mark.parametrize(
    ("name", "gaps", "regression"),
    [
        *[
            (name, gaps, False)
            for name in ("ReliefF", "MultiSURF", "MultiSURFstar")
            for gaps in (0, 0.1)
        ],
        ("MultiSURF", 0, True),
    ],
)
def test_skrebate_with_gaps_and_regression(name, gaps, regression):
    skrebate = pytest.importorskip("skrebate")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 8))
    y = X[:, 0] + rng.normal(size=60) if regression else rng.integers(2, size=60)
    X[rng.random(X.shape) < gaps] = np.nan
    peer = getattr(skrebate, name)(**({"n_neighbors": 10} if name == "ReliefF" else {}))
    np.testing.assert_allclose(
        scores(getattr(featsweep, name)(), X, y), scores(peer, X, y), atol=1e-7
    )
