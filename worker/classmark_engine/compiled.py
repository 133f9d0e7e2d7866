"""Numba's decorator as the engine uses it, and the SIMD and prefetch instructions that Numba lacks.

`Lanes` is a register of 16 floats. Numba's own vectoriser keeps a row's running sums in memory and checks for
overlap at every row, which costs more than the arithmetic.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

LANES = 16
LOOKAHEAD = np.uint64(256)  # terms; enough to cover a read from main memory on a busy machine

_Function = TypeVar("_Function", bound=Callable[..., Any])
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def compiled(function: _Function) -> _Function:
    """Compile a function with Numba, cache it on disk, and let it run without the GIL."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, _VECTOR)  # type: ignore[no-untyped-call]


register_model(_Lanes)(_LanesModel)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, width: int) -> Any:
    """Emit a pointer to `width` items of the first argument, an array, from the index in the second."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, array.nitems)
        cgutils.do_boundscheck(context, builder, builder.add(index, index.type(width - 1)), array.nitems)
    items = ir.VectorType(context.get_data_type(signature.args[0].dtype), width)
    return builder.bitcast(builder.gep(array.data, [index]), items.as_pointer())


@_instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring `array.flat[index]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments, 1), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, into_all_levels, as_data = _INT(0), _INT(3), _INT(1)
        builder.call(function, [address, for_reading, into_all_levels, as_data])

    return types.void(array, index), emit


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """Load the 16 items from `array.flat[index]` as floats. The array holds float32 or signed integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = builder.load(_address(context, builder, signature, arguments, LANES), align=1)
        return items if array.dtype == types.float32 else builder.sitofp(items, _VECTOR)

    return _Lanes()(array, index), emit


@_instruction
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Store 16 floats from `array.flat[index]` onwards."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, LANES), align=1)

    return types.void(array, index, lanes), emit


@_instruction
def add_scaled(_: Any, total: Any, lanes: Any, scale: Any) -> Any:
    """Return `total + lanes * scale`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[2], _INT(0))
        scales = builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))
        return builder.fadd(arguments[0], builder.fmul(arguments[1], scales))

    return _Lanes()(total, lanes, types.float32), emit
