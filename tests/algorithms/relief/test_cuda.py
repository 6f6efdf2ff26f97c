"""The GPU back end against the CPU's. All but the first test need a card."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone

import featsweep
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.relief import card, cuda, slabs
from naive import awkward_table

NAMES = ["Relief", "ReliefF", "SURF", "SURFstar", "MultiSURF", "MultiSURFstar", "LocalValuedRelief"]


@pytest.fixture
def gpu():
    try:
        return card.Card()
    except InputError as error:
        pytest.skip(str(error))


def assert_same(selector, X, y):
    """One other neighbour would move a score of these tables by far more than the tolerance."""
    on_cpu = selector.fit(X, y).feature_importances_
    first, second = (clone(selector).set_params(device="cuda").fit(X, y) for _ in range(2))
    np.testing.assert_allclose(first.feature_importances_, on_cpu, rtol=0, atol=1e-8)
    assert first.feature_importances_.tobytes() == second.feature_importances_.tobytes()


def test_asking_for_a_gpu_where_there_is_none(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    code = "import featsweep; featsweep.ReliefF(device='cuda').fit([[0], [1]], [0, 1])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    message = done.stderr.splitlines()[-1]
    assert "InputError: device='cuda'" in message
    assert "device='cpu'" in message


TABLES = [
    (1, 141, 150, 0, False),
    (5, 170, 1300, 0.1, True),
    (0, 70, 3, 0.3, False),
    (9, 99, 2, 0, True),
    (6, 300, 700, 0, False),
    (1, 2, 1, 0, False),
]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("large", [False, True])
def test_scores_agree_with_the_cpu_and_repeat(gpu, request, name, large):
    if large:
        request.getfixturevalue("as_if_large")
    for shape in TABLES:
        X, y, discrete = awkward_table(*shape)
        task = "regression" if shape[-1] else "classification"
        assert_same(getattr(featsweep, name)(discrete=np.flatnonzero(discrete), task=task), X, y)


@pytest.mark.parametrize("name", ["ReliefF", "MultiSURF"])
@pytest.mark.parametrize("outlier", [1e4, 1e6, 1e12])
def test_close_calls_are_settled_alike(gpu, as_if_large, name, outlier):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 6))
    X[0] = outlier
    assert_same(
        getattr(featsweep, name)(), np.c_[X, rng.random(300) < 0.01], rng.integers(2, size=300)
    )


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "float32"])
@pytest.mark.parametrize("discrete", ["all", "none"])
def test_types_and_many_levels(gpu, dtype, discrete):
    rng = np.random.default_rng(0)
    X = rng.integers(100 if dtype == "int8" else 900, size=(500, 20)).astype(dtype)
    for selector in (featsweep.ReliefF(n_samples=90, random_state=0), featsweep.MultiSURF()):
        assert_same(selector.set_params(discrete=discrete), X, rng.integers(3, size=500))


def test_long_lists_and_many_ties(gpu):
    rng = np.random.default_rng(0)
    X = (rng.random((40_000, 4)) < [0.5, 0.5, 0.2, 0.1]).astype(np.int8)
    for selector in (featsweep.ReliefF(), featsweep.SURFstar()):
        assert_same(selector.set_params(n_samples=200, random_state=0), X, X[:, 0] ^ X[:, 1])


def test_weights_too_small_for_float64(gpu):
    X, y, _ = awkward_table(1, 60, 9, 0.3, False)
    assert_same(featsweep.LocalValuedRelief(bandwidth=0.001), X, y)


@pytest.mark.parametrize("name", ["ReliefF", "MultiSURF"])
def test_a_table_larger_than_the_card(gpu, as_if_large, monkeypatch, name):
    X, y, _ = awkward_table(1, 200, 1500, 0.05, False)
    monkeypatch.setattr(card, "BATCH_BYTES", 120_000)
    monkeypatch.setattr(cuda, "SUMS", 1)
    selector = getattr(featsweep, name)()
    assert_same(selector, X, y)
    resident = selector.set_params(device="cuda").fit(X, y).feature_importances_
    monkeypatch.setattr(card, "WORKING_BYTES", 1 << 50)
    assert selector.fit(X, y).feature_importances_.tobytes() == resident.tobytes()
    monkeypatch.setattr(slabs, "SPARE_BYTES", -(1 << 50))
    assert selector.fit(X, y).feature_importances_.tobytes() == resident.tobytes()


def test_workers_take_the_cards_in_turn(gpu, monkeypatch):
    monkeypatch.setenv("FEATSWEEP_WORKER_INDEX", "3")
    assert card.Card().index == 3 % gpu.xp.cuda.runtime.getDeviceCount()
