"""Simulated data sets whose relevant features are known.

Each returns a Bunch of `data`, `target`, `feature_names` and `relevant`. The relevant features
stand at random positions, since ties between equal scores go to the first columns.
"""

import numpy as np
from sklearn.utils import Bunch

from featsweep.data.cells import CELLS_PER_BLOCK, require_memory
from featsweep_algorithms.core.errors import InputError


def xor(
    n_rows: int = 400, n_features: int = 20, n_relevant: int = 2, flip: float = 0.0, seed: int = 0
) -> Bunch:
    """Random bits. The class is the parity of `n_relevant`, but wrong in a share `flip` of rows."""
    _require("n_relevant", n_relevant, 1)
    random, relevant = _start(seed, n_rows, n_features, n_relevant)
    bits = random.integers(0, 2, (n_rows, n_features), np.uint8)
    return _bunch(bits, _flipped(bits[:, relevant].sum(axis=1) % 2, flip, random), relevant)


def multiplexer(
    n_rows: int = 500, n_features: int = 20, address_bits: int = 2, flip: float = 0.0, seed: int = 0
) -> Bunch:
    """Random bits. `address_bits` of them say which of `2 ** address_bits` others is the class."""
    _require("address_bits", address_bits, 1, 16)
    random, relevant = _start(seed, n_rows, n_features, address_bits + 2**address_bits)
    bits = random.integers(0, 2, (n_rows, n_features), np.uint8)
    address = bits[:, relevant[:address_bits]] @ (1 << np.arange(address_bits))
    chosen = bits[np.arange(n_rows), relevant[address_bits + address]]
    return _bunch(bits, _flipped(chosen, flip, random), relevant)


def epistasis(
    n_rows: int = 800,
    n_features: int = 100,
    n_relevant: int = 2,
    heritability: float = 0.4,
    seed: int = 0,
) -> Bunch:
    """Genotypes 0, 1 and 2 as bytes. Risk is high where an odd number of relevant SNPs are 1.

    Those SNPs have allele frequency 1/2, so no smaller set of them says anything about the class.
    The others have frequencies from 0.05 to 0.5. `heritability` is the share of the class's
    variance that the genotypes explain.
    """
    _require("heritability", heritability, 0.0, 1.0)
    _require("n_relevant", n_relevant, 1)
    random, relevant = _start(seed, n_rows, n_features, n_relevant)
    frequency = random.uniform(0.05, 0.5, n_features).astype(np.float32)
    frequency[relevant] = 0.5
    genotypes = np.empty((n_rows, n_features), np.uint8)
    step = max(1, CELLS_PER_BLOCK // n_features)
    for start in range(0, n_rows, step):
        block = genotypes[start : start + step]
        draws = random.random(block.shape, np.float32)
        # Hardy-Weinberg proportions: at least one minor allele, and then both.
        block[:] = draws < 1 - (1 - frequency) ** 2
        block += draws < frequency**2
    odd = (genotypes[:, relevant] == 1).sum(axis=1) % 2
    return _bunch(genotypes, _flipped(odd, (1 - heritability**0.5) / 2, random), relevant)


def redundant_linear(
    n_rows: int = 300,
    n_features: int = 50,
    n_informative: int = 5,
    n_redundant: int = 5,
    noise: float = 0.5,
    regression: bool = False,
    seed: int = 0,
) -> Bunch:
    """Normal features. The target is a weighted sum of `n_informative`, or that sum's sign.

    Each of `n_redundant` more is a copy of one of those, correlated 0.9 with it. Copies add nothing
    to their originals, so they do not count as relevant. `noise` is the deviation of the error in
    the sum, which itself has deviation 1.
    """
    _require("n_informative", n_informative, 1)
    _require("n_redundant", n_redundant, 0)
    _require("noise", noise, 0.0)
    random, special = _start(seed, n_rows, n_features, n_informative + n_redundant, cell_bytes=8)
    relevant, copies = special[:n_informative], special[n_informative:]
    values = random.standard_normal((n_rows, n_features))
    originals = values[:, np.resize(relevant, n_redundant)]
    values[:, copies] = 0.9 * originals + np.sqrt(1 - 0.9**2) * values[:, copies]
    weights = random.uniform(1, 2, n_informative) * random.choice([-1, 1], n_informative)
    # Summed without BLAS, whose rounding differs from one machine to the next.
    target = (values[:, relevant] * weights).sum(axis=1) / np.sqrt((weights**2).sum())
    target += noise * random.standard_normal(n_rows)
    return _bunch(values, target if regression else (target > 0).astype(int), relevant)


def noise(n_rows: int = 100, n_features: int = 2000, seed: int = 0) -> Bunch:
    """Normal features and two equal classes that have nothing to do with them."""
    random, relevant = _start(seed, n_rows, n_features, 0, cell_bytes=8)
    values = random.standard_normal((n_rows, n_features))
    return _bunch(values, random.permutation(n_rows) % 2, relevant)


def _start(
    seed: int, n_rows: int, n_features: int, n_relevant: int, cell_bytes: int = 1
) -> tuple[np.random.Generator, np.ndarray]:
    _require("seed", seed, 0)
    _require("n_rows", n_rows, 2)
    _require("n_features", n_features, max(1, n_relevant))
    require_memory(n_rows, n_features, cell_bytes)
    random = np.random.default_rng(seed)
    return random, random.choice(n_features, n_relevant, replace=False)


def _require(name: str, value: float, low: float, high: float = np.inf) -> None:
    """The type of `low` says whether `value` must be whole."""
    whole = isinstance(low, int)
    if not isinstance(value, int if whole else int | float) or not low <= value <= high:
        kind = "a whole number" if whole else "a number"
        bounds = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        raise InputError(f"dataset.source.{name} must be {kind} {bounds}, not {value!r}.")


def _flipped(bits: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    _require("flip", share, 0.0, 1.0)
    return bits.astype(int) ^ (random.random(len(bits)) < share)


def _bunch(values: np.ndarray, target: np.ndarray, relevant: np.ndarray) -> Bunch:
    names = [f"x{position}" for position in range(values.shape[1])]
    chosen = [names[position] for position in sorted(relevant)]
    return Bunch(data=values, target=target, feature_names=names, relevant=chosen)
