import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from featsweep.config.schema import EvaluationConfig
from featsweep.data.dataset import Dataset
from featsweep.experiment.folds import make_folds
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.intake import as_table
from featsweep_algorithms.core.target import as_target

METHODS = ["cv", "holdout", "bootstrap", "time_series"]


def data(seed, classes=True, grouped=False):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=150) if classes else random.normal(size=150)
    groups = np.sort(random.integers(50, size=150)) if grouped else None
    return Dataset(as_table(random.normal(size=(150, 2))), as_target(y), groups, None, {})


@given(st.sampled_from(METHODS), st.integers(0, 99), st.booleans(), st.booleans())
def test_no_row_or_group_is_on_both_sides_of_any_split(method, seed, classes, grouped):
    dataset = data(seed, classes, grouped)
    owner = dataset.groups if grouped else np.arange(150)
    *outer, whole = make_folds(dataset, EvaluationConfig(method, repeats=2), seed, True)
    assert (whole.name, whole.test, len(whole.train)) == ("all", None, 150)
    splits = [(fold.train, fold.test) for fold in outer]
    splits += [(f.train[a], f.train[b]) for f in (*outer, whole) for a, b in f.inner]
    for train, test in splits:
        assert len(train) and len(test)
        assert not set(owner[train]) & set(owner[test])
        assert method != "time_series" or train.max() < test.min()


def test_each_repeat_tests_every_row_once_in_new_folds():
    folds = make_folds(data(0), EvaluationConfig("cv", repeats=2), 0, False)
    first, second = (np.concatenate([f.test for f in folds[i : i + 5]]) for i in (0, 5))
    assert sorted(first) == sorted(second) == list(range(150))
    assert first.tolist() != second.tolist()


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_a_splitter_with_no_seed_gets_the_runs():
    shuffling = {"_target_": "sklearn.model_selection.KFold", "n_splits": 3, "shuffle": True}
    config = EvaluationConfig("cv", splitter=shuffling)
    tests = [make_folds(data(0), config, seed, False)[0].test.tolist() for seed in (1, 1, 2)]
    assert tests[0] == tests[1] != tests[2]
    with pytest.raises(InputError, match="one group, on both sides"):
        make_folds(data(0, grouped=True), config, 0, False)


@pytest.mark.parametrize("method", METHODS)
def test_classes_smaller_than_the_folds_run(run, method):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(203, 3)), columns=list("abc"))
    frame["y"] = [*random.choice(["p", "q"], 200), "r", "r", "s"]
    summary = run(f"evaluation={method}", "evaluation.repeats=2", data=frame, target="y").summary
    assert summary["status"][0] == "ok", summary["error"][0]


def test_a_rankers_own_folds_keep_groups_together(run):
    # Each group is one noise row five times over, which only a leaking fold can predict.
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(30, 61)).repeat(5, axis=0)).add_prefix("f")
    frame["site"] = np.arange(30).repeat(5)
    losses = [
        run("selector=l1", "k=1", "evaluation=none", f"dataset.{use}=site", data=frame, target="f0")
        .penalties["cv_loss"]
        .min()
        for use in ("drop", "groups")
    ]
    assert losses[1] > 10 * losses[0]
