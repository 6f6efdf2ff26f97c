"""Which Relief selector finds the relevant features of the public GAMETES tables.

python benchmarks/relief_detection.py                      every table and selector
python benchmarks/relief_detection.py padded [SIZE ...]    the widest table, with noise added
"""

import sys
from time import perf_counter

import numpy as np
import pandas as pd

import featsweep
from featsweep import LocalValuedRelief, MultiSURFstar, TuRF
from timing import PUBLIC_DATA, row

NAMES = ("Relief", "ReliefF", "SURF", "SURFstar", "MultiSURF", "MultiSURFstar")
SELECTORS = {name: getattr(featsweep, name)() for name in NAMES} | {
    "Local, row": LocalValuedRelief(),
    "Local, feature": LocalValuedRelief(weighting="feature"),
    "TuRF": TuRF(),
}


def read(path):
    """The features, the target, and which features are relevant: noise is named N0, N1, ..."""
    frame = pd.read_csv(path, sep="," if path.suffix == ".csv" else "\t")
    target = frame.pop("Class" if "Class" in frame else "class")
    return frame.to_numpy(), target, ~frame.columns.str.startswith("N")


def worst_rank(selector, X, y, relevant):
    return int(selector.fit(X, y).ranking_[relevant].max())


def detection():
    row("Table", "Features", "Relevant", *SELECTORS)
    row(*["---"] * (3 + len(SELECTORS)))
    for path in sorted((PUBLIC_DATA / "gametes").iterdir()):
        X, y, relevant = read(path)
        if relevant.all():
            # A multiplexer has no noise. Its address bits, A_0, A_1, ..., should rank first.
            relevant = np.arange(len(relevant)) < int(np.log2(len(relevant)))
        ranks = [worst_rank(selector, X, y, relevant) for selector in SELECTORS.values()]
        cells = ["yes" if rank == relevant.sum() else f"{rank:,}" for rank in ranks]
        row(path.name.split(".")[0], f"{len(relevant):,}", str(relevant.sum()), *cells)


def pad(X, relevant, n_features, seed):
    """Adds SNPs that are noise columns with their rows shuffled, and so have real frequencies."""
    rng = np.random.default_rng(seed)
    noise = X[:, rng.choice(np.flatnonzero(~relevant), n_features - X.shape[1])]
    order = rng.permutation(n_features)
    return np.c_[X, rng.permuted(noise, axis=0)].take(order, axis=1), np.isin(
        order, np.flatnonzero(relevant)
    )


def padded():
    X, y, relevant = read(PUBLIC_DATA / "gametes" / "epi2way_10000feat.txt.gz")
    selectors = {
        "TuRF()": TuRF(),
        "TuRF(selector=MultiSURFstar(), drop=0.5)": TuRF(selector=MultiSURFstar(), drop=0.5),
    }
    for n_features in map(int, sys.argv[2:] or [100_000]):
        tables = [pad(X.astype(np.int8), relevant, n_features, seed) for seed in range(5)]
        for name, selector in selectors.items():
            start = perf_counter()
            found = sum(worst_rank(selector, wide, y, pair) == 2 for wide, pair in tables)
            row(
                f"{n_features:,}",
                f"`{name}`",
                f"{found} of 5",
                f"{(perf_counter() - start) / 5:.1f} s",
            )


if __name__ == "__main__":
    padded() if sys.argv[1:2] == ["padded"] else detection()
