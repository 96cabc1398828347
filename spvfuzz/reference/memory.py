"""Byte-addressed objects, with an instance for each lane, each work-group or the whole launch."""

from functools import cache

import numpy as np

from spvfuzz.errors import UnsupportedError
from spvfuzz.reference.encoding import OBJECT_SHIFT, to_bytes
from spvfuzz.reference.races import Access
from spvfuzz.reference.value import Value, move, shadow, shadowed, tall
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
        self.data = np.array(tall(raw.data, self.rows), order="C")
        self.cause = self.bits = _NOTHING
        if raw.cause is not None:
            self.cause = np.array(tall(raw.cause, self.rows), np.uint32, order="C")
            self.bits = np.array(tall(raw.bits, self.rows), order="C")

    def spill(self) -> None:
        if self.held is not None and self.held_type is not None:
            self.fill(to_bytes(self.held, self.held_type))
            self.held = self.held_type = None

    def contents(self) -> Value:
        return Value(self.data) if self.cause is _NOTHING else shadowed(self.data, self.cause, self.bits)

    def read(self, starts: np.ndarray, size: int) -> Value:
        """A row of `size` bytes from each of these places, which count through all instances."""
        data = _take(self.data, starts, size)
        if self.cause is not _NOTHING and np.count_nonzero(cause := _take(self.cause, starts, size)):
            return Value(data, cause, _take(self.bits, starts, size))
        return Value(data)

    def write(self, starts: np.ndarray, raw: Value) -> None:
        _put(self.data, starts, raw.data)
        if raw.cause is not None and self.cause is _NOTHING:
            self.cause, self.bits = shadow(Value(self.data))
        if self.cause is not _NOTHING:
            cause, bits = shadow(raw)
            _put(self.cause, starts, cause.astype(np.uint32, copy=False))
            _put(self.bits, starts, bits)


@cache
def _run_of(size: int) -> np.dtype:
    return np.dtype(f"V{size}")


def _windows(array: np.ndarray, count: int) -> np.ndarray:
    """A view in which element i is the `count` elements from i on: one index then moves a whole row."""
    return np.ndarray((array.size - count + 1,), _run_of(count * array.itemsize), array, 0, (array.itemsize,))


def _take(array: np.ndarray, starts: np.ndarray, count: int) -> np.ndarray:
    return _windows(array, count)[starts].view(array.dtype).reshape(-1, count)


def _put(array: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> None:
    windows = _windows(array, rows.shape[1])
    windows[starts] = np.ascontiguousarray(rows).view(windows.dtype)[:, 0]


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
