import pytest

from featsweep_algorithms.relief import engine, slabs


@pytest.fixture
def as_if_large(monkeypatch):
    """Small tables take the paths of large ones: fixed point, many slabs and blocks, the mirror."""
    monkeypatch.setattr(engine, "LARGE", 0)
    monkeypatch.setattr(engine, "MIRRORED", 0)
    monkeypatch.setattr(slabs, "NUMERIC_CELLS", 0)
    monkeypatch.setattr(slabs, "DISCRETE_CELLS", 0)
    for backend in engine.BACKENDS.values():
        monkeypatch.setattr(backend, "block_rows", staticmethod(lambda *shape: 32))
