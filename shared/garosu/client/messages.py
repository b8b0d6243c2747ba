"""Dataclasses to protobuf messages and back, field by field under the same names."""

from collections.abc import Callable
from dataclasses import is_dataclass
from datetime import UTC, datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from msgspec import Struct

from garosu.store.codec import to_array

_Convert = Callable[[Any], Any]


def to_message(value: Any, kind: Any, message_type: type[Message]) -> Message:
    """A `kind` that has no fields of its own, such as a list, is the message's only one."""
    schema: Any = message_type.DESCRIPTOR
    if _has_fields(kind):
        return message_type(**_writer(schema)(value))
    return message_type(**{field.name: _field_writer(field)(value) for field in schema.fields})


def from_message(message: Message, kind: Any) -> Any:
    schema: Any = message.DESCRIPTOR
    if _has_fields(kind):
        return _reader(kind, schema)(message)
    for field in schema.fields:
        return _field_reader(kind, field)(getattr(message, field.name))
    return None


def _has_fields(kind: Any) -> bool:
    is_class = isinstance(kind, type)
    return is_class and (is_dataclass(kind) or issubclass(kind, Struct) or hasattr(kind, "_fields"))


def _same(value: Any) -> Any:
    return value


def _is_map(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


@cache
def _writer(schema: Descriptor) -> _Convert:
    if schema.name == "Array":
        return lambda array: {"dtype": array.dtype.str, "shape": array.shape, "data": array.tobytes()}
    if schema.name == "Timestamp":
        return _same
    writers = [(field.name, _field_writer(field)) for field in schema.fields]
    return lambda value: {
        name: write(item) for name, write in writers if (item := getattr(value, name)) is not None
    }


@cache
def _field_writer(field: FieldDescriptor) -> _Convert:
    if field.message_type is None or _is_map(field):
        return _same
    write = _writer(field.message_type)
    return (lambda items: list(map(write, items))) if field.is_repeated else write


@cache
def _reader(kind: Any, schema: Descriptor) -> _Convert:
    if schema.name == "Array":
        # The copy is aligned and writable, as the kernels were compiled for.
        return lambda array: np.array(to_array(kind, (array.dtype, tuple(array.shape), array.data)))
    if schema.name == "Timestamp":
        return lambda time: time.ToDatetime(UTC)
    hints = get_type_hints(kind)
    readers = [(f.name, f.has_presence, _field_reader(hints[f.name], f)) for f in schema.fields]
    # Any other field that is left out takes its default, or is reported as missing.
    nothing = {name: None for name, _, _ in readers if _may_be_none(hints[name])}

    def read(message: Message) -> Any:
        values = {
            name: read_field(getattr(message, name))
            for name, is_optional, read_field in readers
            if not is_optional or message.HasField(name)
        }
        return kind(**nothing | values)

    return read


def _may_be_none(kind: Any) -> bool:
    return get_origin(kind) in (Union, UnionType) and NoneType in get_args(kind)


@cache
def _field_reader(kind: Any, field: FieldDescriptor) -> _Convert:
    if _may_be_none(kind):
        read = _field_reader(datetime if datetime in get_args(kind) else get_args(kind)[0], field)
        return (lambda items: read(items) or None) if field.is_repeated else read
    if _is_map(field):
        return lambda items: dict(sorted(items.items()))
    if not field.is_repeated:
        return _reader(kind, field.message_type) if field.message_type else _same
    collect = get_origin(kind)
    if field.message_type is None:
        return collect
    read_item = _reader(get_args(kind)[0], field.message_type)
    return lambda items: collect(map(read_item, items))
