import arff
import numpy as np
import pandas as pd
import pytest
from fast_select import mRMR
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_diabetes
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeClassifier

import naive
from featsweep_algorithms.filters import MRMR, EntropyTree, InformationGain

MEASURES = ["gain", "gain_ratio", "symmetrical_uncertainty"]
seeds = st.integers(0, 2**31)


def mixed_table(seed, most_rows=40, gaps=(0, 0.2)):
    """Numbers with ties, few codes, scattered codes and fractional codes."""
    rng = np.random.default_rng(seed)
    n = rng.integers(4, most_rows)
    y = np.r_[0, 1, rng.integers(0, rng.integers(2, 5), n - 2)]
    X = np.c_[
        rng.normal(y, 0.3),
        rng.normal(y, 1).round(),
        rng.normal(size=n).round(1),
        rng.integers(-1, 2, n),
        (y + rng.integers(0, 2, n)) * 1000,
        rng.integers(0, n, n) / 4,
    ]
    X[rng.random(X.shape) < rng.choice(gaps)] = np.nan
    return X, y, [False] * 3 + [True] * 3


def watermelon(public_data, name):
    frame = pd.read_csv(public_data / "watermelon" / f"watermelon_{name}.csv", index_col=0)
    return frame.iloc[:, :-1], frame.iloc[:, -1]


@pytest.mark.parametrize("numeric", ["threshold", "mdl"])
@given(seed=seeds, measure=st.sampled_from(MEASURES))
def test_gain_matches_the_plain_version(numeric, seed, measure):
    X, y, discrete = mixed_table(seed)
    ours = InformationGain(measure=measure, numeric=numeric, discrete=[3, 4, 5]).fit(X, y)
    expected = naive.information_gain(X, y, discrete, measure, numeric)
    np.testing.assert_allclose(ours.feature_importances_, expected, atol=1e-12)


def test_gain_matches_weka(public_data):
    reference = pd.read_csv(public_data / "reference" / "weka.csv").query("measure in @MEASURES")
    assert len(reference) == 189
    for (name, measure), expected in reference.groupby(["dataset", "measure"]):
        file = arff.loads((public_data / "arff" / f"{name}.arff").read_text("utf-8"))
        frame = pd.DataFrame(file["data"], columns=[name for name, _ in file["attributes"]])
        ours = InformationGain(measure=measure, numeric="mdl", discrete="none")
        ours.fit(frame.iloc[:, :-1], frame.iloc[:, -1])
        np.testing.assert_allclose(ours.feature_importances_, expected.score, atol=1e-7)


def test_gain_matches_the_watermelon_book(public_data):
    reference = pd.read_csv(public_data / "reference" / "watermelon.csv")
    for row in reference.itertuples():
        X, y = watermelon(public_data, "2.0alpha_missing" if "alpha" in row.dataset else "3.0")
        score = InformationGain().fit(X, y).feature_importances_[X.columns.get_loc(row.feature)]
        assert score == pytest.approx(row.recomputed, abs=1e-12)
        assert score == pytest.approx(row.published, abs=1e-3)
        if not np.isnan(row.threshold):
            root = EntropyTree().fit(X[[row.feature]], y).tree_.iloc[0]
            assert root.threshold == pytest.approx(row.threshold)


@pytest.mark.parametrize(("kind", "lowest"), [(np.int8, -2), (np.int16, 254), (np.uint64, 2**40)])
def test_small_integers_score_like_their_floats(kind, lowest):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 5, (60, 4)) + lowest, rng.integers(0, 3, 60)
    scores = (InformationGain().fit(X.astype(k), y).feature_importances_ for k in (kind, float))
    np.testing.assert_array_equal(*scores)


def test_an_independent_feature_scores_exactly_zero():
    x, y = np.repeat(np.arange(3), 70), np.tile([0, 1, 1, 2, 2, 2, 2], 30)
    assert InformationGain().fit(x[:, None], y).feature_importances_.tolist() == [0]


@pytest.mark.parametrize("selector", [InformationGain(), MRMR(5), EntropyTree()], ids=repr)
def test_storage_and_row_order_do_not_matter(selector):
    rng = np.random.default_rng(0)
    X, y = np.c_[rng.integers(0, 3, (90, 8)), rng.integers(0, 256, (90, 4))], rng.integers(0, 3, 90)
    expected = selector.fit(X.astype(float), y).feature_importances_, selector.ranking_
    rows = rng.permutation(90)
    for same in X.astype(np.uint8), np.asfortranarray(X), sparse.csr_array(X), np.float32(X):
        selector.fit(same[rows], y[rows])
        np.testing.assert_array_equal((selector.feature_importances_, selector.ranking_), expected)


@pytest.mark.parametrize("selector", [InformationGain(2), MRMR(2), EntropyTree(2)], ids=repr)
def test_measurements_are_cut_into_ranges_and_the_user_is_told(selector):
    selector.fit(*load_diabetes(return_X_y=True, as_frame=True))
    assert selector.get_feature_names_out().tolist() == ["bmi", "s5"]
    assert "5 equally full ranges" in selector.notes()[0]


