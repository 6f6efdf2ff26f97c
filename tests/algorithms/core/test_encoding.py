"""What estimators see of a table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featsweep_algorithms.core import encoding
from featsweep_algorithms.core.encoding import one_hot, one_hot_part, standardised
from featsweep_algorithms.core.intake import as_table


def test_numbers_are_filled_and_scaled_from_the_fit_rows_alone():
    X = np.random.default_rng(0).normal(5, 3, size=(30, 3))
    X[::4, 0], X[:20, 2] = np.nan, 0.1
    expected = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(X[:20])
    values = standardised(as_table(X), range(20)).values
    assert values == pytest.approx(expected.transform(X))
    assert not values[:20, 2].any()


def test_labels_get_a_column_each_and_an_unseen_one_gets_none():
    frame = pd.DataFrame({"n": [1.0, 3, 1, 3, 2], "t": ["b", "a", "b", None, "new"]})
    design = one_hot(standardised(as_table(frame), range(4)))
    assert design.bounds.tolist() == [0, 1, 3]
    assert design.matrix.tolist() == [[-1, 0, 1], [1, 1, 0], [-1, 0, 1], [1, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize("kept", [0, 1000])
def test_a_part_has_the_bits_of_the_whole(kept, monkeypatch):
    monkeypatch.setattr(encoding, "_KEPT_CELLS", kept)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(50, 4))).assign(t=rng.choice(list("abc"), 50))[
        [0, "t", 1, 2, 3]
    ]
    table = standardised(as_table(frame).take(range(5, 50)), range(30))
    part = one_hot_part(table, np.array([1, 3]))
    assert ("values" in vars(table.source)) == bool(kept)
    assert part.bounds.tolist() == [0, 3, 4]
    assert np.array_equal(part.matrix, one_hot(table).matrix[:, [1, 2, 3, 5]])
