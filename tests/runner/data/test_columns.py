"""What each column is taken for, and what the user is told."""

import json

import numpy as np
import pandas as pd
import pytest

from featsweep_algorithms.core.errors import InputError

RANDOM = np.random.default_rng(1)
SHUFFLED = RANDOM.permutation(24)


@pytest.fixture(params=["frame", "file"])
def read(request, load):
    """Frames and files follow the same rules."""
    if request.param == "frame":
        return load
    return lambda frame, **settings: load(frame.to_csv(index=False), **settings)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("PassengerId", 7 * SHUFFLED),
        ("编号", 100 + SHUFFLED),
        ("patient_id", SHUFFLED // 2),
        ("Unnamed: 0", 3 * SHUFFLED),
        ("n", np.arange(1, 25)),
        ("Name", [f"person {number}" for number in SHUFFLED]),
        ("code", pd.Categorical([f"c{number}" for number in SHUFFLED])),
        ("seen", pd.date_range("2024-01-01", periods=12).repeat(2)),
        ("seen", ["31/01/2024", "01/02/2024"] * 12),
    ],
)
def test_ids_are_left_out_unless_kept(name, values, patients, read):
    frame = patients.assign(**{name: values})
    dataset = read(frame)
    assert list(dataset.facts["left_out"]) == [name]
    assert any(name in line and "dataset.keep" in line for line in dataset.describe())
    key = "categorical" if "/" in str(values[0]) else "keep"
    assert name in read(frame, **{key: name}).table.names


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("salary", 30_000 + 137 * SHUFFLED),
        ("year", np.arange(1990, 2014)),
        ("rank", 1 + SHUFFLED),
        ("lipid", 5 * SHUFFLED),
        ("glycemic index", 40 + 2 * SHUFFLED),
        ("id_17", 3 * SHUFFLED),
        ("store_id", SHUFFLED % 3),
        ("class", ["1st", "2nd", "3rd"] * 8),
    ],
)
def test_measurements_stay_even_if_unique(name, values, patients, read):
    assert name in read(patients.assign(**{name: values})).table.names


def test_kept_dates_are_days_and_their_order_is_never_guessed(patients, read):
    table = read(patients.assign(seen=["1970-01-03", "1970-02-01"] * 12), keep="seen").table
    assert table.values[:2, -1].tolist() == [2, 31]
    with pytest.raises(InputError, match="'01/02/2024' is not a date like"):
        read(patients.assign(seen=["01/02/2024"] * 24), keep="seen")


@pytest.mark.parametrize(
    "values",
    [
        [f"{number}.5 kg" for number in SHUFFLED],
        ["ND"] * 16 + [f"0.{number}1" for number in range(8)],
        ["<0.5"] + [str(number) for number in range(23)],
        ["0", "1"] * 11 + ["0", "yes"],
    ],
)
def test_spoilt_numbers_never_become_labels(values, patients, read):
    frame = patients.assign(level=values)
    with pytest.raises(InputError, match=r"Row \d+, column 'level'.*not a number"):
        read(frame)
    assert read(frame, categorical="level").table.categories[5] == tuple(sorted(set(values)))
    assert "level" not in read(frame, drop="level").table.names


def test_percent_and_typeset_numbers(patients, read):
    frame = patients.assign(share=["12.5%", "7 %"] * 12, change=["−1.5", "２"] * 12)
    assert read(frame).table.values[:2, -2:].tolist() == [[0.125, -1.5], [0.07, 2]]


def test_what_counts_as_missing_can_be_set(patients, read):
    frame = patients.assign(region=["NA", "EU", "None"] * 8, age=[-999, 30, "ND"] * 8)
    table = read(frame, missing=[-999, "ND"]).table
    assert table.categories[5] == ("EU", "None")
    np.testing.assert_array_equal(table.values[:3, 6], [np.nan, 30, np.nan])
    assert read(frame, not_missing="NA", drop="age").table.categories[5] == ("EU", "NA", "None")
    assert (
        np.isnan(read(patients, missing=2).table.values[:, 3]).sum() == (patients.dose == 2).sum()
    )


def test_declared_kinds_win(patients, read):
    frame = patients.assign(zone=[10, 9, 200] * 8, section=["1.1", "1.10"] * 12)
    table = read(frame, categorical=["zone", "Section"], numeric="dose").table
    assert table.categories[5] == ("9", "10", "200")
    assert table.categories[6] == ("1.1", "1.10")
    assert not table.discrete[3]
    with pytest.raises(InputError, match=r"column 'colour'.*not a number"):
        read(patients, numeric="colour")


@pytest.mark.parametrize("key", ["target", "drop", "keep", "categorical", "numeric", "groups"])
def test_a_misspelt_column_gets_the_nearest_name(key, patients, read):
    with pytest.raises(
        InputError, match=rf"dataset\.{key}: no column 'color'. Did you mean 'colour'"
    ):
        read(patients, **{key: "color"})


def test_settings_that_contradict_each_other(patients, read):
    with pytest.raises(InputError, match=r"both dataset\.target and dataset\.drop"):
        read(patients, drop="outcome")


def test_duplicate_names_are_reported_and_made_unique(patients, read):
    frame = patients.set_axis(["a", "a", "a (2)", "a", "b", "outcome"], axis=1)
    dataset = read(frame)
    assert dataset.table.names.tolist() == ["a", "a (3)", "a (2)", "a (4)", "b"]
    assert "Duplicate column names" in dataset.describe()[-1]
    with pytest.raises(InputError, match="several columns, at positions 0, 1, 3"):
        read(frame, target="a")


