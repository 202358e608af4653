"""Eight float32 values that kernels treat as one number.

LLVM turns arithmetic on them into the processor's vector instructions, whatever those are. The
automatic vectoriser cannot do this for our loops: they are short, and keep sixteen running sums.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
Lanes: TypeAlias = Any  # exists only inside compiled code

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("poolqa.Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, WIDTH), order))


def _as_lanes(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _LANES:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    vector = builder.insert_element(_VECTOR(ir.Undefined), scalar, _INT(0))
    return _shuffle(builder, vector, vector, [0] * WIDTH)


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def typer(context: Any) -> Any:
        return lambda left, right: _LANES if _LANES in (left, right) else None

    @lower_builtin(operation, _LanesType, _LanesType)
    @lower_builtin(operation, _LanesType, types.Number)
    @lower_builtin(operation, types.Number, _LanesType)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = (_as_lanes(context, builder, *a) for a in zip(args, signature.args, strict=True))
        return getattr(builder, instruction)(*operands, flags=("contract",))


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, args: Any, stride: Any = None) -> Any:
    """Where element args[1] of array args[0] lies, counting through all its dimensions."""
    kind, start = signature.args[0], args[1]
    if kind.dtype != types.float32 or kind.layout != "C":
        raise TypeError(f"lanes need a contiguous float32 array, not {kind}")
    array = context.make_array(kind)(context, builder, args[0])
    if context.enable_boundscheck:  # as the tests ask with NUMBA_BOUNDSCHECK
        reach = builder.mul(stride or start.type(1), start.type(WIDTH - 1))
        for index in (start, builder.add(start, reach)):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.gep(array.data, [start])


def _builtin(definition: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(definition)
    return compiled


@_builtin
def splat(_: Any, value: Any) -> Any:
    """The same number in every lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_lanes(context, builder, args[0], signature.args[0])

    return _LANES(value), lower


@_builtin
def load(_: Any, array: Any, start: Any) -> Any:
    """array.flat[start : start + 8]"""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return _LANES(array, types.intp), lower


@_builtin
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """array.flat[start : start + 8] = value"""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return types.void(array, types.intp, _LANES), lower


def _strided(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    first, stride = _address(context, builder, signature, args, args[2]), args[2]
    return [builder.gep(first, [builder.mul(stride, stride.type(lane))]) for lane in range(WIDTH)]


@_builtin
def gather(_: Any, array: Any, start: Any, stride: Any) -> Any:
    """array.flat[start::stride][:8]"""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _VECTOR(ir.Undefined)
        for lane, address in enumerate(_strided(context, builder, signature, args)):
            vector = builder.insert_element(vector, builder.load(address), _INT(lane))
        return vector

    return _LANES(array, types.intp, types.intp), lower


@_builtin
def scatter(_: Any, array: Any, start: Any, stride: Any, value: Any) -> Any:
    """array.flat[start::stride][:8] = value"""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for lane, address in enumerate(_strided(context, builder, signature, args)):
            builder.store(builder.extract_element(args[3], _INT(lane)), address)

    return types.void(array, types.intp, types.intp, _LANES), lower


@_builtin
def total(_: Any, value: Any) -> Any:
    """The sum over the lanes."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        for distance in (4, 2, 1):
            swapped = _shuffle(builder, vector, vector, [i ^ distance for i in range(WIDTH)])
            vector = builder.fadd(vector, swapped)
        return builder.extract_element(vector, _INT(0))

    return types.float32(_LANES), lower


@_builtin
def totals(_: Any, values: Any) -> Any:
    """The sums of eight values, one in each lane: far cheaper than eight calls of total()."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = cgutils.unpack_tuple(builder, args[0])
        within_halves = ([0, 2, 8, 10, 4, 6, 12, 14], [1, 3, 9, 11, 5, 7, 13, 15])
        across_halves = ([0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15])
        for orders in (within_halves, within_halves, across_halves):
            vectors = [
                builder.fadd(*(_shuffle(builder, first, second, order) for order in orders))
                for first, second in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors[0]

    return _LANES(types.UniTuple(_LANES, WIDTH)), lower


@_builtin
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """In each lane: `then if left < right else otherwise`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, c, d = (
            _as_lanes(context, builder, *a) for a in zip(args, signature.args, strict=True)
        )
        return builder.select(builder.fcmp_ordered("<", a, b), c, d)

    return _LANES(left, right, then, otherwise), lower


def _unary(name: str) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        prototype = ir.FunctionType(_VECTOR, [_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.v8f32")
        return builder.call(function, args)

    return _builtin(lambda _, value: (_LANES(_LANES), lower))


sqrt, floor, absolute = map(_unary, ("sqrt", "floor", "fabs"))
