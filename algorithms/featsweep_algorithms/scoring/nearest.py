"""Kernels that find and poll the nearest rows, for eight test rows at a time.

Each of a vector's lanes is one test row, so no step needs to look across lanes. The vector type is
LLVM's own, which it splits to suit any processor.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model

from featsweep_algorithms.core.jit import kernel

LANES = 8
#: Training rows are taken in chunks whose distances fit the first-level cache.
_CHUNK = 256
_DOUBLES, _INTEGERS = (ir.VectorType(kind, LANES) for kind in (ir.DoubleType(), ir.IntType(64)))


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


_V = _Lanes("featsweep lanes")


def _spread(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)(None))


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(values))
    function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, values)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, _DOUBLES.as_pointer()), [values[1]])


@intrinsic
def _load(_: Any, array: Any, slot: Any) -> Any:
    return _V(array, types.intp), lambda c, b, s, v: b.load(_address(c, b, s, v), align=8)


@intrinsic
def _store(_: Any, array: Any, slot: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.void(array, types.intp, _V), build


@intrinsic
def _splat(_: Any, value: Any) -> Any:
    return _V(types.float64), lambda c, b, s, v: _spread(b, v[0])


def _pairwise(build: Callable[..., Any], result: Any = _V) -> Any:
    return intrinsic(lambda _, one, other: (result(_V, _V), lambda c, b, s, v: build(b, *v)))


def _any(builder: Any, flags: Any) -> Any:
    return builder.icmp_unsigned(
        "!=", builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(LANES)(0)
    )


_add = _pairwise(lambda b, x, y: b.fadd(x, y))
_min = _pairwise(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
_max = _pairwise(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
_any_within = _pairwise(lambda b, x, y: _any(b, b.fcmp_ordered("<=", x, y)), types.boolean)


@intrinsic
def _term(_: Any, total: Any, test: Any, value: Any, squared: Any, remove: Any) -> Any:
    """`total`, plus or minus one column's share of the distance."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total, test, value, squared, remove = values
        gap = builder.fsub(test, _spread(builder, value))
        size = _call(builder, "fabs", gap)
        squares = _call(
            builder, "fmuladd", builder.select(remove, builder.fneg(gap), gap), gap, total
        )
        sizes = builder.select(remove, builder.fsub(total, size), builder.fadd(total, size))
        return builder.select(squared, squares, sizes)

    return _V(_V, _V, types.float64, types.boolean, types.boolean), build


