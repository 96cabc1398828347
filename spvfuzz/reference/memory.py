"""Byte-addressed objects, with an instance for each lane, each work-group or the whole launch."""

import numpy as np

from spvfuzz.errors import UnsupportedError
from spvfuzz.reference.encoding import OBJECT_SHIFT, to_bytes
from spvfuzz.reference.races import Access
from spvfuzz.reference.value import Value, move, shadow
from spvfuzz.spirv.types import Type

MAX_OBJECT_BYTES = 1 << 30  # over all instances
WILD = 1  # the object of a pointer that has strayed too far to tell where it came from


class Object:
    """A private object stays in `held`, as one value, for as long as it is only loaded and stored whole."""

    def __init__(self, number: int, storage: str, size: int, rows: int, align: int, lanes: int) -> None:
        if rows * size > MAX_OBJECT_BYTES:
            raise UnsupportedError(f"an object of more than {MAX_OBJECT_BYTES >> 20} MiB")
        self.address = number << OBJECT_SHIFT
        self.storage = storage
        self.size = size
        self.rows = rows
        self.align = align
        self.lanes = lanes  # how many were active when it was made
        self.held: Value | None = None
        self.held_type: Type | None = None
        self.data = self.cause = self.bits = _NOTHING  # (rows, size) each; the shadow only while something is unknown
        self.ended: np.ndarray | None = None  # the lanes for which its lifetime is over
        self.read_only = False
        self.is_buffer = False
        self.log: list[Access] | None = None  # of a shared object
        self.logged = 0
        self.written = False

    def fill(self, raw: Value) -> None:
        """Set every instance. Bytes beyond those given are padding, and copy the last one's state."""
        if missing := self.size - raw.data.shape[1]:
            raw = move(lambda part: np.pad(part, ((0, 0), (0, missing)), "edge"), raw)
        shape = (self.rows, self.size)
        self.data = np.broadcast_to(raw.data, shape).copy()
        self.cause = self.bits = _NOTHING
        if raw.cause is not None:
            self.cause, self.bits = np.broadcast_to(raw.cause, shape).copy(), np.broadcast_to(raw.bits, shape).copy()

    def spill(self) -> None:
        if self.held is not None and self.held_type is not None:
            self.fill(to_bytes(self.held, self.held_type))
            self.held = self.held_type = None

    def read(self, where: tuple) -> Value:
        data = self.data[where].copy()
        if self.cause is not _NOTHING and (cause := self.cause[where]).any():
            return Value(data, cause.copy(), self.bits[where].copy())
        return Value(data)

    def write(self, where: tuple, raw: Value) -> None:
        self.data[where] = raw.data
        if raw.cause is not None:
            if self.cause is _NOTHING:
                self.cause, self.bits = shadow(Value(self.data))
            self.cause[where], self.bits[where] = raw.cause, raw.bits
        elif self.cause is not _NOTHING:
            self.cause[where] = self.bits[where] = 0


_NOTHING = np.zeros((0, 0), np.uint8)


class Pointer(Value):
    """A pointer about which more is known than its bits."""

    __slots__ = ("past_end", "target")

    def __init__(self, data: np.ndarray, target: Object | None = None, past_end: np.ndarray | None = None) -> None:
        self.data = data
        self.cause = self.bits = None
        self.target = target  # the object at whose start it points in every lane
        self.past_end = past_end  # the lanes in which it points just past an array, maybe within an object


class Memory:
    def __init__(self) -> None:
        self.objects: dict[int, Object] = {}
        self._last = WILD

    def allocate(self, storage: str, size: int, rows: int, align: int, lanes: int) -> Object:
        self._last += 1
        if self._last >> 63 - OBJECT_SHIFT:
            raise UnsupportedError("too many objects")
        made = self.objects[self._last] = Object(self._last, storage, size, rows, align, lanes)
        return made

    def free(self, target: Object) -> None:
        del self.objects[target.address >> OBJECT_SHIFT]
        target.held = None


def pointer_to(target: Object) -> Pointer:
    return Pointer(np.array([[target.address]], np.uint64), target)
