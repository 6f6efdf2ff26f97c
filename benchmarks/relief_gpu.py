"""Relief on a GPU, against featsweep on all cores and fast-select's GPU back end.

    python benchmarks/relief_gpu.py cpu|peer [numeric|snp]

Times are for the whole of `fit`, from an array in host memory.
"""

import sys

import numpy as np

import featsweep
from timing import best_time, row, show

SHAPES = {"numeric": (50_000, 2_000), "snp": (20_000, 100_000)}


def table(kind, shape):
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=shape, dtype=np.int8) if kind == "snp" else rng.normal(size=shape)
    return X, rng.integers(2, size=shape[0])


def compare(rival, kind, name, X, y):
    ours = getattr(featsweep, name)(device="cuda")
    if rival == "cpu":
        other, target = getattr(featsweep, name)(), 20
    else:
        import fast_select

        settings = {"n_neighbors": 10} if name == "ReliefF" else {}
        other, target = getattr(fast_select, name)(backend="gpu", **settings), 2
    ours.fit(X, y)
    other.fit(X[:3000, :2000], y[:3000])
    case = f"{name}, {X.shape[0]:,} x {X.shape[1]:,} {kind}"
    show(case, best_time(lambda: ours.fit(X, y)), best_time(lambda: other.fit(X, y)), target)
    difference = np.abs(ours.feature_importances_ - other.feature_importances_).max()
    row("largest difference in a score", f"{difference:.1e}")


if __name__ == "__main__":
    rival = sys.argv[1]
    for kind in sys.argv[2:] or SHAPES:
        X, y = table(kind, SHAPES[kind])
        for name in ("ReliefF", "MultiSURF"):
            compare(rival, kind, name, X, y)
