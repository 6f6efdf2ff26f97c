"""The Wine figures of Raschka's Python Machine Learning, chapter 4."""

import pytest
from sklearn.datasets import load_wine

NAMES = load_wine().feature_names


def held_out_path(run, experiment):
    path = run(f"experiment={experiment}").path.query("fold == '0'").set_index("size")
    assert path.index.tolist() == list(range(1, 14))
    assert scores(path, 13) == pytest.approx([120 / 124, 52 / 54])
    return path


def scores(path, size):
    return path.loc[size, ["train_score", "test_score"]].tolist()


def test_backward(run):
    path = held_out_path(run, "wine_sbs")
    assert path.index[path["search_score"] == 1].tolist() == [3, 7, 8, 9, 10, 11, 12]
    assert path.loc[3, "features"] == [NAMES[i] for i in (0, 1, 11)]
    assert scores(path, 3) == pytest.approx([118 / 124, 50 / 54])


def test_forward(run):
    path = held_out_path(run, "wine_sfs")
    assert path.loc[7, "features"] == [NAMES[i] for i in (0, 2, 4, 6, 9, 10, 12)]
    assert scores(path, 7) == pytest.approx([122 / 124, 53 / 54])
    assert path.index[path["train_score"] == path["train_score"].max()].tolist() == [7, 10]


def test_no_greedy_search_beats_the_optimum(run):
    gaps = run("experiment=greedy_vs_exhaustive").optimality
    assert set(gaps["selector"]) == {"sfs", "sbs", "sffs", "sbfs"}
    assert gaps["gap"].min() > -1e-12
    assert gaps["gap"].max() > 0.001
    assert gaps.query("selector == 'sfs' and size == 1")["gap"].tolist() == [0, 0]
