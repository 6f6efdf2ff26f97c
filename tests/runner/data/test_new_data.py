"""New rows, read as the data of an earlier run was."""

import pandas as pd
import pytest

from featsweep.config.dataset import DatasetConfig
from featsweep.data.load import load_dataset
from featsweep.data.new_rows import load_features
from featsweep_algorithms.core.errors import InputError


@pytest.fixture
def new_rows(tmp_path):
    def new_rows(old, new, names, **settings):
        (tmp_path / "old.csv").write_text(old, "utf-8")
        (tmp_path / "new.csv").write_text(new, "utf-8")
        config = DatasetConfig(path=str(tmp_path / "old.csv"), **settings)
        return load_features(config, tmp_path / "new.csv", names, load_dataset(config, 0).facts)

    return new_rows


def test_one_untidy_row_without_the_target(patients, new_rows):
    old, new = patients.to_csv(index=False), "Colour; LENGTH;income;note\n007;1,5;-9;oops\n"
    frame = new_rows(old, new, ["length", "colour", "income"], target="outcome", missing=-9)
    expected = pd.DataFrame({"length": [1.5], "colour": ["007"], "income": [float("nan")]})
    pd.testing.assert_frame_equal(frame, expected)
    with pytest.raises(InputError, match="lacks the columns 'dose'"):
        new_rows(old, new, ["dose"], target="outcome")
    with pytest.raises(InputError, match="Row 2, column 'length': 'long'"):
        new_rows(old, "length,dose\nlong,1\n", ["length"], target="outcome")


@pytest.mark.parametrize("new", ["sick,1.5,7\n", "1.5,7\n"])
def test_positions_allow_for_an_absent_target(new, patients, new_rows):
    old = patients[["outcome", "income", "dose"]].to_csv(index=False, header=False)
    assert new_rows(old, new, ["x1", "x2"], target=0).to_dict("list") == {"x1": [1.5], "x2": [7]}
    with pytest.raises(InputError, match="must have the 3 columns"):
        new_rows(old, "1,2,3,4\n", ["x1"], target=0)


def test_every_row_is_kept_with_or_without_its_target(patients, new_rows):
    patients.loc[2, "outcome"] = None
    text = patients.to_csv(index=False)
    frame = new_rows(text, text, list(patients.columns[:4]), target="outcome")
    pd.testing.assert_frame_equal(frame, patients.iloc[:, :4], check_dtype=False)
