"""What users bring: odd types and layouts, mistakes, and the cases that other tools get wrong."""

import doctest
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

import featsweep
import naive
from featsweep import SURF, LocalValuedRelief, MultiSURF, ReliefF, TuRF
from featsweep_algorithms import relief
from featsweep_algorithms.core.errors import InputError

RNG = np.random.default_rng(0)
CODES = np.c_[RNG.integers(3, size=(60, 5)), RNG.integers(120, size=(60, 4))]
Y = RNG.integers(2, size=60)


def scores(selector, X, y=Y):
    return selector.fit(X, y).feature_importances_


def read_only(array):
    array.flags.writeable = False
    return array


FORMS = {
    **{kind: CODES.astype(kind) for kind in ("int8", "uint8", "int32", "uint64", "float16", ">f8")},
    "float32 by column": np.asfortranarray(CODES, np.float32),
    "int8 over its whole range": (CODES * [1, 1, 1, 1, 1, 2, 2, 2, 2] - 120).astype(np.int8),
    "offset past 2^53": CODES + (1 << 62),
    "huge": (CODES - 60) * 2.0**1018,
    "tiny": CODES * 2.0**-1070,
    "strided backwards": np.repeat(CODES[::-1], 2, axis=1).astype(float)[::-1, ::2],
    "read-only": read_only(CODES.astype(float)),
    "csr": sparse.csr_array(CODES),
    "coo": sparse.coo_matrix(CODES.astype(float)),
    "lists": CODES.tolist(),
    "text": pd.DataFrame(CODES).astype(dict.fromkeys(range(5), str)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("large", [False, True])
def test_any_form_gives_the_scores_of_its_float64_codes(request, form, large):
    if large:
        request.getfixturevalue("as_if_large")
    for selector in (ReliefF(), SURF(), LocalValuedRelief(weighting="feature")):
        expected = scores(selector, CODES.astype(float))
        selector.set_params(discrete=list(range(5)) if form in ("huge", "tiny") else "auto")
        np.testing.assert_allclose(
            scores(selector, FORMS[form]), expected, atol=1e-8 if large else 1e-13
        )


def test_names_are_kept():
    frame = pd.DataFrame({"색": np.where(Y, "red", "blue"), "noise": CODES[:, 6]})
    assert ReliefF(1).fit(frame, Y).get_feature_names_out().tolist() == ["색"]


def test_four_rows_of_xor():
    found = scores(ReliefF(n_neighbors=2), [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert found.tolist() == [-0.5, -0.5]


def test_one_gap_barely_moves_surf():
    X = np.random.default_rng(1).integers(3, size=(60, 60)).astype(float)
    whole = scores(SURF(), X)
    X[3, 4] = np.nan
    assert np.corrcoef(whole, scores(SURF(), X))[0, 1] > 0.98


@pytest.mark.parametrize("discrete", ["auto", "none"])
def test_a_constant_column_scores_zero_and_moves_nothing(discrete):
    selector = ReliefF(discrete=discrete)
    *others, constant = scores(selector, np.c_[CODES, np.full(60, 7)])
    assert constant == 0
    np.testing.assert_allclose(others, scores(selector, CODES), atol=1e-15)


def test_misses_are_weighted_by_class_share():
    y = np.repeat([0, 1, 2], [26, 14, 8])
    # The column marks the smallest class, so it differs for that class's misses and no hits.
    assert scores(ReliefF(), (y == 2)[:, None], y)[0] == pytest.approx(
        (26 * 8 / 22 + 14 * 8 / 34 + 8) / 48
    )


def test_equal_columns_rank_the_lower_first(as_if_large):
    X = np.tile(np.random.default_rng(0).normal(size=(60, 3)), 50)
    ranking = MultiSURF().fit(X, Y).ranking_.reshape(50, 3)
    assert (np.diff(ranking, axis=0) == 1).all()


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (ReliefF(n_neighbors=0), "n_neighbors must be a whole number of 1 or more"),
        (ReliefF(n_samples=0), "n_samples must be a count"),
        (SURF(device="gpu"), "device cannot be 'gpu'"),
        (LocalValuedRelief(bandwidth=0), "bandwidth must be a number above 0"),
        (LocalValuedRelief(weighting="rows"), "Did you mean 'row'"),
        (TuRF(drop=1), "drop must be a share between 0 and 1"),
        (TuRF(selector="relieff"), "must be a ranker"),
        (TuRF(selector=ReliefF(n_neighbors=-1)), "n_neighbors"),
    ],
)
def test_bad_parameters(selector, message):
    with pytest.raises(InputError, match=message):
        selector.fit(CODES, Y)


@pytest.mark.parametrize("name", relief.__all__)
def test_scikit_learn_checks(name):
    check_estimator(getattr(featsweep, name)(), on_skip=None)


@pytest.mark.parametrize("module", [relief.selectors, relief.turf])
def test_the_examples_run(module):
    failed, tried = doctest.testmod(module)
    assert tried
    assert not failed


def test_snps_stay_bytes_or_bits_and_no_square_matrix_is_made():
    X = np.random.default_rng(0).integers(3, size=(12_000, 1_500), dtype=np.int8)
    selector = MultiSURF(n_samples=600, n_jobs=1).fit(X[:50], Y[:50])
    tracemalloc.start()
    selector.fit(X, X[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * X.nbytes


def test_a_cpu_without_vector_extensions():
    X, y, discrete = naive.awkward_table(1, 70, 90, 0, False)
    code = (
        "import naive, featsweep; from featsweep_algorithms.relief import engine; engine.LARGE = 0;"
        "X, y, discrete = naive.awkward_table(1, 70, 90, 0, False);"
        "print(*featsweep.MultiSURF(discrete=discrete.nonzero()[0]).fit(X, y).feature_importances_)"
    )
    settings = os.environ | {
        "NUMBA_CPU_NAME": "generic",
        "PYTHONPATH": str(Path(naive.__file__).parent),
    }
    printed = subprocess.check_output([sys.executable, "-c", code], env=settings, text=True)
    expected = naive.relief_scores("MultiSURF", X, y, discrete)
    np.testing.assert_allclose(np.array(printed.split(), float), expected, rtol=0, atol=2e-8)