def test_names_and_labels_stay_as_typed(patients, read):
    names = ["=SUM(A1)", "${oc.env:HOME}", "키, 몸무게", "1e3", "<b>", "품종"]
    frame = patients.assign(outcome=["是", "-否"] * 12).set_axis(names, axis=1)
    dataset = read(frame, target="품종", drop="키, 몸무게")
    assert dataset.table.names.tolist() == ["=SUM(A1)", "${oc.env:HOME}", "1e3", "<b>"]
    assert dataset.target.classes == ("-否", "是")


def test_similar_classes_are_merged_aloud(patients, read):
    frame = patients.assign(outcome=["not ill"] * 10 + ["Not  ill", "not ill."] + ["yes"] * 12)
    dataset = read(frame)
    assert dataset.facts["class_sizes"] == {"not ill": 12, "yes": 12}
    assert any("'Not  ill'" in line for line in dataset.describe())
    assert len(read(frame, similar_labels="keep").target.classes) == 4


def test_case_may_tell_short_codes_apart(patients, read):
    genotypes = ["AA", "Aa", "aa"] * 8
    assert read(patients.assign(gene=genotypes)).table.categories[5] == ("AA", "Aa", "aa")
    frame = patients.assign(outcome=["M", "F"] * 11 + ["m", "F"])
    with pytest.raises(InputError, match=r"'m' differs from the class 'M'.*similar_labels=merge"):
        read(frame)
    assert read(frame, similar_labels="merge").target.classes == ("F", "M")


def test_rows_without_a_target_are_dropped_and_counted(patients, read, content):
    frame = patients.copy()
    frame.loc[[0, 7], "outcome"] = [None, "?"]
    frame.loc[0, ["colour", "length"]] = ["only here", np.inf]
    dataset = read(frame)
    assert dataset.facts["dropped_rows"] == 2
    assert "Dropped 2 rows without a target" in dataset.describe()
    assert content(dataset) == content(read(patients.drop([0, 7])))


def test_the_task(patients, read):
    assert read(patients, target="dose").target.classes == ("0", "1", "2")
    assert read(patients, target="smoker").target.classes == ("False", "True")
    assert read(patients, target="dose", task="regression").target.task == "regression"
    assert read(patients, target="dose", numeric="dose").target.task == "regression"
    assert read(patients, target="income").target.values.tolist() == list(patients.income)
    with pytest.raises(InputError, match=r"Set dataset\.task"):
        read(patients.assign(outcome=SHUFFLED))
    with pytest.raises(InputError, match="different in every row"):
        read(patients, target="income", task="classification")
    with pytest.raises(InputError, match="only one class"):
        read(patients.assign(outcome="sick"))
    with pytest.raises(InputError, match="Name the column to predict"):
        read(patients, target=None)


def test_groups(patients, read):
    # As floats, these would all be equal.
    dataset = read(patients.assign(family=2**60 + SHUFFLED % 4), groups="family")
    assert dataset.groups.tolist() == list(SHUFFLED % 4)
    assert "family" not in dataset.table.names
    with pytest.raises(InputError, match=r"column 'colour': dataset\.groups needs a value"):
        read(patients, groups="colour")


def test_a_feature_that_determines_the_target_is_named(patients, read):
    assert read(patients).facts["determine_target"] == []
    sick = patients.outcome == "sick"
    frame = patients.assign(ward=np.where(sick, SHUFFLED % 2, 2), fever=37 + sick + SHUFFLED / 50)
    dataset = read(frame)
    assert dataset.facts["determine_target"] == ["ward", "fever"]
    assert "ward, fever each alone determine the target" in dataset.describe()[-1]
    logged = patients.assign(log=np.log(patients.income))
    assert read(logged, target="income").facts["determine_target"] == ["log"]


def test_one_row_to_the_contrary_clears_a_feature(load):
    frame = pd.DataFrame({"outcome": np.arange(10_000) % 2})
    frame = frame.assign(copy=frame.outcome, nearly=frame.outcome.mask(frame.index == 7777, 0))
    assert load(frame).facts["determine_target"] == ["copy"]


def test_the_account_is_short_and_plain_whatever_the_size(load):
    frame = pd.DataFrame(RANDOM.integers(0, 3, (80, 10_000))).add_prefix("snp")
    frame = frame.assign(outcome=[f"person {row % 40}" for row in range(80)], blank=np.nan)
    dataset = load(frame, drop=list(range(500)))
    assert dataset.describe() == [
        "80 rows, 9,500 features (9,500 discrete), no missing values",
        "Target outcome: classification, 40 classes of 2 rows",
        "Left out (dataset.drop): snp0, snp1, snp2, snp3, snp4 and 495 more",
        "Left out (no values): blank",
    ]
    assert json.loads(json.dumps(dataset.facts)) == dataset.facts
    assert dataset.table.values.dtype == np.uint8


def test_a_frames_types_and_index(patients, load, content):
    before = patients.copy()
    expected = content(load(patients))
    for frame in (
        patients.convert_dtypes(),
        patients.astype(object),
        patients.set_index("outcome").reset_index(),
    ):
        assert content(load(frame)) == expected
    assert content(load(patients.set_index("outcome"))) == expected
    assert load(patients.astype({"dose": "category"})).table.categories[3] == ("0", "1", "2")
    pd.testing.assert_frame_equal(patients, before)
