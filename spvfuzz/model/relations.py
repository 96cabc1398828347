"""Sets and relations over the events of an execution, each held in one integer.

Event i is bit i of a set, and the pair (i, j) is bit i * stride + j of a relation.
"""

from functools import lru_cache

import numpy as np

_LARGE = 40  # events; from here on a matrix product beats a loop over long integers


class Algebra:
    def __init__(self, count: int) -> None:
        self.count = count
        self.stride = count // 8 * 8 + 8  # whole bytes, with a bit to spare for a carry
        self.events = (1 << count) - 1
        self._column = sum(1 << at * self.stride for at in range(count))
        self.identity = sum(1 << at * (self.stride + 1) for at in range(count))
        self.everything = self._column * self.events

    def diagonal(self, events: int) -> int:
        return events * self._column & self.identity

    def _rows(self, relation: int) -> int:
        """The first bit of each row that is not empty."""
        return relation + self.everything >> self.count & self._column

    def product(self, sources: int, targets: int) -> int:
        return self._rows(self.diagonal(sources)) * targets

    def range(self, relation: int) -> int:
        shift = self.stride
        while relation >> shift:
            relation |= relation >> shift
            shift *= 2
        return relation & self.events

    def domain(self, relation: int) -> int:
        return self.range(self._rows(relation) * self.events & self.identity)

    def compose(self, a: int, b: int) -> int:
        if a | self.identity == self.identity:
            return b & self._rows(a) * self.events
        if b | self.identity == self.identity:
            return a & self._column * self.range(b)
        if self.count >= _LARGE:
            return self._pack(self._matrix(a).astype(np.float32) @ self._matrix(b).astype(np.float32) > 0)
        result, column, events, stride = 0, self._column, self.events, self.stride
        while b:
            if row := b & events:
                result |= (a & column) * row
            a >>= 1
            b >>= stride
        return result

    def closure(self, relation: int) -> int:
        if self.count >= _LARGE:
            while (wider := relation | self.compose(relation, relation)) != relation:
                relation = wider
            return relation
        column, events, stride = self._column, self.events, self.stride
        for at in range(self.count):
            if row := relation >> at * stride & events:
                relation |= (relation >> at & column) * row
        return relation

    def inverse(self, relation: int) -> int:
        return self._pack(self._matrix(relation).T)

    def pairs(self, relation: int) -> list[tuple[int, int]]:
        return [(i, j) for i, j in np.argwhere(self._matrix(relation)).tolist()]

    def _matrix(self, relation: int) -> np.ndarray:
        raw = np.frombuffer(relation.to_bytes(self.count * self.stride // 8, "little"), np.uint8)
        return np.unpackbits(raw, bitorder="little").reshape(self.count, self.stride)[:, : self.count]

    def _pack(self, matrix: np.ndarray) -> int:
        padded = np.zeros((self.count, self.stride), np.uint8)
        padded[:, : self.count] = matrix
        return int.from_bytes(np.packbits(padded, bitorder="little").tobytes(), "little")


algebra = lru_cache(maxsize=128)(Algebra)
