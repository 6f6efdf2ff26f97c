"""Vectors for numba kernels, which LLVM maps onto the SIMD registers of whatever CPU it targets.

A `Vector` is a few rows of lanes, held in registers. Operators work lane by lane, and scalars and
single rows broadcast as they do in NumPy. Loads and stores check no bounds and wrap no indices.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

_features = config.CPU_FEATURES  # type: ignore[attr-defined]
#: Whether there are 32 registers of 512 bits to fill. It sets tile sizes, never a result.
WIDE = "+avx512bw" in (
    binding.get_host_cpu_features().flatten() if _features is None else _features
)
#: How many rows a tile has.
ROWS = 4

_I32 = ir.IntType(32)
# Kernels call these without the first parameter, `typing`, which type checkers cannot know.
intrinsic: Any = extending.intrinsic
_literal_intrinsic = intrinsic(prefer_literal=True)


class Vector(types.Type):
    def __init__(self, dtype: Any, rows: int, lanes: int) -> None:
        self.dtype, self.rows, self.lanes = dtype, rows, lanes
        super().__init__(f"Vector({dtype}, {rows}, {lanes})")

    @property
    def row(self) -> ir.VectorType:
        if isinstance(self.dtype, types.Float):
            lane = ir.DoubleType() if self.dtype.bitwidth == 64 else ir.FloatType()
        else:
            lane = ir.IntType(getattr(self.dtype, "bitwidth", 1))
        return ir.VectorType(lane, self.lanes)


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.ArrayType(vector.row, vector.rows))


def _repeated(builder: Any, scalar: Any, vector: Vector) -> Any:
    first = builder.insert_element(vector.row(ir.Undefined), scalar, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, vector.lanes)(None))


def _call(builder: Any, name: str, *values: Any) -> Any:
    row = values[0].type
    signature = ir.FunctionType(row, [row] * len(values))
    name = f"llvm.{name}.v{row.count}{row.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _joined(*kinds: Any) -> Vector | None:
    """The type that operands broadcast to. The last vector gives the lanes' type."""
    vectors = [kind for kind in kinds if isinstance(kind, Vector)]
    if not vectors:
        return None
    return Vector(vectors[-1].dtype, max(vector.rows for vector in vectors), vectors[-1].lanes)


