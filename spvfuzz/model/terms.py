"""Values that are not known yet: what a read will return, an input that nobody gave, and terms over them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np

LANES = 512


class Symbol:
    """A "read" gets its value from a write. An "input" may be anything. Of a "vague" result too little is known."""

    __slots__ = ("kind", "symbols", "width")

    def __init__(self, kind: Literal["read", "input", "vague"], width: int) -> None:
        self.kind, self.width = kind, width
        self.symbols = {self: None}


class Term:
    __slots__ = ("args", "operation", "symbols")

    def __init__(self, operation: "Operation", args: tuple["Scalar", ...]) -> None:
        self.operation, self.args = operation, args
        self.symbols: dict[Symbol, None] = {s: None for arg in args if not isinstance(arg, int) for s in arg.symbols}


Scalar = int | Symbol | Term  # a number is its unsigned bit pattern


class Operation:
    """`compute` takes Python integers or arrays of them alike. Equal terms are one object."""

    def __init__(self, compute: Callable[..., Any]) -> None:
        self.compute = compute
        self._results: dict[tuple[Scalar, ...], Scalar] = {}

    def __call__(self, *args: Scalar) -> Scalar:
        result = self._results.get(args)
        if result is None:
            result = self._results[args] = self._make(args)
        return result

    def _make(self, args: tuple[Any, ...]) -> Scalar:
        return int(self.compute(*args)) if all(type(arg) is int for arg in args) else Term(self, args)

    def on_lanes(self, args: list[np.ndarray]) -> tuple[np.ndarray, Any]:
        """The results, and where they are exact."""
        return np.asarray(self.compute(*args)).astype(object), True


class _Equal(Operation):
    def _make(self, args: tuple[Any, ...]) -> Scalar:
        return 1 if args[0] is args[1] else super()._make(args)


class _All(Operation):
    def _make(self, args: tuple[Any, ...]) -> Scalar:
        open_args = tuple(arg for arg in args if arg != 1)
        return 0 if 0 in open_args else Term(self, open_args) if open_args else 1


class _Select(Operation):
    def _make(self, args: tuple[Any, ...]) -> Scalar:
        condition, a, b = args
        return (a if condition else b) if isinstance(condition, int) or a == b else Term(self, args)


class Logic:
    """The checker's own operations. Each program has a set, since an operation keeps its terms."""

    def __init__(self) -> None:
        self.equal = _Equal(lambda a, b: a == b)
        self.negate = Operation(lambda a: a == 0)
        self.all = _All(lambda *args: np.all([arg != 0 for arg in args], axis=0))
        self.select = _Select(lambda condition, a, b: np.where(condition != 0, a, b))
        self.less = Operation(lambda a, b, sign: a ^ sign < b ^ sign)
        self.bits = Operation(lambda value, start, count: value >> start & (1 << count) - 1)
        self.join = Operation(lambda *parts: sum(part << 8 * at for at, part in enumerate(parts)))
        self.advance = Operation(
            lambda pointer, index, sign, stride, mask: pointer + ((index ^ sign) - sign) * stride & mask
        )


def resolve(value: Scalar, bound: Mapping[Symbol, Scalar], done: dict[Term, Scalar] | None = None) -> Scalar:
    """The value with what is known of its symbols filled in."""
    while isinstance(value, Symbol) and value in bound:
        value = bound[value]
    if not isinstance(value, Term):
        return value
    done = {} if done is None else done
    if value not in done:
        done[value] = value.operation(*[resolve(arg, bound, done) for arg in value.args])
    return done[value]


Samples = Mapping[Symbol, np.ndarray]  # in each lane, values under which all that was assumed so far holds


class Sampler:
    """Looks for values of symbols among small numbers and a program's constants. Finding none proves nothing."""

    def __init__(self, constants: Iterable[int]) -> None:
        near = [constant + step for constant in list(dict.fromkeys(constants))[:64] for step in (0, 1, -1)]
        self._pool = list(dict.fromkeys([*range(-4, 65), *near]))

    @staticmethod
    def example(samples: Samples) -> dict[Symbol, Scalar]:
        return {symbol: int(column[0]) for symbol, column in samples.items()}

    def narrow(self, samples: Samples, value: Symbol | Term, wanted: int) -> Samples | None:
        """Samples in which the value is the one wanted."""
        if isinstance(value, Term) and isinstance(value.operation, _All) and wanted:
            found: Samples | None = samples
            for part in value.args:
                assert not isinstance(part, int)
                found = None if found is None else self.narrow(found, part, 1)
            return found
        if any(symbol.kind == "vague" for symbol in value.symbols):
            return None
        columns: dict[Any, np.ndarray] = dict(samples)
        for symbol in value.symbols:
            if symbol not in columns:
                columns[symbol] = self._draw(symbol, len(columns))
        symbols, good = list(columns), np.ones(LANES, bool)

        def lanes(part: Scalar) -> np.ndarray:
            if isinstance(part, int):
                return np.full(LANES, part, object)
            if isinstance(part, Term) and part not in columns:
                columns[part], exact = part.operation.on_lanes([lanes(arg) for arg in part.args])
                np.logical_and(good, exact, out=good)
            return columns[part]

        kept = np.flatnonzero((lanes(value) == wanted) & good)
        return {symbol: columns[symbol][np.resize(kept, LANES)] for symbol in symbols} if len(kept) else None

    def _draw(self, symbol: Symbol, seed: int) -> np.ndarray:
        column = np.array([*self._pool, *[0, 1, 2, 3] * LANES][:LANES], object) & (1 << symbol.width) - 1
        return np.random.default_rng(seed).permutation(column)
