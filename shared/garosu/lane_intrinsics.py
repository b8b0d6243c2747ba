"""The code that Numba generates for `lanes`."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model

from garosu.lanes import LANES, WIDE_LANES

_VECTOR = ir.VectorType(ir.IntType(8), LANES)
_WIDE = ir.VectorType(ir.IntType(16), WIDE_LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))  # type: ignore[no-untyped-call]


def _call(builder: Any, name: str, *vectors: Any, result: Any = _VECTOR) -> Any:
    signature = ir.FunctionType(result, [_VECTOR] * len(vectors))
    function = get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}i8")  # type: ignore[no-untyped-call]
    return builder.call(function, vectors)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


def _load(_: Any, array: Any, start: Any) -> Any:
    return _lanes(array, types.intp), lambda *call: call[1].load(_address(*call), align=1)


def _store(_: Any, array: Any, start: Any, value: Any) -> Any:
    def generate(*call: Any) -> None:
        call[1].store(call[3][2], _address(*call), align=1)

    return types.void(array, types.intp, _lanes), generate


def _splat_of(item: Any, vector: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        first = builder.insert_element(vector(ir.Undefined), arguments[0], ir.IntType(32)(0))
        all_first = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))
        return builder.bitcast(all_first, _VECTOR)

    def typed(_: Any, value: Any) -> Any:
        return _lanes(item), generate

    return intrinsic(typed)


def _wide_sum(builder: Any, *vectors: Any) -> Any:
    return builder.bitcast(builder.add(*(builder.bitcast(v, _WIDE) for v in vectors)), _VECTOR)


def _wide_times(builder: Any, *vectors: Any) -> Any:
    doubled = ir.VectorType(ir.IntType(32), WIDE_LANES)
    product = builder.mul(*(builder.zext(builder.bitcast(v, _WIDE), doubled) for v in vectors))
    return builder.bitcast(builder.trunc(builder.lshr(product, doubled([16] * WIDE_LANES)), _WIDE), _VECTOR)


def _lowest(_: Any, value: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return _call(builder, "vector.reduce.umin", *arguments, result=ir.IntType(8))

    return types.uint8(_lanes), generate


def _below(builder: Any, values: Any, limits: Any) -> Any:
    return builder.bitcast(builder.icmp_unsigned("<", values, limits), ir.IntType(LANES))


def _count_below(builder: Any, values: Any, limits: Any) -> Any:
    return builder.zext(builder.ctpop(_below(builder, values, limits)), ir.IntType(64))


def _first_below(builder: Any, values: Any, limits: Any) -> Any:
    return builder.zext(builder.cttz(_below(builder, values, limits), ir.IntType(1)(0)), ir.IntType(64))


def _where_equal(_: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_unsigned("==", *arguments[:2]), *arguments[2:])

    return _lanes(_lanes, _lanes, _lanes, _lanes), generate


def _of_two(generate: Callable[[Any, Any, Any], Any], result: Any = _lanes) -> Any:
    def typed(_: Any, first: Any, second: Any) -> Any:
        return result(_lanes, _lanes), lambda _, builder, __, arguments: generate(builder, *arguments)

    return intrinsic(typed)


load = intrinsic(_load)
store = intrinsic(_store)
splat = _splat_of(types.uint8, _VECTOR)
lowest = intrinsic(_lowest)
count_below = _of_two(_count_below, types.int64)
first_below = _of_two(_first_below, types.int64)
where_equal = intrinsic(_where_equal)
saturated_sum = _of_two(lambda builder, a, b: _call(builder, "uadd.sat", a, b))
lower = _of_two(lambda builder, a, b: _call(builder, "umin", a, b))
higher = _of_two(lambda builder, a, b: _call(builder, "umax", a, b))
wide_splat = _splat_of(types.uint16, _WIDE)
wide_sum = _of_two(_wide_sum)
wide_times = _of_two(_wide_times)
