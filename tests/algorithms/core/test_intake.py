import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from featsweep_algorithms.core import kinds
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.intake import as_table


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array])
@given(seed=st.integers(0, 10**6), n_rows=st.integers(1, 200), whole=st.booleans())
def test_few_whole_numbers_are_discrete(form, seed, n_rows, whole):
    rng = np.random.default_rng(seed)
    X = rng.integers(rng.choice([1, 3, 10, 11, 50], 20), size=(n_rows, 20)) * rng.choice(
        [1, -1, 7], 20
    )
    if not whole:
        X = X * np.where(rng.random(20) < rng.random(), 0.5, 1)
        X[-1] += rng.choice([0, 0, 0.5, 100], 20)
        X[rng.random(X.shape) < 0.1] = np.nan
    levels = [np.unique(column[column == column]) for column in X.T]
    expected = [len(some) <= 10 and (some % 1 == 0).all() for some in levels]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kinds, "_BYTES_IN_CACHE", 1)
        assert as_table(form(X)).discrete.tolist() == expected


def test_integers_at_their_limits_are_counted_exactly():
    assert not as_table((1 << 62) + np.arange(11)[:, None]).discrete[0]
    assert not as_table(np.r_[-128, 127, 0:9].astype(np.int8)[:, None]).discrete[0]


@pytest.mark.parametrize("count", [1, 10, 11, 100, 1234])
def test_columns_of_an_array_are_numbered(count):
    assert as_table(np.zeros((2, count))).names.tolist() == [f"x{i}" for i in range(count)]


def test_a_frame_keeps_names_labels_and_gaps():
    frame = pd.DataFrame(
        {
            "text": ["b", None, "a"],
            "flag": [True, False, True],
            "size": pd.array([1.5, None, 2], "Float64"),
        }
    )
    table = as_table(frame)
    assert table.names.tolist() == ["text", "flag", "size"]
    assert table.discrete.tolist() == [True, True, False]
    assert table.categories == {0: ("a", "b")}
    np.testing.assert_array_equal(table.values, [[1, 1, 1.5], [np.nan, 0, np.nan], [0, 1, 2]])
    assert as_table(frame, "none").discrete.tolist() == [True, False, False]
    assert as_table(frame, ["size"]).discrete.tolist() == [True, False, True]


def test_an_array_is_not_copied():
    X = np.zeros((3, 2), np.int8)
    assert np.shares_memory(as_table(X).values, X)


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csc_array])
def test_infinity_is_named(form, monkeypatch):
    monkeypatch.setattr(kinds, "_BYTES_IN_CACHE", 1)
    X = np.ones((30, 20))
    X[27, 18] = -np.inf
    with pytest.raises(InputError, match="Column 'x18' holds infinity in row 27"):
        as_table(form(X))


@pytest.mark.parametrize(
    ("discrete", "message"),
    [
        ("some", "must be 'auto'"),
        (["sise"], "Did you mean 'size'"),
        ([1], "not a position from 0 to 0"),
    ],
)
def test_bad_declarations(discrete, message):
    with pytest.raises(InputError, match=message):
        as_table(pd.DataFrame({"size": [1, 2]}), discrete)


def test_dates_are_refused_by_name():
    with pytest.raises(InputError, match="Column 'day'"):
        as_table(pd.DataFrame({"day": pd.date_range("2020", periods=2)}))
