"""The speed and memory of the Relief family. Times are for the whole of `fit`, on all cores.

python benchmarks/relief.py          against fast-select on numeric tables; gaps; n_samples
python benchmarks/relief.py snp      against fast-select on SNPs, which takes it several minutes
python benchmarks/relief.py scale    large tables; a number after it limits the rows scored
python benchmarks/relief.py memory   the peak memory of one worker
"""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np

import featsweep
from timing import best_time, row, show

SNP = (2_000, 10_000)
LARGE = [
    ((50_000, 50), False),
    ((200_000, 50), False),
    ((2_500, 50_000), True),
    ((5_000, 100_000), True),
]
#: For each shape, how many times faster than fast-select each selector should be.
TARGETS = {
    (4_000, 1_000): {"ReliefF": 5, "MultiSURF": 4, "SURF": 3, "SURFstar": 3, "MultiSURFstar": 3},
    (20_000, 50): {"ReliefF": 5, "MultiSURF": 4},
    (200, 20_000): {"ReliefF": 2, "MultiSURF": 2},
    SNP: {"ReliefF": 100, "MultiSURF": 100, "SURF": 50, "SURFstar": 50, "MultiSURFstar": 50},
}


def table(shape, snp=False, gaps=0.0):
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=shape, dtype=np.int8) if snp else rng.normal(size=shape)
    y = rng.integers(2, size=shape[0])
    if gaps:
        X = X.astype(np.float32 if snp else float)
        X[rng.random(shape) < gaps] = np.nan
    return X, y


def label(name, shape, snp=False):
    return f"{name}, {shape[0]:,} x {shape[1]:,} {'SNP' if snp else 'numeric'}"


def own_time(name, X, y, **settings):
    selector = getattr(featsweep, name)(**settings).fit(X, y)
    return best_time(lambda: selector.fit(X, y), repeats=15, budget=1.5)


def against_fast_select(shape):
    import fast_select

    X, y = table(shape, shape == SNP)
    for name, target in TARGETS[shape].items():
        settings = {"n_neighbors": 10} if name == "ReliefF" else {"use_star": name.endswith("star")}
        peer = getattr(fast_select, name.removesuffix("star"))(backend="cpu", **settings)
        peer.fit(X[:100, :50].copy(), y[:100])
        seconds = best_time(lambda: peer.fit(X, y), repeats=15, budget=3)  # noqa: B023
        show(label(name, shape, shape == SNP), own_time(name, X, y), seconds, target)


def with_gaps():
    import skrebate

    for shape, names in TARGETS.items():
        whole, holed = (table(shape, shape == SNP, gaps) for gaps in (0, 0.1))
        for name in list(names)[:3]:
            plain, slower = own_time(name, *whole), own_time(name, *holed)
            verdict = "met" if slower <= 3 * plain else "MISSED"
            cells = (
                f"{slower:.3g} s",
                f"{plain:.3g} s",
                f"{slower / plain:.1f}x",
                f"3x at most, {verdict}",
            )
            row(f"{label(name, shape, shape == SNP)}, 10% missing against none", *cells)
    X, y = table((1_000, 100), gaps=0.1)
    for name, settings in (("ReliefF", {"n_neighbors": 10}), ("MultiSURF", {})):
        peer = getattr(skrebate, name)(n_jobs=-1, **settings)
        seconds = best_time(lambda: peer.fit(X, y), repeats=1)  # noqa: B023
        show(
            f"{label(name, X.shape)}, 10% missing, against skrebate",
            own_time(name, X, y),
            seconds,
            200,
        )


def sampled():
    X, y = table((20_000, 200))
    for name in ("ReliefF", "SURF"):
        times = (
            f"{m:,} rows: {own_time(name, X, y, n_samples=m):.2g} s" for m in (1_000, 4_000, 16_000)
        )
        row(f"{label(name, X.shape)}, n_samples", *times)


def peak_memory(name, shape, snp):
    """The input's size, and the peak size of a whole process with one thread, in MB.

    Blocks reuse their memory, so some of the rows reach the same peak as all.
    """
    X, y = table(shape, snp)
    getattr(featsweep, name)(n_jobs=1, n_samples=min(len(X), 5_000)).fit(X, y)
    unit = 1 if sys.platform == "darwin" else 1024
    return X.nbytes / 1e6, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def memory():
    for name, (shape, snp) in product(("ReliefF", "MultiSURF"), LARGE[1::2]):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            size, peak = fresh.submit(peak_memory, name, shape, snp).result()
        row(label(name, shape, snp), *(f"{mb:.0f} MB" for mb in (size, peak, 3 * size + 500)))


def scale(most_rows=10**9):
    for name, (shape, snp) in product(("ReliefF", "MultiSURF"), LARGE):
        X, y = table(shape, snp)
        getattr(featsweep, name)(n_samples=500).fit(X, y)
        scored = min(len(X), most_rows)
        selector = getattr(featsweep, name)(n_samples=scored)
        seconds = best_time(lambda: selector.fit(X, y), repeats=1)  # noqa: B023
        each = seconds / (scored * X.size) * 1e12
        row(label(name, shape, snp), f"{scored:,}", f"{seconds:.3g} s", f"{each:.3g} ps")


def quick():
    for shape in TARGETS:
        if shape != SNP:
            against_fast_select(shape)
    with_gaps()
    sampled()


if __name__ == "__main__":
    parts = {"snp": lambda: against_fast_select(SNP), "scale": scale, "memory": memory}
    parts[sys.argv[1]](*map(int, sys.argv[2:])) if sys.argv[1:] else quick()
