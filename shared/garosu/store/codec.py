"""Events as msgpack: `[format version, kind, body]`. The fields are those of the dataclasses."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, get_args

import msgspec
import numpy as np

from garosu.errors import DatabaseError, InputError
from garosu.features.descriptor import PAPER
from garosu.features.paper.compact import CompactDescriptor
from garosu.store.events import BuildingPut, BuildingRemoved, CaptureInfo, CapturePut, CaptureRemoved, Event

FORMAT_VERSION = 1

_Value = TypeVar("_Value")
_KINDS: dict[str, type[Event]] = {
    "capture_put": CapturePut,
    "capture_removed": CaptureRemoved,
    "building_put": BuildingPut,
    "building_removed": BuildingRemoved,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}
_COMPACT = "compact_capture_put"


@dataclass(frozen=True, slots=True)
class _CompactPut:
    """A `CapturePut` of the paper's profile."""

    id: str
    revision: int
    site_revision: int
    fingerprint: str
    info: CaptureInfo
    descriptors: list[CompactDescriptor]


def encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_from_numpy)


def decode(content: bytes | msgspec.Raw, kind: type[_Value]) -> _Value:
    with _reporting():
        return msgspec.msgpack.decode(content, type=kind, dec_hook=to_array)


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except (ValueError, InputError, RecursionError) as error:
        raise DatabaseError(f"stored data is damaged: {error}") from error


def encode_event(event: Event) -> bytes:
    if isinstance(event, CapturePut) and {descriptor.layout for descriptor in event.descriptors} == {PAPER}:
        head = event.id, event.revision, event.site_revision, event.fingerprint, event.info
        return encode(
            (FORMAT_VERSION, _COMPACT, _CompactPut(*head, [*map(CompactDescriptor.of, event.descriptors)]))
        )
    return encode((FORMAT_VERSION, _NAMES[type(event)], event))


def decode_event(content: bytes) -> Event:
    version, name, body = decode(content, tuple[int, str, msgspec.Raw])
    check_format(version)
    if name == _COMPACT:
        put = decode(body, _CompactPut)
        with _reporting():
            descriptors = tuple(descriptor.expanded() for descriptor in put.descriptors)
            return CapturePut(put.id, put.revision, put.site_revision, put.fingerprint, put.info, descriptors)
    if name not in _KINDS:
        raise DatabaseError(f"stored data is damaged: there is no event called {name!r}")
    return decode(body, _KINDS[name])


def check_format(version: int) -> None:
    if version != FORMAT_VERSION:
        raise DatabaseError(
            f"the data is in format {version}, and this Garosu reads format {FORMAT_VERSION}; upgrade it"
        )


def _from_numpy(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(type(value))


def to_array(annotation: Any, stored: Any) -> np.ndarray:
    dtype = np.dtype(get_args(get_args(annotation)[-1])[0])
    stored_dtype, shape, content = stored
    if stored_dtype != dtype.str:
        raise ValueError(f"an array holds {stored_dtype} where {dtype.str} is expected")
    return np.frombuffer(content, dtype).reshape(shape)
