"""Finds the rows of the operation table, and their signatures, that a set of features allows."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

from spvfuzz.generate.choices import Choices
from spvfuzz.kernel.operations import OPERATIONS
from spvfuzz.kernel.operations.row import COUNTS, LETTERS, Operation, Signature, bit_ints, numbers
from spvfuzz.kernel.tree import Dialect
from spvfuzz.kernel.types import BOOL, Num, Pointer, Type, by_type, parts

T = TypeVar("T")

_LARGE_FAMILY = 14
_SCALARS = [*numbers("suf", counts=(1,)), *bit_ints()]
_WIDTH_FEATURES = {
    "i8": "int8",
    "i16": "int16",
    "i32": None,
    "i64": "int64",
    "f16": "fp16",
    "f32": "float",
    "f64": "fp64",
}
_COUNT_FEATURES = {1: None, 2: "vectors", 3: "vec3", 4: "vectors", 8: "wide-vectors", 16: "wide-vectors"}


class Lottery(Generic[T]):
    def __init__(self, weighted: Iterable[tuple[T, float]]) -> None:
        pairs = list(weighted)
        self.options = [option for option, _ in pairs]
        self._totals = list(accumulate(weight for _, weight in pairs))

    def draw(self, choices: Choices) -> T:
        return choices.weighted(self.options, self._totals)


class Entry(NamedTuple):
    row: Operation
    signatures: list[tuple[int, Signature]]  # each with its traits


@by_type
def traits(type: Type) -> int:
    """A set, as bits, of the scalar types and vector lengths that a type involves."""
    if isinstance(type, Pointer):
        return traits(type.pointee)
    if not isinstance(type, Num):
        return combined(parts(type))
    if type == BOOL:
        return 0
    scalar = Num("s", type.bits) if type.kind == "b" else type.scalar
    return 1 << len(COUNTS) + _SCALARS.index(scalar) | 1 << COUNTS.index(type.count)


def combined(types: Iterable[Type]) -> int:
    found = 0
    for type in types:
        found |= traits(type)
    return found


@cache
def _entries(dialect: Dialect) -> tuple[list[Entry], dict[Type, list[Entry]]]:
    """Every row of the dialect, and by result type those that can stand inside an expression."""
    every: list[Entry] = []
    by_result: dict[Type, list[Entry]] = {}
    for row in OPERATIONS.values():
        if row.signatures and LETTERS[dialect] in row.dialects:
            signatures = [(combined((found.result, *found.operands)), found) for found in row.signatures()]
            every.append(Entry(row, signatures))
            split: dict[Type, Entry] = {}
            for pair in signatures if row.exact else ():
                split.setdefault(pair[1].result, Entry(row, [])).signatures.append(pair)
            for result, entry in split.items():
                by_result.setdefault(result, []).append(entry)
    return every, by_result


class Menu:
    """What one case may use."""

    def __init__(self, dialect: Dialect, features: frozenset[str]) -> None:
        def allows(feature: str | None) -> bool:
            return feature is None or feature in features

        self._features = features
        self.scalars = [
            type
            for type in _SCALARS
            if allows(_WIDTH_FEATURES.get(f"{'i' if type.is_int else 'f'}{type.bits}", "bit-int"))
        ]
        self.counts = [count for count in COUNTS if allows(_COUNT_FEATURES[count])]
        self.traits = combined(self.scalars) | combined(Num("u", 32, count) for count in self.counts)
        every, self._by_result = _entries(dialect)
        self._producing: dict[Type, Lottery[Entry]] = {}
        # A statement of its own is the only way in for many rows, so large families must not crowd out small ones.
        entries = self._lottery(every).options
        family = Counter(entry.row.feature for entry in entries)
        shares = [(entry, min(entry.row.weight, 1) / family[entry.row.feature] ** 0.5) for entry in entries]
        self.anything = Lottery(shares)
        self.families = [
            [entry for entry in entries if entry.row.feature == feature and entry.row.weight >= 1]
            for feature, count in family.items()
            if count >= _LARGE_FAMILY
        ]
        self.exact = Lottery(share for share in shares if share[0].row.exact)

    def _lottery(self, entries: list[Entry]) -> Lottery[Entry]:
        forbidden = ~self.traits
        return Lottery(
            (entry, entry.row.weight)
            for entry in entries
            if entry.row.feature in self._features and any(not used & forbidden for used, _ in entry.signatures)
        )

    def producing(self, type: Type) -> Lottery[Entry]:
        if type not in self._producing:
            self._producing[type] = self._lottery(self._by_result.get(type, []))
        return self._producing[type]

    def signature(self, choices: Choices, entry: Entry, preferred: int) -> Signature:
        """One that keeps to the preferred traits, if there is such."""
        others, forbidden = ~(preferred & self.traits), ~self.traits
        fitting = [signature for used, signature in entry.signatures if not used & others]
        return choices.pick(fitting or [signature for used, signature in entry.signatures if not used & forbidden])
