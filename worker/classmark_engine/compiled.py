"""Numba's decorator as the engine uses it, and the SIMD and prefetch instructions that Numba lacks.

`Lanes` is a register of up to 16 floats. Numba's own vectoriser keeps a row's running sums in memory and
checks for overlap at every row, which costs more than the arithmetic.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_jitable, register_model

LANES = 16
# How many terms ahead to prefetch: enough to cover a read from main memory on a busy machine.
LOOKAHEAD = np.uint64(256)

_Function = TypeVar("_Function", bound=Callable[..., Any])
_INT = ir.IntType(32)


def compiled(function: _Function) -> _Function:
    """Compile a function with Numba, cache it on disk, and let it run without the GIL."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def compiled_with_folder(function: _Function) -> _Function:
    """Compile a function that uses subroutines or constants of other modules in its folder.

    Numba renews a cache only when the function's own file changes, so a hash of all the folder's modules is
    added to the function's name.
    """
    modules = sorted(Path(function.__code__.co_filename).parent.glob("*.py"))
    function.__qualname__ += "_" + hashlib.sha256(b"".join(map(Path.read_bytes, modules))).hexdigest()[:8]
    return compiled(function)


def subroutine(function: _Function) -> _Function:
    """Let compiled code inline a function that makes no arrays, and so needs no reference counts."""
    return register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function)


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


class _Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes{width}")


class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.FloatType(), lanes.width))  # type: ignore[no-untyped-call]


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


def _copies(builder: Any, value: Any, width: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(ir.FloatType(), width)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, width)(None))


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


def _loader(array: Any, width: int) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = builder.load(_address(context, builder, signature, arguments, width), align=1)
        floats = ir.VectorType(ir.FloatType(), width)
        return items if array.dtype == types.float32 else builder.sitofp(items, floats)

    return emit


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """Load the 16 items from `array.flat[index]` as floats. The array holds float32 or signed integers."""
    return _Lanes(LANES)(array, index), _loader(array, LANES)


@_instruction
def load_like(_: Any, array: Any, index: Any, model: Any) -> Any:
    """Load `len(model)` items from `array.flat[index]` as floats.

    `model` is any tuple. It only gives the width, since Numba knows a tuple's length at compile time.
    """
    return _Lanes(len(model))(array, index, model), _loader(array, len(model))


@_instruction
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Store the lanes from `array.flat[index]` onwards."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, lanes.width), align=1)

    return types.void(array, index, lanes), emit


@_instruction
def add_scaled(_: Any, total: Any, lanes: Any, scale: Any) -> Any:
    """Return `total + lanes * scale`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scales = _copies(builder, arguments[2], total.width)
        return builder.fadd(arguments[0], builder.fmul(arguments[1], scales))

    return total(total, lanes, types.float32), emit


@_instruction
def broadcast(_: Any, value: Any) -> Any:
    """Return 16 copies of a float."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _copies(builder, arguments[0])

    return _Lanes(LANES)(types.float32), emit


@_instruction
def where_greater(_: Any, lanes: Any, threshold: Any, greater: Any, others: Any) -> Any:
    """Return `np.where(lanes > threshold, greater, others)`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_greater = builder.fcmp_ordered(">", arguments[0], _copies(builder, arguments[1]))
        return builder.select(is_greater, arguments[2], arguments[3])

    return _Lanes(LANES)(lanes, types.float32, greater, others), emit


@_instruction
def absolute(_: Any, lanes: Any) -> Any:
    """Return `np.abs(lanes)`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(arguments[0].type, [arguments[0].type])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fabs.v{lanes.width}f32")
        return builder.call(function, arguments)

    return lanes(lanes), emit


@_instruction
def any_greater(_: Any, lanes: Any, threshold: Any) -> Any:
    """Return `(lanes > threshold).any()`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_greater = builder.fcmp_ordered(">", arguments[0], _copies(builder, arguments[1]))
        bits = ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(is_greater, bits), bits(0))

    return types.boolean(_Lanes(LANES), types.float32), emit


@_instruction
def trailing_zeros(_: Any, bits: Any) -> Any:
    """Return the place of an integer's lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return bits(bits), emit
