import numpy as np
import pandas as pd
import pytest
import skrebate
from sklearn import feature_selection as third_party
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_wine
from sklearn.linear_model import RidgeClassifier
from sklearn.tree import DecisionTreeClassifier

from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.embedded import Foreign

X, y = load_wine(return_X_y=True)


@pytest.mark.parametrize(
    "selector",
    [
        third_party.SelectKBest(k=4),
        third_party.VarianceThreshold(1),
        third_party.SelectFromModel(RidgeClassifier()),
        third_party.RFE(RidgeClassifier(), n_features_to_select=3),
    ],
    ids=lambda selector: type(selector).__name__,
)
def test_a_selector_keeps_its_own_support_unless_given_a_size(selector):
    own, ours = clone(selector).fit(X, y).get_support(), Foreign(selector)
    assert ours.sizes_itself
    np.testing.assert_array_equal(ours.fit(X, y).support_, own)
    larger = Foreign(selector, 9).fit(X, y).support_
    assert larger.sum() == 9
    assert larger[own].all()
    assert not hasattr(selector, "n_features_in_")


def test_skrebate_keeps_its_scores_and_its_count():
    peer = skrebate.ReliefF(n_features_to_select=3, n_neighbors=5)
    ours = Foreign(peer).fit(X[::3], y[::3])
    assert not ours.sizes_itself
    peer.fit(X[::3], y[::3])
    np.testing.assert_array_equal(ours.feature_importances_, peer.feature_importances_)
    assert ours.get_support(indices=True).tolist() == sorted(peer.top_features_[:3])


def test_score_functions_are_seeded_and_may_return_p_values():
    scores = Foreign(third_party.f_classif).fit(X, y).feature_importances_
    np.testing.assert_array_equal(scores, third_party.f_classif(X, y)[0])
    scores = Foreign(third_party.mutual_info_classif, random_state=5).fit(X, y).feature_importances_
    np.testing.assert_array_equal(scores, third_party.mutual_info_classif(X, y, random_state=5))


def test_text_is_one_feature_and_gaps_are_filled_only_where_needed():
    frame = pd.DataFrame({"ash": X[:, 2], "kind": np.array(["b", "a", "c"])[y]})
    frame.iloc[::7] = None
    filled = Foreign(third_party.SelectKBest(k=1)).fit(frame, y)
    assert filled.get_feature_names_out().tolist() == ["kind"]
    assert "filled with medians" in filled.notes()[0]
    assert Foreign(DecisionTreeClassifier()).fit(frame, y).notes() == []


def test_a_function_cannot_spoil_the_data():
    def spoiler(X, y):
        X[:], y[:] = 0, 0
        return np.arange(X.shape[1])

    mine = X.copy()
    assert Foreign(spoiler, 1).fit(mine, y).get_support(indices=True).tolist() == [12]
    np.testing.assert_array_equal(mine, X)


def test_a_bare_support_bounds_the_selection():
    class Odd(BaseEstimator):
        def fit(self, X, y):
            self.support_ = np.arange(X.shape[1]) % 2 == 1

        def transform(self, X):
            return X[:, self.support_]

    assert Foreign(Odd()).sizes_itself
    assert Foreign(Odd(), 10).fit(X, y).get_support(indices=True).tolist() == [1, 3, 5, 7, 9, 11]


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (third_party.SelectKBest, "not the class"),
        ("f_classif", "needs a fit method"),
        (lambda X, y: None, "gave no scores"),
        (lambda X, y: [1, 2], "one value for each of 13 columns"),
    ],
)
def test_what_is_no_selector_is_refused(selector, message):
    with pytest.raises(InputError, match=message):
        Foreign(selector).fit(X, y)
