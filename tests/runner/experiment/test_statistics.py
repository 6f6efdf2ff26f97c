import numpy as np
import pandas as pd
import pytest
from scipy import stats

from featsweep.experiment.comparisons import compare, corrected_t_test, with_holm
from featsweep.experiment.stability import stability


def test_stability_is_one_for_equal_selections_and_undefined_for_all():
    assert stability(np.tile([True, False, False], (5, 1))) == pytest.approx((1, 1, 1))
    assert np.isnan(stability(np.ones((5, 3), bool))).all()


def test_stability_of_equal_sizes_is_kunchevas_index():
    random = np.random.default_rng(0)
    selected = np.array([random.permutation(12) < 4 for _ in range(6)])
    overlaps = [(a & b).sum() for i, a in enumerate(selected) for b in selected[:i]]
    assert stability(selected)[0] == pytest.approx((np.mean(overlaps) - 16 / 12) / (4 - 16 / 12))


def test_the_stability_interval_covers_the_truth():
    random, chances = np.random.default_rng(0), np.r_[[0.9] * 5, [0.1] * 25]
    truth = 1 - np.mean(chances * (1 - chances)) / (chances.mean() * (1 - chances.mean()))
    intervals = [stability(random.random((100, 30)) < chances)[1:] for _ in range(400)]
    assert 0.92 < np.mean([low <= truth <= high for low, high in intervals]) < 0.98


def test_the_corrected_test_widens_the_paired_one():
    differences = np.array([0.02, 0.05, -0.01, 0.04, 0.03])
    plain = stats.ttest_1samp(differences, 0)
    assert corrected_t_test(differences, 0)["p_value"] == pytest.approx(plain.pvalue)
    assert corrected_t_test(differences, 0.25)["statistic"] == pytest.approx(plain.statistic / 1.5)
    assert "Too few folds" in corrected_t_test(differences[:1], 0.25)["note"]


def test_holm():
    rows = with_holm([{"p_value": p} for p in (0.04, 0.01, 0.03)] + [{}])
    assert [row.get("p_holm") for row in rows] == pytest.approx([0.06, 0.03, 0.06, None])


def folds_table(n_datasets):
    levels = {"dataset": [f"d{i}" for i in range(n_datasets)], "selector": list("abc")}
    levels |= {"seed": [0, 1], "fold": list("012")}
    folds = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    split = folds["dataset"] + folds["seed"].astype(str)
    scores = np.random.default_rng(0).random(len(folds)) + (folds["selector"] == "a")
    return folds.assign(
        job=split + folds["selector"],
        split=split,
        estimator="knn",
        test_score=scores,
        baseline_all=0.5,
        n_train=2,
        n_test=1,
    )


def test_each_data_set_gives_one_value_across_data_sets():
    folds = folds_table(7)
    tables = {name: table.to_pandas() for name, table in compare(folds, ["seed"]).items()}
    means = folds.pivot_table("test_score", "dataset", "selector")
    [friedman] = tables["comparisons"].query("test == 'Friedman'").itertuples()
    assert (friedman.n, friedman.p_value) == (
        7,
        pytest.approx(stats.friedmanchisquare(*means.values.T)[1]),
    )
    pair = tables["comparisons"].query("test == 'Wilcoxon' and a == 'a knn' and b == 'b knn'")
    assert pair["p_value"].item() == pytest.approx(stats.wilcoxon(means["a"], means["b"]).pvalue)
    assert tables["mean_ranks"].set_index("method")["mean_rank"]["a knn"] == 1


def test_too_few_data_sets_are_said_to_be():
    rows = compare(folds_table(2), ["seed"])["comparisons"].to_pandas()
    [row] = rows.query("test != 'corrected t'").itertuples()
    assert np.isnan(row.p_value)
    assert "Too few data sets" in row.note