@pytest.mark.parametrize("levels", [3, 40], ids=["by bits", "by rows"])
@given(seed=seeds, criterion=st.sampled_from(["difference", "quotient"]))
def test_mrmr_matches_the_plain_version(levels, seed, criterion):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, levels, (70, 7)).astype(float), rng.integers(0, 3, 70)
    X[:, 5] = rng.integers(0, 2, 70)
    X[rng.random(X.shape) < rng.choice([0, 0.2])] = np.nan
    ours = MRMR(4, criterion=criterion, discrete="all").fit(X, y)
    assert np.argsort(ours.ranking_)[:5].tolist() == naive.mrmr(X, y, 5, criterion)


@pytest.mark.parametrize(("criterion", "method"), [("difference", "MID"), ("quotient", "MIQ")])
def test_mrmr_matches_fast_select(criterion, method):
    rng = np.random.default_rng(1)
    y = rng.integers(0, 3, 300)
    X = np.where(rng.random((300, 40)) < rng.random(40), y[:, None], rng.integers(0, 4, (300, 40)))
    ours, peer = MRMR(12, criterion=criterion).fit(X, y), mRMR(12, method, "cpu").fit(X, y)
    assert np.argsort(ours.ranking_)[:12].tolist() == peer.top_features_.tolist()
    np.testing.assert_allclose(ours.feature_importances_, peer.relevance_scores_, atol=1e-10)
    first, second = peer.top_features_[:2]
    assert ours.steps_.redundancy[1] == pytest.approx(peer.redundancy_matrix_[first, second])


def test_mrmr_bins_numbers_by_rank_and_leaves_constants_last():
    rng = np.random.default_rng(0)
    x = rng.exponential(size=200)
    y = x + rng.normal(size=200) > 1
    ours = MRMR(3, bins=4).fit(np.c_[np.ones(200), x, np.log(x), np.full(200, np.nan)], y)
    assert ours.ranking_.tolist() == [3, 1, 2, 4]
    bits = mutual_info_score(pd.qcut(x, 4, labels=False), y) / np.log(2)
    np.testing.assert_allclose(ours.feature_importances_, [0, bits, bits, 0])


def test_mrmr_ranks_as_far_as_a_run_reads():
    assert MRMR(3).sized(None, 50).n_features_to_select == 50
    assert MRMR(3).sized(80, 50).n_features_to_select == 80


@pytest.mark.parametrize("gaps", [0, 0.15])
@given(seed=seeds)
def test_tree_matches_the_plain_version(gaps, seed):
    X, y, discrete = mixed_table(seed, 30, [gaps])
    X, y, discrete = X[:, 1:5], np.random.default_rng(seed).permutation(y), discrete[1:5]
    ours = EntropyTree(discrete=[2, 3]).fit(X, y)
    importances, gains, n_nodes = naive.entropy_tree(X, y, discrete)
    np.testing.assert_array_equal(ours.feature_importances_, importances)
    np.testing.assert_allclose(ours.total_gain_, gains, atol=1e-10)
    assert len(ours.tree_) == n_nodes
    keys = [(-importances[f], -round(gains[f], 10), f) for f in range(4)]
    assert np.argsort(ours.ranking_).tolist() == [key[2] for key in sorted(keys)]


def test_tree_agrees_with_scikit_learn_where_nothing_ties():
    rng = np.random.default_rng(0)
    X = np.float32(rng.normal(size=(2000, 6)))
    y = np.digitize(X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=2000), [-1, 1])
    ours = EntropyTree().fit(X, y).tree_.query("depth <= 3")
    peer = DecisionTreeClassifier(criterion="entropy", max_depth=4).fit(X, y).tree_
    assert ours.feature.tolist() == [f"x{f}" for f in peer.feature if f >= 0]
    np.testing.assert_allclose(ours.threshold, peer.threshold[peer.feature >= 0])


def test_tree_splits_with_no_gain_to_solve_xor():
    tree = EntropyTree(2).fit([[7, 0, 0], [7, 0, 1], [7, 1, 0], [7, 1, 1]], [0, 1, 1, 0])
    assert tree.feature_importances_.tolist() == [0, 1, 0.5]


def test_tree_separates_neighbouring_floats():
    x = np.nextafter(1.0, 2) + np.array([[0], [np.spacing(1.0)]])
    assert EntropyTree().fit(x, [0, 1]).tree_.rows.tolist() == [2, 1, 1]


@pytest.mark.parametrize("name", ["2.0", "2.0alpha_missing", "3.0"])
def test_watermelon_tree_is_rooted_at_texture(public_data, name):
    X, y = watermelon(public_data, name)
    tree = EntropyTree(1).fit(X, y)
    assert tree.get_feature_names_out().tolist() == ["纹理"]
    assert tree.export_text().startswith("all rows (17): split on 纹理\n|   纹理 = ")
    nodes = tree.details()["tree"]
    assert "\n".join(nodes.text) == tree.export_text()
    below = nodes.groupby("parent").rows.sum().drop(-1)
    np.testing.assert_allclose(below, nodes.rows[below.index])


def test_a_tree_full_of_gaps_stays_small_and_says_so():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (1500, 25)).astype(float)
    y = (X[:, 3] > 0) ^ (rng.random(1500) < 0.2)
    X[rng.random(X.shape) < 0.5] = np.nan
    tree = EntropyTree(1).fit(X, y)
    assert tree.get_support(indices=True).tolist() == [3]
    assert len(tree.tree_) < 10_000
    assert "ignore small fractions" in tree.notes()[0]