def _by_row(emit: Callable[..., Any], operands: int | None = None) -> Callable[..., Any]:
    """Code that applies `emit(builder, dtype, *rows)` to each row of the first `operands`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds = signature.args[:operands]
        joined: Any = _joined(*kinds)

        def row_of(value: Any, kind: Any, row: int) -> Any:
            if isinstance(kind, Vector):
                return builder.extract_value(value, row % kind.rows)
            return _repeated(builder, context.cast(builder, value, kind, joined.dtype), joined)

        rows = [
            emit(builder, joined.dtype, *map(row_of, values, kinds, [row] * len(kinds)))
            for row in range(joined.rows)
        ]
        return cgutils.pack_array(builder, rows)

    return generate


def _overload(function: Any, emit: Callable[..., Any], gives: Any = None) -> None:
    @type_callable(function)
    def typing(context: Any) -> Any:
        def result(a: Any, b: Any) -> Vector | None:
            joined = _joined(a, b)
            return joined and Vector(gives or joined.dtype, joined.rows, joined.lanes)

        return result

    for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *pair)(_by_row(emit))


def _arithmetic(whole: str, real: str = "") -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if isinstance(dtype, types.Float):
            # A multiply and an add may fuse; nothing may be reordered.
            return getattr(builder, real)(a, b, flags=("contract",))
        return getattr(builder, whole)(a, b)

    return emit


def _comparison(sign: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        real = isinstance(dtype, types.Float)
        return (builder.fcmp_ordered if real else builder.icmp_unsigned)(sign, a, b)

    return emit


for _name, _instructions in {
    "add": ("add", "fadd"),
    "sub": ("sub", "fsub"),
    "mul": ("mul", "fmul"),
    "truediv": ("udiv", "fdiv"),
    "and": ("and_",),
    "or": ("or_",),
    "xor": ("xor",),
    "rshift": ("lshr",),
}.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _overload(getattr(operator, _form), _arithmetic(*_instructions))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "eq": "=="}.items():
    _overload(getattr(operator, _name), _comparison(_sign), types.boolean)


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    """Integer lanes are read as signed."""

    def emit(builder: Any, dtype: Any, row: Any) -> Any:
        if isinstance(dtype, types.Float):
            return _call(builder, "fabs", row)
        return builder.select(builder.icmp_signed("<", row, row.type(None)), builder.neg(row), row)

    return a(a), _by_row(emit)


@intrinsic
def popcount(typing: Any, a: Any) -> Any:
    return a(a), _by_row(lambda builder, _, row: _call(builder, "ctpop", row))


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    """Where `a` is NaN it gives `b`."""
    joined: Any = _joined(a, b)
    less = _comparison("<")
    return joined(a, b), _by_row(
        lambda builder, kind, x, y: builder.select(less(builder, kind, x, y), x, y)
    )


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    joined: Any = _joined(mask, a, b)
    return joined(mask, a, b), _by_row(lambda builder, _, *rows: builder.select(*rows))


@intrinsic
def cast(typing: Any, a: Any, to: Any) -> Any:
    """Converts each lane. `to` is a NumPy scalar type, or an array that has the type."""
    result = Vector(to.dtype, a.rows, a.lanes)

    def emit(builder: Any, dtype: Any, row: Any) -> Any:
        wider = to.dtype.bitwidth > dtype.bitwidth
        if isinstance(to.dtype, types.Integer):
            name = "fptosi" if isinstance(dtype, types.Float) else "zext" if wider else "trunc"
        elif dtype in types.integer_domain:
            name = "sitofp" if dtype in types.signed_domain else "uitofp"
        else:
            name = "fpext" if wider else "fptrunc"
        return getattr(builder, name)(row, result.row)

    return result(a, to), _by_row(emit, 1)


@intrinsic
def view(typing: Any, a: Any, to: Any) -> Any:
    """The same bits as lanes of another type."""
    result = Vector(to.dtype, a.rows, a.lanes * a.dtype.bitwidth // to.dtype.bitwidth)
    return result(a, to), _by_row(lambda builder, _, row: builder.bitcast(row, result.row), 1)


@intrinsic
def as_bits(typing: Any, mask: Any) -> Any:
    """A row of comparisons as one number, the first lane lowest."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.extract_value(values[0], 0), ir.IntType(mask.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(mask), generate