@intrinsic
def _tagged(_: Any, distance: Any, row: Any, mask: Any) -> Any:
    """`distance` with `row` in its lowest bits, so that sorting carries the row along."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], _INTEGERS)
        kept = builder.and_(bits, _spread(builder, builder.not_(values[2])))
        return builder.bitcast(builder.or_(kept, _spread(builder, values[1])), _DOUBLES)

    return _V(_V, types.int64, types.int64), build


def aligned(n_vectors: int) -> np.ndarray:
    """Room for vectors that never straddle a cache line."""
    room = np.empty((n_vectors + 1) * LANES)
    return room[-room.ctypes.data % (8 * LANES) // 8 :][: n_vectors * LANES]


def scratch(n_subsets: int, depth: int) -> np.ndarray:
    return aligned(3 * _CHUNK + (n_subsets + 1) * depth)


@kernel(inline="always")
def _advance(
    work: Any,
    source: int,
    target: int,
    count: int,
    rows: Any,
    tile: Any,
    train: Any,
    columns: Any,
    squared: bool,
    remove: bool,
) -> None:
    """Moves `count` distances from slot `source` to `target`, adding or removing `columns`."""
    done = 0
    while done + 4 <= len(columns):
        c0, c1, c2, c3 = columns[done], columns[done + 1], columns[done + 2], columns[done + 3]
        q0, q1, q2, q3 = _load(tile, c0), _load(tile, c1), _load(tile, c2), _load(tile, c3)
        for j in range(count):
            row = rows[j]
            total = _term(_load(work, source + j), q0, train[c0, row], squared, remove)
            total = _term(total, q1, train[c1, row], squared, remove)
            total = _term(total, q2, train[c2, row], squared, remove)
            _store(work, target + j, _term(total, q3, train[c3, row], squared, remove))
        source, done = target, done + 4
    for place in range(done, len(columns)):
        column = columns[place]
        test = _load(tile, column)
        for j in range(count):
            total = _term(_load(work, source + j), test, train[column, rows[j]], squared, remove)
            _store(work, target + j, total)
        source = target


@kernel(inline="always")
def _sift(work: Any, best: int, depth: int, keys: int, count: int) -> None:
    """Merges `count` keys into the sorted list at slot `best`, four places of it at a time."""
    for level in range(best, best + depth, 4):
        b0, b1 = _load(work, level), _load(work, level + 1)
        b2, b3 = _load(work, level + 2), _load(work, level + 3)
        for slot in range(keys, keys + count):
            key = _load(work, slot)
            b0, key = _min(b0, key), _max(b0, key)
            b1, key = _min(b1, key), _max(b1, key)
            b2, key = _min(b2, key), _max(b2, key)
            b3, key = _min(b3, key), _max(b3, key)
            _store(work, slot, key)
        _store(work, level, b0)
        _store(work, level + 1, b1)
        _store(work, level + 2, b2)
        _store(work, level + 3, b3)


@kernel(inline="always")
def _first_limit(
    work: Any, source: int, count: int, k: int, depth: int, keys: int, spare: int
) -> Any:
    """A bound on the k-th distance: the k-th least among the minima of interleaved groups."""
    groups = min(count, 2 * depth)
    for group in range(groups):
        least = _load(work, source + group)
        for j in range(group + groups, count, groups):
            least = _min(least, _load(work, source + j))
        _store(work, keys + group, least)
    for level in range(depth):
        _store(work, spare + level, _splat(np.inf))
    _sift(work, spare, depth, keys, groups)
    return _load(work, spare + k - 1)


@kernel
def _is_harmless(rows: Any, sure: int, end: int, k: int, y: Any, votes: Any, room: Any) -> bool:
    """Whether any choice among the tied `rows[sure:end]` gives one answer.

    `end` is -1 if the tie runs past the list. `votes` is empty unless only the winner counts.
    """
    if len(votes) == 0:
        for place in range(sure, end):
            if y[rows[place]] != y[rows[sure]]:
                return False
        return end > 0
    free = k - sure
    for label in range(len(votes)):
        votes[label], room[label] = 0, free if end < 0 else 0
    for place in range(max(sure, end)):
        counts = votes if place < sure else room
        counts[int(y[rows[place]])] += 1
    leader, floor = 0, -1
    for label in range(len(votes)):
        least = votes[label] + (max(0, free - (end - sure - room[label])) if end > 0 else 0)
        if least > floor:
            leader, floor = label, least
    for label in range(len(votes)):
        most = votes[label] + min(free, room[label])
        if label != leader and (most > floor or (most == floor and label < leader)):
            return False
    return True


def _finder(squared: bool) -> Any:
    @kernel
    def find(
        train: Any,
        tiles: Any,
        y: Any,
        base: Any,
        changes: Any,
        bounds: Any,
        removes: Any,
        margins: Any,
        work: Any,
        picked: Any,
        rows: Any,
        near: Any,
        votes: Any,
        room: Any,
        found: Any,
        doubt: Any,
    ) -> None:
        n_subsets, n_test, k = found.shape
        n_train, depth = train.shape[1], len(near)
        shared, own, keys, spare = 0, _CHUNK, 2 * _CHUNK, 3 * _CHUNK
        lists, bits = spare + depth, work.view(np.int64)
        mask = 1
        while mask < n_train:
            mask = 2 * mask + 1
        only_adds = len(base) > 0
        for subset in range(n_subsets):
            only_adds &= not removes[subset]
        for first in range(0, n_test, LANES):
            tile = tiles[first // LANES]
            for slot in range(lists, lists + n_subsets * depth):
                _store(work, slot, _splat(np.inf))
            reach = _splat(np.inf)
            for start in range(0, n_train, _CHUNK):
                count = min(_CHUNK, n_train - start)
                for j in range(count):
                    rows[j] = start + j
                    _store(work, shared + j, _splat(0.0))
                _advance(work, shared, shared, count, rows, tile, train, base, squared, False)
                if only_adds and start:
                    # More columns only push a row away, so one that is out of reach stays so.
                    live = 0
                    for j in range(count):
                        distance = _load(work, shared + j)
                        _store(work, shared + live, distance)
                        rows[live] = start + j
                        live += _any_within(distance, reach)
                    count = live
                    if count == 0:
                        continue
                reach = _splat(0.0)
                for subset in range(n_subsets):
                    columns = changes[bounds[subset] : bounds[subset + 1]]
                    if removes[subset]:
                        _advance(
                            work, shared, own, count, rows, tile, train, columns, squared, True
                        )
                    else:
                        _advance(
                            work, shared, own, count, rows, tile, train, columns, squared, False
                        )
                    source = own if len(columns) else shared
                    best, margin = lists + subset * depth, _splat(2 * margins[subset])
                    limit = _load(work, best + k - 1)
                    if start == 0:
                        limit = _first_limit(work, source, count, k, depth, keys, spare)
                    limit, n_picked = _add(limit, margin), 0
                    for j in range(count):
                        picked[n_picked] = j
                        n_picked += _any_within(_load(work, source + j), limit)
                    for place in range(n_picked):
                        j = picked[place]
                        distance = _max(_load(work, source + j), _splat(1e-300))
                        _store(work, keys + place, _tagged(distance, rows[j], mask))
                    if n_picked:
                        _sift(work, best, depth, keys, n_picked)
                    reach = _max(reach, _add(_load(work, best + k - 1), margin))
            for subset in range(n_subsets):
                for lane in range(min(LANES, n_test - first)):
                    cell = (lists + subset * depth) * LANES + lane
                    for place in range(k):
                        found[subset, first + lane, place] = bits[cell + place * LANES] & mask
                    last, following = work[cell + (k - 1) * LANES], work[cell + k * LANES]
                    if following > last + margins[subset]:
                        continue
                    sure = end = 0
                    for place in range(depth):
                        near[place] = bits[cell + place * LANES] & mask
                        sure += work[cell + place * LANES] < following - margins[subset]
                        end += work[cell + place * LANES] <= last + margins[subset]
                    end = end if end < depth else -1
                    doubt[subset, first + lane] = not _is_harmless(
                        near, sure, end, k, y, votes, room
                    )

    return find


#: By whether distances are squared. Fills `found` (subsets by test rows by k) with training rows,
#: and sets `doubt` where rows within `margins` of the last place could change the answer.
FIND = {squared: _finder(squared) for squared in (False, True)}
