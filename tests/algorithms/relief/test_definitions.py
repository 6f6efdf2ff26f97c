"""Every selector against the plain version of its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import featsweep
import naive
from featsweep_algorithms.relief import engine, slabs
from featsweep_algorithms.relief.block import Block
from naive import awkward_table

BY_FEATURE = "LocalValuedRelief by feature"
SCREENED = ["ReliefF", "SURF", "SURFstar", "MultiSURF", "MultiSURFstar"]
NAMES = ["Relief", *SCREENED, "LocalValuedRelief", BY_FEATURE]


def error(name, X, y, discrete, k=10, bandwidth=0.5, rows=None, **settings):
    """How far the selector's scores are from the plain ones."""
    regression = y.dtype.kind == "f"
    own = {"n_neighbors": k} if name == "ReliefF" else {}
    if name.startswith("Local"):
        own = {"bandwidth": bandwidth, "weighting": "feature" if name == BY_FEATURE else "row"}
    selector = getattr(featsweep, name.split()[0])(
        discrete=np.flatnonzero(discrete).tolist(),
        task="regression" if regression else "classification",
        **own,
        **settings,
    )
    plain = naive.relief_scores(name, X, y, discrete, regression, rows, k, bandwidth)
    return np.abs(selector.fit(X, y).feature_importances_ - plain).max()


@pytest.mark.parametrize("name", NAMES)
@given(
    seed=st.integers(0, 10**6),
    n_rows=st.integers(2, 70),
    n_columns=st.integers(1, 12),
    gaps=st.sampled_from([0, 0.1, 0.6]),
    regression=st.booleans(),
    k=st.sampled_from([1, 3, 10, 1000]),
    bandwidth=st.sampled_from([0.001, 0.5, 20]),
)
def test_small_tables_agree_to_rounding(
    name, seed, n_rows, n_columns, gaps, regression, k, bandwidth
):
    table = awkward_table(seed, n_rows, n_columns, gaps, regression)
    assert error(name, *table, k, bandwidth) < 1e-10


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("seed", "n_rows", "n_columns", "gaps", "regression"),
    [
        (1, 141, 150, 0, False),
        (5, 70, 1300, 0.1, True),
        (0, 70, 3, 0.3, False),
        (9, 99, 2, 0, True),
    ],
)
def test_the_paths_of_large_tables(as_if_large, name, seed, n_rows, n_columns, gaps, regression):
    assert error(name, *awkward_table(seed, n_rows, n_columns, gaps, regression), k=4) < 2e-8


@pytest.mark.parametrize("name", SCREENED)
def test_slabs_of_many_panels(monkeypatch, name):
    monkeypatch.setattr(engine, "LARGE", 0)
    assert error(name, *awkward_table(12, 140, 300, 0, False)) < 2e-8


CHOICES = {
    "nearest": lambda block, unit: block.nearest(10, per_class=True).rows,
    "radius": lambda block, unit: block.closer(6 * unit),
    # The outlier makes up nearly all of the mean and the deviation; this many cancel it.
    "below the mean": lambda block, unit: block.closer(deviations=298**-0.5),
}


@pytest.mark.parametrize("choice", CHOICES)
def test_close_calls_get_the_neighbours_of_float64(as_if_large, choice):
    """An outlier squeezes the other rows into few steps, where fixed point would choose wrongly."""
    rng = np.random.default_rng(0)

    class Probe(featsweep.MultiSURF):
        @staticmethod
        def rule(block: Block):
            chosen = CHOICES[choice](block, 1 / outlier)
            assert block.distances.dtype == np.float64  # From here on the block is exact.
            np.testing.assert_array_equal(chosen, CHOICES[choice](block, 1 / outlier))
            return np.zeros(6)

    # With the smaller ones a few rows of a block are settled, and with the larger ones all.
    for outlier in np.geomspace(1e4, 1e8, 20):
        X = rng.normal(size=(300, 6))
        X[0] = outlier
        Probe().fit(X, np.arange(300) % 2)


@pytest.mark.parametrize("gaps", [0, 0.4])
@pytest.mark.parametrize("n_columns", [1, 17, 300])
def test_rough_distances_keep_their_bound(as_if_large, gaps, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, n_columns))
    X[:2] = [[-9], [9]]
    X[rng.random(X.shape) < gaps] = np.nan
    ratios = []

    class Probe(featsweep.MultiSURF):
        @staticmethod
        def rule(block: Block):
            rough = block.strip("fixed").copy()
            assert (np.isnan(rough) == np.isnan(block.distances)).all()
            ratios.append(np.nanmax(abs(rough - block.distances)) / block._error)
            return np.zeros(n_columns)

    Probe().fit(X, np.arange(90) % 2)
    assert 0 < max(ratios) <= 1


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_sampled_rows_keep_all_rows_as_neighbours(name, gaps):
    rows = np.random.RandomState(3).choice(60, 15, replace=False)
    table = awkward_table(1, 60, 8, gaps, False)
    assert error(name, *table, rows=rows, n_samples=15, random_state=3) < 1e-10
    assert error(name, *table, rows=rows, n_samples=0.25, random_state=3) < 1e-10
    assert error(name, *table, n_samples=1000) < 1e-10


@pytest.mark.parametrize("levels", [9, 300])
def test_discrete_columns_with_many_levels(levels):
    rng = np.random.default_rng(0)
    X = np.c_[
        rng.integers(levels, size=400), rng.integers(3, size=400) / 7, np.arange(400) % levels
    ]
    assert error("MultiSURF", X, rng.integers(2, size=400), np.ones(3, bool)) < 1e-10


def test_more_lists_than_are_ever_open():
    X, _, discrete = awkward_table(0, 200, 5, 0.2, False)
    assert error("ReliefF", X, np.arange(200) % 40, discrete, k=2) < 1e-10


def test_slabs_that_do_not_fit_are_rebuilt(as_if_large, monkeypatch):
    X, y, _ = awkward_table(1, 70, 300, 0.1, False)
    kept = featsweep.MultiSURF().fit(X, y).feature_importances_
    monkeypatch.setattr(slabs, "SPARE_BYTES", -1.5 * X.nbytes)
    assert (featsweep.MultiSURF().fit(X, y).feature_importances_ == kept).all()


@pytest.mark.parametrize("name", NAMES)
def test_the_order_of_rows_does_not_matter(name):
    X, y, _ = awkward_table(6, 120, 9, 0.05, False)
    selector = getattr(featsweep, name.split()[0])()
    if name == BY_FEATURE:
        selector.set_params(weighting="feature")
    order = np.random.default_rng(0).permutation(120)
    scores = selector.fit(X, y).feature_importances_
    assert np.abs(selector.fit(X[order], y[order]).feature_importances_ - scores).max() < 1e-13


@pytest.mark.parametrize("name", NAMES[:-1])
def test_cores_change_no_bit(as_if_large, name):
    X, y, _ = awkward_table(4, 330, 200, 0.02, False)
    one, two = (getattr(featsweep, name)(n_jobs=n).fit(X, y).feature_importances_ for n in (1, 2))
    assert one.tobytes() == two.tobytes()
