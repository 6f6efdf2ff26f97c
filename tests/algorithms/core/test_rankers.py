"""What every filter and embedded ranker owes to scikit-learn and to the runner."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_selection import f_classif
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.executor import Executor, using
from featsweep_algorithms.core.intake import as_table
from featsweep_algorithms.core.target import as_target
from featsweep_algorithms.embedded import RFE, Foreign, L1Selector, L2Selector, TreeImportance
from featsweep_algorithms.filters import MRMR, EntropyTree, InformationGain, Univariate

RANKERS = [
    InformationGain(),
    InformationGain(numeric="mdl", measure="gain_ratio"),
    EntropyTree(),
    MRMR(),
    Univariate(),
    Univariate(test="chi2"),
    Univariate(test="mutual_information", random_state=0),
    L1Selector(penalties=4, cv=2),
    L2Selector(),
    TreeImportance(n_estimators=12, random_state=0),
    TreeImportance(importance="permutation", n_estimators=2, cv=2, random_state=0),
    RFE(),
    Foreign(f_classif),
]


def untidy_table(n_rows, n_noise):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, n_rows)
    X = pd.DataFrame(rng.random((n_rows, n_noise))).add_prefix("noise ")
    X["크기"] = y + rng.random(n_rows) * 1.2
    X["kind"] = np.array(["b", "a", "c"])[np.where(rng.random(n_rows) < 0.9, y, 0)]
    X.iloc[::11, -3:] = None
    return X, y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("ranker", RANKERS, ids=lambda ranker: type(ranker).__name__)
def test_scikit_learns_checks(ranker):
    with using(Executor()):
        check_estimator(ranker)


@pytest.mark.parametrize("ranker", RANKERS[:-1], ids=lambda ranker: type(ranker).__name__)
def test_cores_do_not_change_a_bit(ranker):
    slow = getattr(ranker, "test", "") == "mutual_information"
    X, y = untidy_table(600, 20 if slow else 1900)
    one, two = (clone(ranker).set_params(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    np.testing.assert_array_equal(one.feature_importances_, two.feature_importances_)
    np.testing.assert_array_equal(one.ranking_, two.ranking_)


@pytest.mark.parametrize("ranker", RANKERS, ids=lambda ranker: type(ranker).__name__)
def test_names_text_and_gaps(ranker):
    X, y = untidy_table(150, 5)
    fitted = clone(ranker).set_params(n_features_to_select=2).fit(X, y)
    assert fitted.get_feature_names_out().tolist() == ["크기", "kind"]
    assert sorted(fitted.ranking_) == list(range(1, 8))
    for table in fitted.details().values():
        assert len(table)
        assert all(
            kind.kind in "ifb" or pd.api.types.is_string_dtype(table[name])
            for name, kind in table.dtypes.items()
        )


@pytest.mark.filterwarnings("ignore:Features .* are constant", "ignore:invalid value")
@pytest.mark.parametrize("ranker", RANKERS, ids=lambda ranker: type(ranker).__name__)
def test_a_fold_that_lacks_a_class_and_has_empty_columns(ranker):
    X, y = untidy_table(60, 2)
    X["empty"], X["flat"], X["unseen"] = np.nan, 2.5, np.where(y == 1, "x", None)
    rows = np.flatnonzero(y != 1)
    fitted = clone(ranker).fit(as_table(X).take(rows), as_target(y).take(rows))
    np.testing.assert_allclose(np.nan_to_num(fitted.feature_importances_[4:]), 0, atol=1e-3)
    assert fitted.ranking_.argmin() in (2, 3)
    fitted.details()


@pytest.mark.parametrize(
    ("ranker", "message"),
    [
        (InformationGain(measure="gain_ration"), "Did you mean 'gain_ratio'"),
        (InformationGain(numeric="bins"), "Choose from threshold, mdl"),
        (MRMR(bins=1), "bins must be a whole number of 2 or more"),
        (MRMR(criterion="MID"), "criterion cannot be 'MID'"),
        (Univariate(fdr=5), "between 0 and 1"),
        (Univariate(test="mutual_information", fdr=0.1), "no p-values"),
        (L1Selector(penalties=0.1), r"such as \[0.1\]"),
        (L1Selector(cv=1), "cv must be"),
        (L2Selector(penalties=[1, 0]), "positive numbers"),
        (TreeImportance(estimator=KNeighborsClassifier()), "importance=permutation"),
        (TreeImportance(estimator="forest"), "must be a scikit-learn estimator"),
        (RFE(estimator=SVC()), "SVC has no coef_"),
        (RFE(estimator=Ridge()), "Give a classifier"),
        (RFE(step=0), "step"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes_are_named_before_any_work(ranker, message):
    X, y = untidy_table(20, 1)
    with pytest.raises(InputError, match=message):
        ranker.check(as_table(X), as_target(y))
