"""Bundled data sets, generators and users' own loaders."""

import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest
import yaml
from sklearn.datasets import load_breast_cancer

from featsweep.config.dataset import DatasetConfig
from featsweep.data import generators
from featsweep.data.load import load_dataset
from featsweep_algorithms.core.errors import InputError

SHAPES = {
    "wine": (178, 13),
    "breast_cancer": (569, 30),
    "digits": (1797, 64),
    "diabetes": (442, 10),
    "iris": (150, 4),
    "xor": (400, 20),
    "multiplexer": (500, 20),
    "epistasis": (800, 100),
    "redundant_linear": (300, 50),
    "noise": (100, 2000),
}


def shipped(name, run_seed=0, **arguments):
    settings = yaml.safe_load((files("featsweep.conf") / "dataset" / f"{name}.yaml").read_text())
    return load_dataset(DatasetConfig(source=settings["source"] | arguments), run_seed)


def split(dataset):
    """The relevant columns, the others, and the target."""
    relevant = np.isin(dataset.table.names, dataset.relevant)
    return (
        dataset.table.values[:, relevant],
        dataset.table.values[:, ~relevant],
        dataset.target.values,
    )


def correlations(values, target):
    return np.abs(np.corrcoef(values.T, target)[-1, :-1])


@pytest.mark.parametrize("name", SHAPES)
def test_each_shipped_data_set_loads_the_same_twice(name, content):
    dataset = shipped(name)
    assert dataset.table.shape == SHAPES[name]
    assert dataset.target.is_classes == (name != "diabetes")
    assert content(dataset) == content(shipped(name))


def test_bundled_classes_keep_their_names_and_codes():
    target = shipped("breast_cancer").target
    assert target.classes == ("malignant", "benign")
    np.testing.assert_array_equal(target.values, load_breast_cancer().target)


def test_a_generator_takes_the_runs_seed_unless_it_has_its_own(content):
    assert content(shipped("xor", 1)) != content(shipped("xor", 2))
    assert content(shipped("xor", 1, seed=2)) == content(shipped("xor", 2))


def test_xor():
    relevant, _, target = split(shipped("xor", n_relevant=3))
    np.testing.assert_array_equal(np.bitwise_xor.reduce(relevant, axis=1), target)
    relevant, _, target = split(shipped("xor", n_rows=5000, flip=0.2))
    assert (relevant.sum(axis=1) % 2 != target).mean() == pytest.approx(0.2, abs=0.02)


def test_a_multiplexer_needs_each_relevant_bit_and_no_other():
    relevant, _, target = split(shipped("multiplexer", n_rows=2000))

    def determines(bits):
        return len(np.unique(np.c_[bits, target], axis=0)) == len(np.unique(bits, axis=0))

    assert relevant.shape[1] == 6
    assert determines(relevant)
    assert not any(determines(np.delete(relevant, bit, axis=1)) for bit in range(6))


def test_epistasis_has_its_heritability_and_no_main_effect():
    relevant, _, target = split(shipped("epistasis", n_rows=40_000, n_features=5))

    def explained(cells):
        risk = np.bincount(cells, target) / np.bincount(cells)
        return risk[cells].var() / target.var()

    assert explained(3 * relevant[:, 0] + relevant[:, 1]) == pytest.approx(0.4, abs=0.02)
    assert max(explained(relevant[:, 0]), explained(relevant[:, 1])) < 0.001


def test_epistasis_stays_bytes_at_scale():
    table = shipped("epistasis", n_rows=60, n_features=100_000).table
    assert table.values.nbytes == 60 * 100_000
    assert table.discrete.all()


def test_redundant_features_add_nothing_to_the_relevant_ones():
    relevant, others, target = split(shipped("redundant_linear", n_rows=5000, regression=True))
    residual = target - relevant @ np.linalg.lstsq(relevant, target)[0]
    assert residual.std() == pytest.approx(0.5, abs=0.02)
    assert (correlations(others, target) > 0.1).sum() == 5
    assert correlations(others, residual).max() < 0.06


def test_noise_has_nothing_relevant():
    dataset = shipped("noise")
    assert dataset.relevant == ()
    assert correlations(dataset.table.values, dataset.target.values).std() < 0.07


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_feature": 5}, "n_feature for .*mean 'dataset.source.n_features'"),
        ({"n_features": 1}, "n_features must be a whole number of at least 2"),
        ({"n_rows": 10**7, "n_features": 10**7}, "GB as a dense matrix"),
        ({"_target_": "no.such.loader"}, "cannot import no.such.loader"),
        ({"_target_": "builtins.dict"}, "dataset.source"),
    ],
)
def test_mistakes_in_a_source(arguments, message):
    with pytest.raises(InputError, match=message):
        shipped("xor", **arguments)


@pytest.mark.parametrize("form", ["frame", "pair"])
def test_a_users_loader(form, patients, load, content, monkeypatch):
    returned = patients if form == "frame" else (patients.iloc[:, :-1], patients.outcome)
    monkeypatch.setattr(generators, "mine", lambda: returned, raising=False)
    source = {"_target_": "featsweep.data.generators.mine"}
    config = DatasetConfig(source=source, target="outcome" if form == "frame" else None)
    assert content(load_dataset(config, 0)) == content(load(patients))


def test_the_settings_import_nothing_heavy():
    script = "import sys, featsweep.config.dataset; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
