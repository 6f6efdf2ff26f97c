import numpy as np
import pandas as pd
import pytest

from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.target import as_target


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["b", "a"], "classification"),
        ([True, False], "classification"),
        (np.arange(20.0) * 3, "classification"),
        ([0.5, 1], "regression"),
        (np.arange(21) * 3, "regression"),
    ],
)
def test_the_task_is_read_from_the_values(y, task):
    assert as_target(y).task == task


def test_classes_are_sorted_codes():
    target = as_target(["b", "a", "b"])
    assert (target.values.tolist(), target.classes) == ([1, 0, 1], ("a", "b"))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (pd.Series([1, None, 2], name="risk"), r"'risk' is missing \(NaN\) in row 1"),
        (["a", "b", None], "in row 2"),
        ([0.5, np.inf], "infinity in row 1"),
        (["a", "a"], "only one class, 'a'"),
        ([1], "at least two rows"),
        (np.arange(21), "Set task"),
    ],
)
def test_bad_targets_are_named(y, message):
    with pytest.raises(InputError, match=message):
        as_target(y)
