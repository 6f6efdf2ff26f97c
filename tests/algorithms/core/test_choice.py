import numpy as np
import pytest

from featsweep_algorithms.core.choice import beats, best_first, choose_size
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.parameters import feature_count


def test_rounding_is_no_win():
    assert not beats(0.1 + 0.2, 0.3)
    assert not beats(1e9 + 1e-4, 1e9)
    assert beats(1e-11, 0)
    assert beats(np.inf, 1e300)
    assert not beats(np.inf, np.inf)


def test_equal_scores_keep_column_order_and_nan_is_last():
    scores = np.array([np.nan, 0.3, -2, 0.1 + 0.2, np.inf, 0.5])
    assert best_first(scores).tolist() == [4, 5, 1, 3, 2, 0]


@pytest.mark.parametrize(
    ("size", "count"), [(3, 3), (500, 100), (0.29, 29), (0.001, 1), (1.0, 100)]
)
def test_counts_and_fractions(size, count):
    assert feature_count(size, 100) == count


@pytest.mark.parametrize("size", [0, -1, 1.5, True, None, "best", np.nan])
def test_other_sizes_are_refused(size):
    with pytest.raises(InputError, match="k must be a count"):
        feature_count(size, 100, "k")


def test_size_rules():
    # The top mean is 0.9, with a standard error of 0.1.
    folds = [[np.nan, 1], [0.7, 0.8], [0.8, 0.8], [0.8, 1], [0.9, 0.9]]
    assert choose_size("best", folds) == 3
    assert choose_size("one_se", folds) == 2
    assert choose_size("one_se", [[0.8], [0.9]]) == 1


def test_many_ties_keep_column_order():
    scores = np.random.default_rng(0).integers(0, 5, 2000) / 4
    np.testing.assert_array_equal(best_first(scores), np.argsort(-scores, kind="stable"))
