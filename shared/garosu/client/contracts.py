"""The contracts in `proto/`, as `make proto` compiled them, joined to the requests of the same names."""

from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any, get_args

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message

from garosu.captures.upload import Upload
from garosu.client.messages import from_message, to_message
from garosu.errors import InputError
from garosu.store.jobs import Job

MAX_MESSAGE_BYTES = 256_000_000

POOL = descriptor_pool.Default()
_FILES = descriptor_pb2.FileDescriptorSet.FromString(
    (resources.files(__package__) / "contracts.binpb").read_bytes()
)


def _load() -> dict[str, MethodDescriptor]:
    from google.protobuf import timestamp_pb2  # noqa: F401 (the contracts import it)

    files = [POOL.AddSerializedFile(file.SerializeToString()) for file in _FILES.file]
    return {m.name: m for file in files for s in file.services_by_name.values() for m in s.methods}


METHODS = _load()


@dataclass(frozen=True, slots=True)
class Coding:
    kind: Any
    message_type: type[Message]

    def encode(self, value: Any) -> bytes:
        try:
            message = to_message(value, self.kind, self.message_type)
        except UnicodeEncodeError as error:
            raise InputError(error.object, "is not valid Unicode") from error
        except (TypeError, ValueError) as error:
            raise InputError(self._name, f"cannot be sent: {error}") from error
        content = message.SerializeToString()
        if len(content) > MAX_MESSAGE_BYTES:
            raise InputError(self._name, f"has {len(content):,} bytes; the limit is {MAX_MESSAGE_BYTES:,}")
        return content

    def decode(self, content: bytes) -> Any:
        try:
            return from_message(self.message_type.FromString(content), self.kind)
        except (DecodeError, TypeError, ValueError, OverflowError) as error:
            raise InputError(self._name, f"is malformed: {error}") from error

    @property
    def _name(self) -> str:
        return self.message_type.DESCRIPTOR.name


@dataclass(frozen=True, slots=True)
class Rpc:
    name: str
    service: str
    request: Coding
    response: Coding

    @property
    def path(self) -> str:
        return f"/{self.service}/{self.name}"


@cache
def _rpc(name: str, request: Any, response: Any) -> Rpc:
    method = METHODS[name]
    sent, returned = map(message_factory.GetMessageClass, (method.input_type, method.output_type))
    return Rpc(name, method.containing_service.full_name, Coding(request, sent), Coding(response, returned))


def rpc_of(request_type: Any) -> Rpc:
    """A `Request[Result]` says what it returns."""
    return _rpc(request_type.__name__, request_type, get_args(request_type.__orig_bases__[0])[0])


SUBMIT = _rpc("Submit", Upload, list[Job])
