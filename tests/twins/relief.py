"""Plain versions of the Relief family, and tables to try them on."""

import numpy as np

__all__ = ["awkward_table", "relief_scores", "turf_order"]


def awkward_table(seed, n_rows, n_columns, gaps, regression):
    """Mixed kinds, with ties, repeated rows, a large offset, a constant column and tiny classes."""
    rng = np.random.default_rng(seed)
    kinds = rng.integers(4, size=n_columns) if seed % 3 else np.full(n_columns, seed % 4)
    shape = (n_rows, n_columns)
    choices = [
        rng.normal(size=shape),
        rng.integers(7, size=shape) + 1e12,
        rng.integers(3, size=shape),
        rng.integers(4, size=shape) - 1,
    ]
    X = np.choose(kinds, choices)
    X[rng.integers(n_rows, size=n_rows // 8)] = X[0]
    X[:, rng.integers(n_columns, size=n_columns // 5)] = 2
    X[rng.random(shape) < gaps] = np.nan
    y = rng.choice(4, n_rows, p=[0.55, 0.35, 0.07, 0.03])
    y[:2] = 0, 1
    return X, y + rng.normal(size=n_rows) * (seed % 2) if regression else y, kinds >= 2


def _equal(a, b):
    with np.errstate(invalid="ignore"):
        return np.abs(a - b) <= 1e-12 * np.minimum(np.abs(a), np.abs(b))


def _below(a, b):
    return (a < b) & ~_equal(a, b)


def _differences(X, discrete, i):
    """d(f, i, j) for every j and f; NaN where either row lacks the feature."""
    span = np.fmax.reduce(X) - np.fmin.reduce(X)
    gap = np.abs(X - X[i])
    return np.where(discrete, np.sign(gap), gap / np.where(span > 0, span, 1))


def _distances(d, i):
    """D(i, j) for every j; NaN for row i itself and for rows that share no feature with it."""
    shared = (~np.isnan(d)).sum(axis=1)
    D = np.nansum(d, axis=1) * d.shape[1] / np.where(shared > 0, shared, np.nan)
    D[i] = np.nan
    return D


def _mean(d, weights):
    weights = np.where(np.isnan(d), 0.0, weights if weights.ndim == 2 else weights[:, None])
    total = weights.sum(axis=0)
    return np.nansum(weights * d, axis=0) / np.where(total > 0, total, 1)


def _nearest(D, among, k):
    among = among & ~np.isnan(D)
    if among.sum() <= k:
        return among * 1.0
    last = np.sort(D[among])[k - 1]
    inside, tied = among & _below(D, last), among & _equal(D, last)
    return inside + tied * (k - inside.sum()) / tied.sum()


def _fading(D, among, scale):
    """exp(-D / scale) for each column of D, as a share of the column's largest."""
    D = np.where(among[:, None] & ~np.isnan(D), D, np.inf)
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.exp(-(D - D.min(axis=0)) / scale))


def relief_scores(name, X, y, discrete, regression=False, rows=None, k=10, bandwidth=0.5):
    """`name` is a selector's class name, or "LocalValuedRelief by feature"."""
    X, y = np.asarray(X, float), np.asarray(y)
    n, p = X.shape
    rows = range(n) if rows is None else rows
    if name in ("SURF", "SURFstar"):
        everything = np.array([_distances(_differences(X, discrete, i), i) for i in range(n)])
        radius = np.nanmean(everything) if not np.isnan(everything).all() else 0.0
    score, T, F, B = np.zeros(p), 0.0, np.zeros(p), np.zeros(p)
    for i in rows:
        d = _differences(X, discrete, i) ** (2 if name == "Relief" else 1)
        D = _distances(d, i)
        others = ~np.isnan(D)
        if not others.any():
            continue
        hit = _below(np.abs(y - y[i]), y.std(ddof=1)) if regression else y == y[i]
        centre, spread = D[others].mean(), D[others].std()

        def U(among, d=d, hit=hit):
            return _mean(d, among & ~hit) - _mean(d, among & hit)

        if name == "Relief":
            score += _mean(d, _nearest(D, ~hit, 1)) - _mean(d, _nearest(D, hit, 1))
        elif name == "ReliefF" and regression:
            weights = _nearest(D, others, k)
            t = np.abs(y - y[i])[:, None] / np.ptp(y)
            T, F, B = T + _mean(t, weights), F + _mean(d, weights), B + _mean(t * d, weights)
        elif name == "ReliefF":
            for label in np.unique(y):
                share = -1 if label == y[i] else np.mean(y == label) / np.mean(~hit)
                score += share * _mean(d, _nearest(D, y == label, k))
        elif name in ("SURF", "SURFstar"):
            score += U(_below(D, radius))
            if name == "SURFstar":
                score -= U(_below(radius, D))
        elif name in ("MultiSURF", "MultiSURFstar"):
            score += U(_below(D, centre - spread / 2))
            if name == "MultiSURFstar":
                score += U(_below(centre + spread / 2, D), 1 - d)
        else:
            by_feature = {"LocalValuedRelief": False, "LocalValuedRelief by feature": True}[name]
            measure = np.where(np.isnan(d), np.nan, d if by_feature else D[:, None])
            scale = bandwidth * (1 if by_feature else spread if spread > 1e-12 * centre else np.inf)
            score += _mean(d, _fading(measure, others & ~hit, scale))
            score -= _mean(d, _fading(measure, others & hit, scale))
    m = len(rows)
    if name == "ReliefF" and regression:
        T = float(np.sum(T))
        return (B / T if T > 0 else 0 * B) - ((F - B) / (m - T) if m - T > 1e-12 * m else 0)
    return score / m


def turf_order(score, n_features, keep, drop=0.25):
    """Features from best to worst, and the last score of each. `score(columns)` fits once."""
    alive, fallen, last = list(range(n_features)), [], np.zeros(n_features)
    while True:
        last[alive] = score(alive)
        ranked = sorted(alive, key=lambda column: (-round(last[column], 11), column))
        if len(alive) <= keep:
            return ranked + fallen, last
        left = max(keep, len(alive) - max(1, int(drop * len(alive))))
        alive, fallen = sorted(ranked[:left]), ranked[left:] + fallen
