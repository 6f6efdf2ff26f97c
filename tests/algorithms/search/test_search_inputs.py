"""What the searches take, and what they refuse."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes, load_wine
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, make_scorer, r2_score
from sklearn.model_selection import GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import naive
from featsweep_algorithms import LVW, ExhaustiveSelector, SequentialSelector
from featsweep_algorithms.core.errors import InputError

X, y = load_wine(return_X_y=True)
X = X[:, :6]
SEARCHES = [
    SequentialSelector(GaussianNB(), max_features=2, cv=2),
    ExhaustiveSelector(GaussianNB(), max_features=1, cv=2),
    LVW(GaussianNB(), patience=3, cv=2, random_state=0),
]


def candidates(selector, *data, **extras):
    return selector.fit(*data, **extras).candidates_


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("selector", SEARCHES, ids=lambda selector: type(selector).__name__)
def test_scikit_learn_checks(selector):
    check_estimator(selector)


@pytest.mark.parametrize(
    "estimator", [KNeighborsClassifier(weights="distance"), DecisionTreeClassifier(random_state=0)]
)
@pytest.mark.parametrize("kind", [SequentialSelector, ExhaustiveSelector, LVW])
def test_cores_never_change_a_bit(kind, estimator):
    extra = {"random_state": 0, "patience": 8} if kind is LVW else {}
    common = {"scoring": "neg_log_loss", "max_features": 2, "cv": 2, **extra}
    one, two = (candidates(kind(estimator, n_jobs=n, **common), X, y) for n in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


@pytest.mark.parametrize("fast", [True, False])
def test_every_form_of_the_same_numbers_scores_the_same(fast):
    codes = np.rint(X).astype(np.uint8)
    selector = SequentialSelector(max_features=2, cv=2, fast=fast)
    expected = candidates(selector, codes.astype(float), y)
    forms = [
        codes,
        np.asfortranarray(codes, np.float32),
        sparse.csr_array(codes),
        pd.DataFrame(codes),
    ]
    for form in forms:
        pd.testing.assert_frame_equal(candidates(selector, form, y), expected, check_exact=True)


def test_a_frame_keeps_its_names_and_text_is_one_feature():
    frame = pd.DataFrame(
        {"noise": X[:, 2], "色泽": np.array(["青", "黑", "白"])[y], "kept": X[:, 1]}
    )
    selector = SequentialSelector(n_features_to_select=2, fixed_features=["kept"]).fit(frame, y)
    assert selector.get_feature_names_out().tolist() == ["色泽", "kept"]
    assert selector.transform(frame).shape == (len(y), 2)


def test_a_scorer_sees_the_labels_as_given():
    labels = np.where(y == 1, "yes", "no")
    scoring = make_scorer(f1_score, pos_label="yes")
    selector = SequentialSelector(GaussianNB(), scoring=scoring, max_features=1).fit(X, labels)
    score = naive.subset_score(GaussianNB(), X, labels, scoring=scoring)
    assert selector.candidates_["score"].tolist() == [score((f,)) for f in range(6)]


def test_groups_reach_the_splitter():
    groups, splitter = np.arange(len(y)) % 7, GroupKFold(3)
    selector = SequentialSelector(GaussianNB(), cv=splitter, max_features=1).fit(
        X, y, groups=groups
    )
    score = naive.subset_score(GaussianNB(), X, y, cv=list(splitter.split(X, y, groups)))
    assert selector.candidates_["score"].tolist() == pytest.approx([score((f,)) for f in range(6)])


def test_an_unseeded_splitter_gives_every_subset_the_same_folds():
    selector = SequentialSelector(GaussianNB(), cv=KFold(shuffle=True), max_features=1)
    assert candidates(selector, X[:, [0, 0, 0]], y)["fold_scores"].nunique() == 1


@pytest.mark.parametrize("fast", [True, False])
def test_weights_reach_the_fit_and_the_score(fast):
    X, y = load_diabetes(return_X_y=True)
    weights = np.random.default_rng(0).random(len(y))
    train, test = np.arange(300), np.arange(300, len(y))
    estimator = make_pipeline(StandardScaler(), Ridge(50))
    selector = SequentialSelector(estimator, cv=[(train, test)], fast=fast, n_features_to_select=2)
    part = selector.fit(X, y, sample_weight=weights).transform(X)
    estimator.fit(part[train], y[train], ridge__sample_weight=weights[train])
    expected = r2_score(y[test], estimator.predict(part[test]), sample_weight=weights[test])
    assert selector.score_ == pytest.approx(expected, abs=1e-12)


def test_gaps_need_an_estimator_that_takes_them():
    gappy = X.copy()
    gappy[::9, 0] = np.nan
    estimator = make_pipeline(SimpleImputer(), StandardScaler(), GaussianNB())
    selector = SequentialSelector(estimator, max_features=1, fixed_features=[0]).fit(gappy, y)
    assert selector.score_ == pytest.approx(naive.subset_score(estimator, gappy, y)((0,)))
    assert np.isnan(selector.transform(gappy)).any()
    with pytest.raises(InputError, match=r"'x0' has missing values.*SimpleImputer"):
        SequentialSelector(GaussianNB()).fit(gappy, y)


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (SequentialSelector(direction="backwards"), "Did you mean 'backward'"),
        (SequentialSelector(step=0), "step must be"),
        (SequentialSelector(floating="yes"), "floating must be true or false"),
        (SequentialSelector(n_features_to_select="auto"), "'best' or 'one_se'"),
        (SequentialSelector(n_features_to_select=0), "n_features_to_select must be"),
        (SequentialSelector(scoring="acuracy"), "Did you mean 'accuracy'"),
        (SequentialSelector(scoring=["accuracy", "f1"]), "one name or callable"),
        (SequentialSelector(GaussianNB), "an object with fit"),
        (SequentialSelector(cv=1000), "cv cannot split"),
        (SequentialSelector(cv=GroupKFold()), "groups"),
        (SequentialSelector(cv=[]), "no folds"),
        (SequentialSelector(fixed_features="x0"), "must be a list"),
        (SequentialSelector(fixed_features=[6]), "not a position"),
        (SequentialSelector(fixed_features=[0, 1], n_features_to_select=1), "count towards"),
        (SequentialSelector(feature_groups=[0, 1]), "must be a list"),
        (SequentialSelector(feature_groups=[[0, 1], [1, 2]]), "'x1' more than once"),
        (SequentialSelector(KNeighborsClassifier(0)), "n_neighbors"),
        (ExhaustiveSelector(min_features=4, max_features=2), "min_features is 4"),
        (LVW(patience=None), "never stop"),
        (LVW(time_limit=-1), "time_limit must be"),
    ],
)
def test_mistakes_are_named(selector, message):
    with pytest.raises(InputError, match=message):
        selector.fit(X, y)
