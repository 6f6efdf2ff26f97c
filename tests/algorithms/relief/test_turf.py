import numpy as np
import pandas as pd
import pytest

import featsweep
import naive
from featsweep import MultiSURF, ReliefF, TuRF


@pytest.mark.parametrize(
    ("name", "keep", "drop"), [("ReliefF", 3, 0.25), ("MultiSURF", 14, 0.5), ("SURF", 25, 0.01)]
)
def test_rounds_follow_the_definition(name, keep, drop):
    X, y, discrete = naive.awkward_table(1, 50, 30, 0.05, False)
    order, scores = naive.turf_order(
        lambda alive: naive.relief_scores(name, X[:, alive], y, discrete[alive]),
        30,
        max(keep, 10),
        drop,
    )
    inner = getattr(featsweep, name)(discrete=np.flatnonzero(discrete))
    turf = TuRF(keep, selector=inner, drop=drop).fit(X, y)
    assert np.argsort(turf.ranking_).tolist() == order
    assert turf.get_support(indices=True).tolist() == sorted(order[:keep])
    np.testing.assert_allclose(turf.feature_importances_, scores, atol=1e-12)


def test_the_inner_selector_says_what_turf_leaves_open():
    X, y = np.random.default_rng(0).integers(5, size=(50, 12)), np.arange(50)
    settings = {"discrete": "none", "task": "regression"}
    inside = TuRF(selector=MultiSURF(**settings)).fit(X, y)
    outside = TuRF(selector=MultiSURF(discrete="all"), **settings).fit(X, y)
    assert (inside.feature_importances_ == outside.feature_importances_).all()


def test_a_run_stops_the_rounds_at_the_size_that_it_wants():
    turf = TuRF(selector=ReliefF(n_neighbors=3))
    assert turf.sized(25, 50).n_features_to_select == 25
    assert turf.sized(None, 50).n_features_to_select == 10


@pytest.mark.parametrize(
    "name",
    [
        *["xor2", "xor3", "xor4", "xor5", "epi3way", "heterogeneity_50_50", "heterogeneity_75_25"],
        *["epi2way_1000feat", "epi2way_10000feat"],
    ],
)
def test_the_defaults_find_interacting_snps(public_data, name):
    frame = pd.read_csv(public_data / "gametes" / f"{name}.txt.gz", sep="\t", dtype=np.int8)
    X = frame.drop(columns="Class")
    relevant = ~X.columns.str.startswith("N")
    assert TuRF().fit(X, frame["Class"]).ranking_[relevant].max() == relevant.sum()