@intrinsic
def as_mask(typing: Any, word: Any) -> Any:
    """The reverse of `as_bits`, for a 64-bit number."""
    mask = Vector(types.boolean, 1, 64)
    return mask(word), lambda _, builder, __, a: cgutils.pack_array(
        builder, [builder.bitcast(a[0], mask.row)]
    )


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a 64-bit number; 64 if there is none."""
    return types.int64(word), lambda _, builder, __, a: builder.cttz(a[0], cgutils.false_bit)


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, a: builder.ctpop(a[0])


def _count(lanes: Any) -> int:
    """Lanes are given by a constant, or by the length of a tuple, which is part of its type."""
    return len(lanes) if isinstance(lanes, types.BaseTuple) else lanes.literal_value


@_literal_intrinsic
def zeros(typing: Any, dtype: Any, rows: Any, lanes: Any) -> Any:
    result = Vector(dtype.dtype, rows.literal_value, _count(lanes))
    return result(dtype, rows, lanes), lambda context, *_: context.get_constant_null(result)


def _pointers(context: Any, builder: Any, signature: Any, values: Any, rows: int) -> list[Any]:
    """Where `rows` rows start, given arguments that begin with an array, an index and a stride."""
    kind, index_kind = signature.args[:2]
    index = [
        context.cast(builder, value, part, types.intp)
        for value, part in zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True)
    ]
    array = context.make_array(kind)(context, builder, values[0])
    pointers = [cgutils.get_item_pointer(context, builder, kind, array, index)]
    while len(pointers) < rows:
        pointers.append(builder.gep(pointers[-1], [values[2]]))
    return pointers


def _load_row(builder: Any, pointer: Any, vector: Vector) -> Any:
    return builder.load(builder.bitcast(pointer, vector.row.as_pointer()), align=1)


def _loading(result: Vector, repeat: bool = False) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = [
            _repeated(builder, builder.load(pointer), result)
            if repeat
            else _load_row(builder, pointer, result)
            for pointer in _pointers(context, builder, signature, values, result.rows)
        ]
        return cgutils.pack_array(builder, rows)

    return generate


def _storing(context: Any, builder: Any, signature: Any, values: Any) -> None:
    vector = signature.args[-1]
    for row, pointer in enumerate(_pointers(context, builder, signature, values, vector.rows)):
        place = builder.bitcast(pointer, vector.row.as_pointer())
        builder.store(builder.extract_value(values[-1], row), place, align=1)


@_literal_intrinsic
def load(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """One row: the `lanes` values from `array[index]` on."""
    result = Vector(array.dtype, 1, _count(lanes))
    return result(array, index, lanes), _loading(result)


@_literal_intrinsic
def load_tile(typing: Any, array: Any, index: Any, stride: Any, lanes: Any) -> Any:
    """`ROWS` rows that start `stride` values apart."""
    result = Vector(array.dtype, ROWS, _count(lanes))
    return result(array, index, stride, lanes), _loading(result)


@_literal_intrinsic
def load_column(typing: Any, array: Any, index: Any, stride: Any, lanes: Any) -> Any:
    """`ROWS` values that lie `stride` apart, each repeated across a row."""
    result = Vector(array.dtype, ROWS, _count(lanes))
    return result(array, index, stride, lanes), _loading(result, repeat=True)


@intrinsic
def load_rows(typing: Any, array: Any, index: Any, offsets: Any) -> Any:
    """A square whose rows start at `offsets` from `array[index]`."""
    result = Vector(array.dtype, offsets.lanes, offsets.lanes)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, lanes = (
            _pointers(context, builder, signature, values, 1)[0],
            builder.extract_value(values[2], 0),
        )
        places = (
            builder.gep(start, [builder.extract_element(lanes, _I32(row))])
            for row in range(result.rows)
        )
        return cgutils.pack_array(builder, [_load_row(builder, place, result) for place in places])

    return result(array, index, offsets), generate


@intrinsic
def transposed(typing: Any, square: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows, size = cgutils.unpack_tuple(builder, values[0], square.rows), square.rows
        # Interleaving the upper rows with the lower ones, once for each halving, transposes.
        picks = [
            [start + lane // 2 + lane % 2 * size for lane in range(size)]
            for start in (0, size // 2)
        ]
        for _ in range(size.bit_length() - 1):
            rows = [
                builder.shuffle_vector(
                    rows[row], rows[row + size // 2], ir.VectorType(_I32, size)(pick)
                )
                for row in range(size // 2)
                for pick in picks
            ]
        return cgutils.pack_array(builder, rows)

    return square(square), generate


@_literal_intrinsic
def prefetch(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Asks for what `load` would read. The address need not be valid."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = builder.bitcast(
            _pointers(context, builder, signature, values, 1)[0], cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [start.type, _I32, _I32, _I32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [start.type], kind)
        for line in range(0, _count(lanes) * array.dtype.bitwidth // 8, 64):
            builder.call(function, [builder.gep(start, [_I32(line)]), _I32(0), _I32(2), _I32(1)])

    return types.none(array, index, lanes), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, row: Any) -> Any:
    return (types.none(array, index, row), _storing) if row.dtype == array.dtype else None


@intrinsic
def store_tile(typing: Any, array: Any, index: Any, stride: Any, tile: Any) -> Any:
    return (types.none(array, index, stride, tile), _storing) if tile.dtype == array.dtype else None
