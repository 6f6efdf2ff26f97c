"""Plain versions of the subset searches. Each takes `score(subset)`, a subset's mean fold score."""

from itertools import combinations

import numpy as np
from sklearn.model_selection import cross_val_score


def subset_score(estimator, X, y, cv=5, scoring=None):
    """scikit-learn's own cross-validation of a tuple of columns, remembered."""
    known = {}

    def score(subset):
        if subset not in known:
            part = np.ascontiguousarray(X[:, list(subset)])
            known[subset] = cross_val_score(estimator, part, y, cv=cv, scoring=scoring).mean()
        return known[subset]

    score.known = known
    return score


def _higher(one, other):
    return one - other >= 1e-12 * max(1, min(abs(one), abs(other)))


def _best(score, subsets):
    top = max(map(score, subsets))
    return min((s for s in subsets if not _higher(top, score(s))), key=lambda s: (len(s), s))


def _toggled(subset, features):
    return tuple(sorted(set(subset) ^ set(features)))


def sequential(score, n_features, goal, forward=True, floating=False, fixed=(), step=1):
    """The best subset of each size that the search stood on."""
    start = current = tuple(sorted(fixed)) if forward else tuple(range(n_features))
    path = {}

    def keep(subset):
        path[len(subset)] = _best(score, [subset, path.get(len(subset), subset)])

    def moves(subset, add, barred=()):
        free = [f for f in range(n_features) if f not in fixed and f not in barred]
        return [_toggled(subset, [f]) for f in free if (f not in subset) == add]

    if start:
        keep(start)
    while len(current) != goal:
        options, moved = moves(current, forward), set()
        for _ in range(min(step, abs(goal - len(current)))):
            options.remove(choice := _best(score, options))
            moved |= set(choice) ^ set(current)
        keep(current := _toggled(current, moved))
        while floating and abs(len(current) - len(start)) > 2:
            if not (options := moves(current, not forward, moved)):
                break
            back = _best(score, options)
            if not all(
                _higher(score(back), score(s)) for s in (current, path.get(len(back), current))
            ):
                break
            keep(current := back)
    return path


def exhaustive(score, n_features, sizes):
    return {size: _best(score, list(combinations(range(n_features), size))) for size in sizes}


def las_vegas(score, n_features, patience, seed):
    """The subset that LVW ends with, and how many draws it judged."""
    best, drawn, misses = tuple(range(n_features)), 0, 0
    while misses < patience:
        rng = np.random.default_rng([seed, drawn])
        size = rng.integers(1, n_features + 1)
        draw = tuple(sorted(rng.choice(n_features, size, replace=False).tolist()))
        equal = not _higher(score(best), score(draw))
        if _higher(score(draw), score(best)) or (equal and len(draw) < len(best)):
            best, misses = draw, 0
        else:
            misses += 1
        drawn += 1
    return best, drawn
