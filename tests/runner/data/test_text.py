"""Delimited text: untidy files give the clean result, and doubtful ones a message."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from featsweep.config.dataset import DatasetConfig
from featsweep.data import delimited
from featsweep.data.load import load_dataset
from featsweep_algorithms.core.errors import InputError


def text_of(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def with_line(frame, position, line):
    lines = text_of(frame).splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]]) + "\n"


def grouped(frame, marks):
    income = frame.income.map("{:,}".format).str.translate(str.maketrans(",.", marks))
    return text_of(frame.assign(income=income), sep=";", decimal=marks[1])


UNTIDY = {
    "clean": text_of,
    "semicolons": lambda frame: text_of(frame, sep=";"),
    "tabs": lambda frame: text_of(frame, sep="\t"),
    "bars": lambda frame: text_of(frame, sep="|"),
    "spaces": lambda frame: text_of(frame, sep=" ", na_rep="NA"),
    "aligned": lambda frame: re.sub("(?m)^|;", "   ", text_of(frame, sep=";", na_rep="?")).replace(
        "dark green", '"dark green"'
    ),
    "quotes": lambda frame: text_of(frame, quoting=csv.QUOTE_ALL),
    "padded quotes": lambda frame: text_of(frame, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "padded cells": lambda frame: text_of(frame).replace(",", " ,\xa0"),
    "crlf": lambda frame: text_of(frame, lineterminator="\r\n"),
    "cr": lambda frame: text_of(frame, lineterminator="\r"),
    "cr cr lf": lambda frame: text_of(frame, lineterminator="\r\r\n"),
    "no last line end": lambda frame: text_of(frame).rstrip(),
    "bom": lambda frame: "\ufeff" + text_of(frame, quoting=csv.QUOTE_ALL),
    "decomposed accents": lambda frame: unicodedata.normalize("NFD", text_of(frame)),
    "blank rows": lambda frame: "\n" + with_line(frame, 4, "\n  \n,,,,,") + "\n\n",
    "trailing separator": lambda frame: text_of(frame).replace("\n", ",\n"),
    "trailing below the header": lambda frame: (
        text_of(frame).replace("l\n", "l,\n").replace("k\n", "k,\n")
    ),
    "trailing in the header": lambda frame: text_of(frame).replace("\n", ",\n", 1),
    "leading separator": lambda frame: re.sub("(?m)^(?=.)", ",", text_of(frame)),
    **{
        gap: lambda frame, gap=gap: text_of(frame, na_rep=gap)
        for gap in ("?", "NA", "n/a", " NaN ")
    },
    "capital booleans": lambda frame: text_of(frame).replace("True", "TRUE", 3),
    "exponents": lambda frame: text_of(frame, float_format="%.12e"),
    "decimal commas": lambda frame: text_of(frame, sep=";", decimal=","),
    "thousands commas": lambda frame: grouped(frame, ",."),
    "thousands points": lambda frame: grouped(frame, ".,"),
    "thousands spaces": lambda frame: grouped(frame, "\xa0,"),
    "currency": lambda frame: text_of(frame.assign(income=frame.income.map("${:,}".format))),
    "title": lambda frame: "Study of 2024, final\n\n" + text_of(frame),
    "padded title": lambda frame: "Study,,,,,\nRows,24,,,,\n" + text_of(frame),
    "comments": lambda frame: "# a note on the data\n" * 150 + text_of(frame),
    "sep line": lambda frame: "sep=;\n" + text_of(frame, sep=";"),
    "units": lambda frame: with_line(frame, 1, "cm,EUR,,mg,,"),
    "totals": lambda frame: text_of(frame) + "Total,1,,3,4,5\n",
    "pandas index": lambda frame: text_of(frame, index=True),
    "R row names": lambda frame: text_of(
        frame.set_axis(range(1, 25)), index=True, index_label=False
    ),
    "class in another case": lambda frame: text_of(frame).replace("sick", "Sick ", 1),
}


@pytest.mark.parametrize("variant", UNTIDY)
def test_an_untidy_file_gives_the_clean_table(variant, patients, load, content):
    assert content(load(UNTIDY[variant](patients), target=" OUTCOME")) == content(load(patients))


def test_the_clean_table_holds_the_files_values(patients, load):
    dataset = load(text_of(patients))
    table = dataset.table
    assert table.names.tolist() == ["length", "income", "colour", "dose", "smoker"]
    assert table.discrete.tolist() == [False, False, True, True, True]
    assert table.categories == {2: ("blé", "dark green", "red")}
    codes = patients.colour.map({"blé": 0, "dark green": 1, "red": 2})
    np.testing.assert_array_equal(
        table.values, patients.assign(colour=codes).iloc[:, :5].astype(float)
    )
    assert np.array(dataset.target.classes)[dataset.target.values].tolist() == list(
        patients.outcome
    )


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", data)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("t.csv.gz", gzip.compress),
        ("t.txt.bz2", bz2.compress),
        ("T.DATA.XZ", lzma.compress),
        ("t.zip", zipped),
    ],
)
def test_compressed_files(name, pack, patients, load, content):
    assert content(load(pack(text_of(patients).encode()), name)) == content(load(patients))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "gbk"])
def test_encodings_are_given_and_never_guessed(encoding, patients, load, content):
    data = text_of(patients).encode(encoding)
    with pytest.raises(InputError, match=r"dataset\.encoding.*cp949.*gbk.*cp1252.*utf-16"):
        load(data)
    assert content(load(data, encoding=encoding)) == content(load(patients))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("about 5,1,red,0,True,sick", r"Row 8, column 'length': 'about 5' is not a number"),
        ("5,1,red,two,True,sick", r"Row 8, column 'dose': 'two' is not a number"),
        ("5,-inf,red,0,True,sick", r"Row 8, column 'income': the value is infinite"),
        ('"5,5",1,red,0,True,sick', r"Row 8, column 'length': '5,5'.*dataset\.decimal"),
        ("5%,1,red,0,True,sick", r"Row 8, column 'length': '5%' is not in the same"),
        ("5,1,red", "Row 8 has 3 cells"),
        ("5,5,1,red,0,True,sick", "Row 8 has 7 cells"),
        ('5,1,red,0,True,"sick', "Row 8 has a quote"),
        ("length,income,colour,dose,smoker,outcome", "Row 8, column"),
    ],
)
def test_a_bad_row_is_named(line, message, patients, load):
    with pytest.raises(InputError, match=message):
        load(with_line(patients, 7, line))


def test_an_extra_cell_cannot_hide_in_a_trailing_separator(patients, load):
    with pytest.raises(InputError, match="Row 8 has 8 cells"):
        load(with_line(patients, 7, "5,5,1,red,0,True,sick").replace("\n", ",\n"))


def test_a_comma_that_could_be_either_mark_needs_a_setting(load):
    text = "mass;outcome\n1,250;a\n2,500;b\n3,750;a\n"
    with pytest.raises(InputError, match=r"Row 2, column 'mass': '1,250'.*dataset\.decimal"):
        load(text)
    assert load(text, decimal="comma").table.values.ravel().tolist() == [1.25, 2.5, 3.75]
    assert load(text, decimal=".").table.values.ravel().tolist() == [1250, 2500, 3750]


def test_a_point_groups_thousands_where_commas_are_decimal(load):
    text = "mass;count;outcome\n1,5;1.250;a\n2,5;999;b\n"
    assert load(text).table.values.tolist() == [[1.5, 1250], [2.5, 999]]


@pytest.mark.parametrize(
    ("columns", "target"),
    [(["length", "dose", "outcome"], -1), (["colour", "outcome"], 1), (["dose", "length"], "0")],
)
def test_a_header_is_told_from_data_without_a_name_to_go_by(columns, target, patients, load):
    bare = load(text_of(patients[columns], header=False), target=target)
    named = load(text_of(patients[columns]), target=target)
    assert (bare.facts["header"], named.facts["header"]) == (False, True)
    assert bare.facts["rows"] == named.facts["rows"] == 24
    np.testing.assert_array_equal(bare.table.values, named.table.values)


def test_numbers_as_names(load):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((30, 6)), columns=range(400, 412, 2))
    assert load(text_of(frame), target=-1).table.names[0] == "400"
    frame.columns = [7157, 672, 1956, 4609, 3845, 5728]
    with pytest.raises(InputError, match=r"Row 1 .* names or data.*dataset\.header"):
        load(text_of(frame), target=-1)
    assert load(text_of(frame), target=672, header=True).facts["target"] == "672"
    assert load(text_of(frame), target=-1, header=False).facts["rows"] == 31


def test_a_short_count_in_the_first_row_is_in_doubt(load):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (30, 3)))
    with pytest.raises(InputError, match="names or data"):
        load(text_of(frame), target=2)


def test_totals_without_a_label(patients, load, content):
    frame = patients[["length", "income", "dose"]]
    totals = ",".join(f"{total:.2f}" for total in frame.sum())
    dataset = load(text_of(frame) + totals, target="dose")
    assert content(dataset) == content(load(frame, target="dose"))
    assert dataset.facts["notes"] == ["Row 26 was skipped as a row of totals."]


def test_a_spoilt_first_row_is_not_taken_for_a_header(patients, load):
    text = "oops,1,red,0,True,sick\n" + text_of(patients, header=False)
    with pytest.raises(InputError, match="Row 1"):
        load(text, target=-1)


def test_a_name_for_a_file_without_a_header(patients, load):
    with pytest.raises(InputError, match=r"no header\. Give a position from 0 to 5"):
        load(text_of(patients, header=False))


def test_a_repeated_header_among_text(patients, load):
    with pytest.raises(InputError, match=r"Row 26.*header is repeated"):
        load(2 * text_of(patients[["colour", "outcome"]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\n\n", "no data"),
        ("a,outcome\n", "no rows"),
        ("outcome\na\nb\na\n", "no column but"),
    ],
)
def test_files_without_a_table(text, message, load):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize("width", [3, 300])
def test_rows_keep_their_numbers_over_many_chunks(width, load, monkeypatch):
    monkeypatch.setattr(delimited, "_CHARACTERS_AT_ONCE", 10 * width)
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (400, width))).add_prefix("s")
    frame["outcome"] = ["two\nlines", "b"] + ["a", "b"] * 199
    assert load(text_of(frame)).table.values.dtype == np.uint8
    frame = frame.astype(object)
    frame.iloc[350, 1] = "x"
    with pytest.raises(InputError, match="Row 354, column 's1': 'x'"):
        load(text_of(frame).replace(",b\n", ",b\n\n", 1))


@given(
    seed=st.integers(0, 1000),
    width=st.sampled_from([2, 9, 230]),
    chunk=st.sampled_from([200, 3000, 1 << 20]),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    gap=st.sampled_from(["", "NA", " ? "]),
    words=st.sampled_from([(), ("a", "b"), ('say "a"', "b,;\tc", "d\ne")]),
)
def test_any_table_survives_the_trip_through_text(
    tmp_path_factory, content, seed, width, chunk, separator, quoting, gap, words
):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(0, 3, (130, width)).astype(float)).add_prefix("f")
    frame["f0"] = random.normal(size=130) * 10.0 ** random.integers(-30, 30, 130)
    # Bytes at first, so the matrix has to widen on the way.
    frame.iloc[120:, 1] = [-1, 300, 0.5, np.nan, 0.1] * 2
    if words:
        frame.insert(1, "label", random.choice([*words, None], 130))
    frame["y"] = random.integers(0, 2, 130)
    path = tmp_path_factory.mktemp("trip") / "table.csv"
    decimal = "," if separator == ";" and seed % 2 else "."
    frame.to_csv(path, index=False, sep=separator, quoting=quoting, na_rep=gap, decimal=decimal)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_CHARACTERS_AT_ONCE", chunk)
        read = load_dataset(DatasetConfig(path=str(path), target="y"), 0)
    np.testing.assert_array_equal(read.table.values[:, 0], frame.f0)
    assert content(read) == content(load_dataset(DatasetConfig(target="y"), 0, frame))
