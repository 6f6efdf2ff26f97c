"""Information gain, mRMR and the entropy tree, by counting in plain Python."""

from collections import Counter, defaultdict
from itertools import pairwise
from math import isnan, log2

import numpy as np

__all__ = ["entropy_tree", "information_gain", "mrmr"]


def _entropy(labels, weights=None):
    totals = Counter()
    for label, weight in zip(labels, weights or [1] * len(labels), strict=True):
        totals[label] += weight
    whole = sum(totals.values())
    return -sum(part / whole * log2(part / whole) for part in totals.values())


def _gain(branches, labels, weights=None):
    pairs = list(zip(branches, labels, strict=True))
    return _entropy(branches, weights) + _entropy(labels, weights) - _entropy(pairs, weights)


def _first_best(options):
    """The first (score, ...) that no later one beats by more than rounding."""
    best = None
    for option in options:
        if best is None or option[0] > best[0] + 1e-12:
            best = option
    return best


def _best_midpoint(values, labels, weights=None):
    midpoints = [(low + high) / 2 for low, high in pairwise(sorted(set(values)))]
    return _first_best((_gain([v > m for v in values], labels, weights), m) for m in midpoints)


def _mdl_cuts(values, labels):
    if len(set(values)) < 2:
        return []
    gain, cut = _best_midpoint(values, labels)
    sides = [
        tuple(
            zip(
                *[(v, c) for v, c in zip(values, labels, strict=True) if (v > cut) == right],
                strict=True,
            )
        )
        for right in (False, True)
    ]
    delta = log2(3 ** len(set(labels)) - 2) - len(set(labels)) * _entropy(labels)
    delta += sum(len(set(side)) * _entropy(side) for _, side in sides)
    if gain <= 1e-12 or gain <= (log2(len(set(values)) - 1) + delta) / len(values):
        return []
    return [*_mdl_cuts(*sides[0]), cut, *_mdl_cuts(*sides[1])]


def information_gain(X, y, discrete, measure="gain", numeric="threshold"):
    scores = []
    for column, is_discrete in zip(np.asarray(X, float).T, discrete, strict=True):
        known = ~np.isnan(column)
        values, labels = column[known].tolist(), np.asarray(y)[known].tolist()
        if len(set(values)) < 2:
            scores.append(0.0)
            continue
        if not is_discrete:
            mdl = numeric == "mdl"
            cuts = _mdl_cuts(values, labels) if mdl else [_best_midpoint(values, labels)[1]]
            values = [sum(value > cut for cut in cuts) for value in values]
        scale = {
            "gain": 1,
            "gain_ratio": _entropy(values),
            "symmetrical_uncertainty": (_entropy(values) + _entropy(labels)) / 2,
        }[measure]
        scores.append(_gain(values, labels) / scale * known.mean() if scale else 0.0)
    return np.array(scores)


def mrmr(X, y, count, criterion="difference"):
    """The first `count` picks among discrete features, none of them constant."""
    columns = np.asarray(X, float).T

    def shared(a, b):
        both = ~np.isnan(a + b)
        return _gain(a[both].tolist(), b[both].tolist()) * both.mean()

    def merit(feature):
        relevance = shared(columns[feature], np.asarray(y, float))
        if not picks:
            return relevance
        redundancy = np.mean([shared(columns[feature], columns[pick]) for pick in picks])
        if criterion == "difference":
            return relevance - redundancy
        return relevance / max(redundancy, 1e-9)

    picks = []
    while len(picks) < count:
        picks.append(_first_best((merit(f), f) for f in range(len(columns)) if f not in picks)[1])
    return picks


def entropy_tree(X, y, discrete):
    """Each feature's importance and total row-weighted gain, and the number of nodes."""
    X, y = np.asarray(X, float).tolist(), list(y)
    importances, gains = np.zeros(len(discrete)), np.zeros(len(discrete))

    def splits(rows):
        for feature, is_discrete in enumerate(discrete):
            known = [row for row in rows if not isnan(X[row][feature])]
            values, labels = [X[row][feature] for row in known], [y[row] for row in known]
            weights = [rows[row] for row in known]
            if len(set(values)) > 1:
                if is_discrete:
                    gain, cut = _gain(values, labels, weights), None
                else:
                    gain, cut = _best_midpoint(values, labels, weights)
                yield gain * sum(weights) / sum(rows.values()), feature, cut

    def grow(rows, depth):
        best = _first_best(splits(rows)) if len({y[row] for row in rows}) > 1 else None
        if best is None:
            return 1
        gain, feature, cut = best
        importances[feature] = max(importances[feature], 2.0**-depth)
        gains[feature] += gain * sum(rows.values()) / len(X)
        branches, gaps = defaultdict(dict), {}
        for row, weight in rows.items():
            value = X[row][feature]
            (gaps if isnan(value) else branches[value if cut is None else value > cut])[row] = (
                weight
            )
        known, nodes = sum(sum(branch.values()) for branch in branches.values()), 1
        for branch in branches.values():
            share = sum(branch.values()) / known
            nodes += grow(branch | {row: weight * share for row, weight in gaps.items()}, depth + 1)
        return nodes

    return importances, gains, grow(dict.fromkeys(range(len(X)), 1.0), 0)
