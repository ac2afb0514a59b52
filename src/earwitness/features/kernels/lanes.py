"""A SIMD vector for numba, so that a kernel written for one frame computes four at once.

An array of shape (..., LANES) is a sequence of vectors: ``load(array, i)`` reads the i-th, counted
through all leading axes, and ``store(array, i, vector)`` writes it. Indices are not checked.
Vectors have ``+ - * /`` and ``<`` (which gives 1 or 0), and a scalar operand is broadcast. LLVM
maps them to whatever the processor has.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

LANES = 4

_CACHE_LINE = 64

# glibc gives freed memory back to the system after every clip, and faults it in again for the
# next, until it has once seen a block this large freed. The block is never touched.
np.empty(1 << 24, np.uint8)


def empty_lanes(*shape: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An array of shape (*shape, LANES) in which no vector straddles two cache lines."""
    size = math.prod(shape) * LANES * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    offset = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % _CACHE_LINE
    return np.ndarray((*shape, LANES), dtype, memory.data, offset)


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"{dtype}x{LANES}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, index = signature.args[:2]
    data = context.make_array(array)(context, builder, arguments[0]).data
    pointer = builder.bitcast(data, context.get_value_type(_Vector(array.dtype)).as_pointer())
    return builder.gep(pointer, [context.cast(builder, arguments[1], index, types.intp)])


def _convert(context: Any, builder: Any, value: Any, source: Any, target: _Vector) -> Any:
    wanted = context.get_value_type(target)
    if not isinstance(source, _Vector):
        scalar, vector = context.cast(builder, value, source, target.dtype), wanted(ir.Undefined)
        for lane in range(LANES):
            vector = builder.insert_element(vector, scalar, cgutils.int32_t(lane))
        return vector
    narrows = source.dtype.bitwidth > target.dtype.bitwidth
    return (builder.fptrunc if narrows else builder.fpext)(value, wanted)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_Vector(array.dtype)(array, index), emit) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _convert(context, builder, arguments[2], value, _Vector(array.dtype))
        builder.store(vector, _address(context, builder, signature, arguments), align=4)

    return (types.void(array, index, value), emit) if array.layout == "C" else None


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _convert(context, builder, arguments[0], scalar, signature.return_type)

    return _Vector(scalar)(scalar), emit


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        best, *rest = (
            builder.extract_element(*arguments, cgutils.int32_t(n)) for n in range(LANES)
        )
        for value in rest:
            best = _larger(builder, best, value)
        return best

    return vector.dtype(vector), emit


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _unary(name: str) -> Any:
    @intrinsic
    def apply(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kind = ir.FunctionType(arguments[0].type, [arguments[0].type])
            symbol = f"llvm.{name}.v{LANES}f{vector.dtype.bitwidth}"
            function = cgutils.get_or_insert_function(builder.module, kind, symbol)
            return builder.call(function, arguments)

        return vector(vector), emit

    return apply


def _binary(instruction: Callable[[Any, Any, Any], Any], *operators: Any) -> None:
    """Define ``operators`` on two vectors of one precision, or on a vector and a scalar."""

    def infer(_: Any) -> Any:
        return lambda left, right: next((t for t in (left, right) if isinstance(t, _Vector)), None)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = (
            _convert(context, builder, value, source, signature.return_type)
            for value, source in zip(arguments, signature.args, strict=True)
        )
        return instruction(builder, *operands)

    for function in operators:
        type_callable(function)(infer)
        for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
            lower_builtin(function, *kinds)(emit)


def maximum(left: Any, right: Any) -> Any:
    """The larger in each lane."""
    return np.maximum(left, right)


_FUSED = ("contract",)
_binary(lambda code, a, b: code.fadd(a, b, flags=_FUSED), operator.add, operator.iadd)
_binary(lambda code, a, b: code.fsub(a, b, flags=_FUSED), operator.sub)
_binary(lambda code, a, b: code.fmul(a, b, flags=_FUSED), operator.mul, operator.imul)
_binary(lambda code, a, b: code.fdiv(a, b), operator.truediv)
_binary(lambda code, a, b: code.uitofp(code.fcmp_ordered("<", a, b), a.type), operator.lt)
_binary(_larger, maximum)
sqrt, log, exp = _unary("sqrt"), _unary("log"), _unary("exp")
