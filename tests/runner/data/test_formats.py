"""Formats other than delimited text."""

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse
from sklearn.datasets import dump_svmlight_file

from featsweep_algorithms.core.errors import InputError

X = np.random.default_rng(0).integers(0, 3, (12, 5))
Y = np.arange(12) % 2
ARFF = """% A comment
@relation visits
@attribute 'body mass' integer
@attribute region {NA, EU}
@attribute seen date "yyyy-MM-dd"
@attribute class {0, 1}
@data
"""


def test_parquet(patients, load, content, tmp_path):
    patients.set_axis(range(100, 124)).to_parquet(path := tmp_path / "t.parquet")
    assert content(load(path)) == content(load(patients))
    patients.set_index(["outcome", patients.income.to_numpy()]).to_parquet(path)
    assert content(load(path)) == content(load(patients))
    snps = pd.DataFrame(X).add_prefix("rs.").assign(outcome=Y, family=2**60 + Y)
    snps.to_parquet(path)
    assert content(load(path, groups="family")) == content(load(snps, groups="family"))


def test_a_workbook_with_notes_a_title_and_units(patients, load, content, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        pd.DataFrame(["Collected in spring"]).to_excel(book, sheet_name="About", index=False)
        units = pd.DataFrame([{"length": "cm", "income": "EUR"}])
        pd.concat([units, patients.astype(object)]).to_excel(
            book, startrow=3, startcol=1, index=False
        )
        book.sheets["Sheet1"]["B1"] = "Study"
        book.sheets["Sheet1"]["J9"] = "ask about this one"
    dataset = load(path)
    assert content(dataset) == content(load(patients))
    assert len(dataset.facts["notes"]) == 4


def test_a_workbook_names_its_own_rows_and_sheets(patients, load, tmp_path):
    spoilt = patients.astype(object)
    spoilt.loc[4, "income"] = "lots"
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        patients.to_excel(book, sheet_name="2023", index=False)
        spoilt.to_excel(book, sheet_name="2024", startrow=2, index=False)
    with pytest.raises(InputError, match=r"\(2023, 2024\). Set dataset\.sheet"):
        load(path)
    assert load(path, sheet=0).facts["rows"] == 24
    with pytest.raises(InputError, match="Row 8, column 'income': 'lots'"):
        load(path, sheet=2024)


def test_what_an_arff_header_declares_wins(load):
    dense = load(ARFF + "1.5,NA,2024-01-01,0\n0,EU,2024-01-02,1\n?,?,?,1\n", "t.arff", target=None)
    np.testing.assert_array_equal(dense.table.values, [[1.5, 1], [0, 0], [np.nan, np.nan]])
    assert dense.table.categories == {1: ("EU", "NA")}
    assert dense.table.discrete.tolist() == [False, True]
    assert dense.facts["left_out"] == {"seen": "dates"}
    assert dense.target.classes == ("0", "1")
    rows = "{0 1.5, 2 2024-01-01}\n{1 EU, 2 2024-01-02, 3 1}\n{0 ?, 1 ?, 2 ?, 3 1}\n"
    thin = load(ARFF + rows, "t.arff", target=None)
    np.testing.assert_array_equal(thin.table.values, dense.table.values)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.npz", lambda path: np.savez(path, X=X, y=Y)),
        ("t.mat", lambda path: io.savemat(path, {"X": X.astype(float), "Y": Y})),
        ("t.mat", lambda path: io.savemat(path, {"fea": sparse.csc_array(X * 1.0), "gnd": Y})),
        ("t.mat", lambda path: io.savemat(path, {"X": X.T, "Y": Y[:, None]})),
        ("t", lambda path: dump_svmlight_file(X, Y, str(path), zero_based=False)),
        ("t.txt", lambda path: dump_svmlight_file(X, Y, str(path), comment="made here")),
    ],
)
def test_matrices_with_their_own_target(name, save, load, tmp_path):
    save(tmp_path / name)
    dataset = load(tmp_path / name, target=None)
    assert dataset.table.values.dtype == np.uint8
    np.testing.assert_array_equal(dataset.table.values, X)
    np.testing.assert_array_equal(dataset.target.values, Y)


def test_names_and_text_classes_in_a_mat_file(load, tmp_path):
    names, classes = np.array(list("abcde"), object), np.array(["no", "yes"], object)[Y]
    io.savemat(path := tmp_path / "t.mat", {"X": X, "state": classes, "feature_names": names})
    dataset = load(path, target="state")
    assert dataset.table.names.tolist() == list("abcde")
    assert dataset.target.classes == ("no", "yes")


def test_arrays_that_are_not_a_data_set(load, tmp_path):
    np.savez(path := tmp_path / "t.npz", a=X, b=Y)
    with pytest.raises(InputError, match="arrays X and Y, but it holds a, b"):
        load(path, target=None)
    np.savez(path, X=X, y=Y[:7])
    with pytest.raises(InputError, match="one value for each of 12 rows"):
        load(path, target=None)
    np.savez(path, X=X.astype(object), y=Y)
    with pytest.raises(InputError, match="allow_pickle"):
        load(path, target=None)


def test_a_sparse_file_too_large_to_be_dense_is_refused(load):
    text = "1 1:0.1 2000000000:1\n0 2:1\n" * 500
    with pytest.raises(InputError, match=r"1,000 rows by 2,000,000,001 columns need 16,400\.0 GB"):
        load(text, "t.svm", target=None)


def test_plink(load, tmp_path):
    to_bed = pytest.importorskip("bed_reader").to_bed
    properties = {"sid": list("abcde"), "pheno": ["-9", "0", *map(str, Y[2:] + 1)]}
    to_bed(path := tmp_path / "t.bed", X.astype(np.int8), properties)
    dataset = load(path, target=None)
    assert (dataset.table.values.dtype, dataset.facts["dropped_rows"]) == (np.uint8, 2)
    assert dataset.table.names.tolist() == list("abcde")
    np.testing.assert_array_equal(dataset.table.values, X[2:])
    with_gaps = np.where(X == 2, np.nan, X)
    to_bed(path, with_gaps, properties)
    np.testing.assert_array_equal(load(path, target=None).table.values, with_gaps[2:])


@pytest.mark.parametrize(
    "name",
    ["t.xlsx", "t.parquet", "t.arff", "t.mat", "t.npz", "t.svm", "t.csv.gz", "t.bed", "t.json"],
)
def test_a_damaged_file_is_a_users_mistake(name, load):
    with pytest.raises(InputError, match=name):
        load("a,b\n1,2\n" * 30, name)


def test_a_misspelt_path(load, tmp_path):
    (tmp_path / "patients.csv").touch()
    with pytest.raises(InputError, match=r"no file .* Did you mean 'patients\.csv'"):
        load(tmp_path / "patient.csv")
