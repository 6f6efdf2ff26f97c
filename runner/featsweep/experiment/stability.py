"""How much the selections of different folds agree."""

import numpy as np

_Z_95 = 1.959963984540054


def stability(selected: np.ndarray) -> tuple[float, float, float]:
    """Nogueira, Sechidis and Brown's (2018) measure and its 95% interval, from folds by features.

    1 is the same features every time, and 0 is chance. It is undefined (NaN) for fewer than two
    folds, and where all features or none are always selected.
    """
    n_folds, n_features = selected.shape
    if n_folds < 2 or selected.all() or not selected.any():
        return np.nan, np.nan, np.nan
    frequency, shares = selected.mean(axis=0), selected.mean(axis=1)
    share = shares.mean()
    chance = share * (1 - share)
    value = 1 - n_folds / (n_folds - 1) * np.mean(frequency * (1 - frequency)) / chance
    overlap = (selected * frequency).sum(axis=1) / n_features
    influence = overlap - shares * share + value / 2 * (2 * shares * share - shares - share + 1)
    margin = _Z_95 * 2 / n_folds * np.sqrt(np.sum((influence - influence.mean()) ** 2)) / chance
    return float(value), float(value - margin), float(min(1, value + margin))
