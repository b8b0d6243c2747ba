"""Images, and whatever else is too large for a message, in chunks on a stream.

nats-py's own object store reads slowly, hangs if an object is deleted meanwhile, and keeps a record of every
object that ever was.
"""

import time
import uuid
from collections.abc import Iterator

from msgspec import Struct

from garosu.errors import DatabaseError
from garosu_services.runtime.bus import Bus
from garosu_services.runtime.streams import Stream

_CHUNK_BYTES = 2_000_000
_LARGEST_INLINE = 6_000_000
_LAG_PAUSES_S = (0.05, 0.2, 0.5)
"""In a cluster, a read may go to a server that has not stored the chunk yet."""


class MissingFileError(DatabaseError):
    pass


class FileRef(Struct, frozen=True, array_like=True):
    name: str
    size: int

    @property
    def age_s(self) -> float:
        return time.time() - int(self.name.partition("-")[0])


class Parcel(Struct, frozen=True, array_like=True):
    """Bytes in a message, or a reference to them."""

    inline: bytes = b""
    file: FileRef | None = None


class Files:
    """Each has one owner, so deleting it never races with a second upload of the same bytes."""

    def __init__(self, bus: Bus) -> None:
        self.stream = Stream(bus, "files")

    def put(self, content: bytes) -> FileRef:
        name = f"{int(time.time())}-{uuid.uuid4().hex}"
        for start in range(0, len(content), _CHUNK_BYTES):
            self.stream.publish(name, content[start : start + _CHUNK_BYTES])
        return FileRef(name, len(content))

    def get(self, file: FileRef) -> bytes:
        chunks, sequence, pauses_s = list[bytes](), 1, list(_LAG_PAUSES_S)
        while len(chunks) * _CHUNK_BYTES < file.size:
            if chunk := self.stream.first_from(sequence, file.name):
                chunks.append(chunk.data)
                sequence = chunk.sequence + 1
            elif pauses_s:
                time.sleep(pauses_s.pop(0))
            else:
                raise MissingFileError("its stored file is missing")
        return b"".join(chunks)

    def delete(self, name: str) -> None:
        self.stream.purge(name)

    def older_than(self, age_s: float) -> Iterator[str]:
        return (name for name in self.stream.topics() if FileRef(name, 0).age_s > age_s)

    def pack(self, content: bytes, largest_inline: int = _LARGEST_INLINE) -> Parcel:
        return Parcel(content) if len(content) <= largest_inline else Parcel(file=self.put(content))

    def unpack(self, parcel: Parcel) -> bytes:
        return self.get(parcel.file) if parcel.file else parcel.inline
