"""One `arg_in` or `arg_out` value of a header, read and written.

    [buffer|local|struct] TYPE[[LENGTH]] NUMBERS | repeat NUMBERS | random | NULL | @FILE  [tolerance N [ulp]]

`local`, `struct`, `@FILE`, a length left open and `?` for an unspecified element are additions to piglit's syntax.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spvfuzz.cases import values
from spvfuzz.cases.case import Arg, Expected
from spvfuzz.cases.limits import MAX_DATA_BYTES, check_data, read_bytes
from spvfuzz.errors import InputError, UnsupportedError

_HEAD = re.compile(r"(?:(buffer|local|struct)\s+)?([a-z]\w*)\s*(?:\[\s*(\d{0,12})\s*\]|(?=\s|$))\s*", re.IGNORECASE)
_TOLERANCE = re.compile(r"\btolerance\s+(\S+)(\s+ulps?)?$", re.IGNORECASE)


class Spill(NamedTuple):
    over: int  # bytes; more data than this that does not repeat goes in a file of its own
    store: Callable[[bytes], str]  # gives the name that finds the bytes


class Written(NamedTuple):
    text: str
    plain: bool  # whether piglit can read it
    bits_of: str | None = None  # the float type whose bit patterns the integers in `text` are


def is_typed(text: str) -> bool:
    """Whether the text names its own type, rather than being numbers alone."""
    head = _HEAD.match(text.strip())
    return bool(head and (head[1] or head[2].lower() in values.TYPES))


def parse_input(text: str, folder: Path, seed: int) -> Arg:
    word, type_name, length, body = _head(text)
    if _TOLERANCE.search(body):
        raise InputError("only an arg_out can have a tolerance")
    if word == "local" or body.lower() == "null":
        if length is None:
            raise InputError("the length is missing")
        # Like clSetKernelArg, piglit takes a size with no value as that much local memory.
        return Arg("null" if word == "buffer" else "local", type_name, bytes(length * values.size(type_name)))
    data = parse_data(type_name, length, body, folder, seed)
    return Arg("buffer" if word == "buffer" else "value", type_name, data)


def parse_output(text: str, folder: Path) -> Expected:
    word, type_name, length, body = _head(text)
    ulps, tolerance = 0, 0.0
    is_float = values.dtype(type_name).kind == "f"
    body = " ".join(body.split()) if "tolerance" in body.lower() else body
    for _ in range(2):  # absolute, and in ULPs
        if not (stated := _TOLERANCE.search(body[-200:])):
            break
        body = body[: -len(stated[0])].rstrip()
        if stated[2]:
            ulps = values.parse_integer(stated[1])
        else:
            tolerance = values.parse_float(stated[1]) if is_float else values.parse_integer(stated[1])
        if ulps < 0 or not tolerance >= 0 or (ulps and not is_float):
            raise InputError(f"{stated[0]!r} is no tolerance for {type_name}")
    if word != "buffer" or body.lower() in ("null", "random"):
        raise InputError("an arg_out must be a buffer with values")
    data = parse_data(type_name, length, body.replace("?", "0"), folder, 0)
    count = len(data) // values.size(type_name)
    marks = " ".join(word if word.lower() == "repeat" else str(int(word != "?")) for word in _words(body))
    mask_type = values.type_name(np.uint8, values.components(type_name))
    known = parse_data(mask_type, count, marks if "?" in body else "repeat 1", folder, 0)
    if _allows_anything(type_name, ulps):
        known = bytes(len(known))
    unspecified = frozenset(np.flatnonzero(np.frombuffer(known, np.uint8) == 0).tolist())
    return Expected(type_name, data, ulps, tolerance, unspecified)


def _allows_anything(type_name: str, ulps: int) -> bool:
    """A tolerance of all the significand's bits is how piglit's tests say "any value"."""
    component = values.dtype(type_name)
    return component.kind == "f" and ulps >= 2 << np.finfo(component).nmant


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _head(text: str) -> tuple[str, str, int | None, str]:
    """The leading keyword, the type, the length and the rest."""
    head = _HEAD.match(text)
    if not head:
        raise InputError(f"expected a type or `buffer TYPE[LENGTH]`, not {text[:40]!r}")
    word, type_name = (head[1] or ("" if head[3] is None else "buffer")).lower(), head[2].lower()
    if type_name in ("image", "sampler"):
        raise UnsupportedError(f"{type_name} arguments are not supported")
    length = int(head[3]) if head[3] else None if word else 1
    if length == 0:
        raise InputError("a length of 0 is not allowed")
    check_data((length or 1) * values.size(type_name))
    return word, type_name, length, text[head.end() :].strip()


def parse_data(type_name: str, length: int | None, text: str, folder: Path, seed: int) -> bytes:
    """The bytes of `length` values, or of as many as the text gives."""
    if text.startswith("@"):
        return whole(type_name, length, read_bytes(folder / text[1:].strip(), MAX_DATA_BYTES))
    component, width = values.dtype(type_name), values.components(type_name)
    words = _words(text)
    keyword = words[0].lower() if words else ""
    if keyword in ("random", "repeat") and length is None:
        raise InputError(f"`{keyword}` needs a length")
    count = len(words) if length is None else length * width
    if keyword == "random" and len(words) == 1:
        rng = np.random.default_rng(seed)
        if component.kind == "f":
            return values.pack(type_name, rng.uniform(-100, 100, count))
        return values.pack(type_name, np.frombuffer(rng.bytes(count * component.itemsize), component))
    numbers = values.parse_numbers(words[keyword == "repeat" :], component)
    if keyword == "repeat" and len(numbers):
        numbers = np.tile(numbers, -(-count // len(numbers)))[:count]
    if len(numbers) != count or not count or count % width:
        wanted = f"a multiple of {width}" if length is None else count
        raise InputError(f"{len(numbers)} numbers where {type_name}[{length or ''}] needs {wanted}")
    return values.pack(type_name, numbers)


def whole(type_name: str, length: int | None, data: bytes) -> bytes:
    """Raw data, once it is known to be whole values of that type."""
    size = values.size(type_name)
    if not data or len(data) % size or (length is not None and len(data) != length * size):
        wanted = f"a multiple of {size}" if length is None else length * size
        raise InputError(f"{len(data)} bytes where {type_name}[{length or ''}] needs {wanted}")
    return data


def render_input(arg: Arg, spill: Spill | None = None) -> Written:
    type_name = _fitting(arg.type, arg.data)
    length = max(1, len(arg.data) // values.size(type_name))
    if arg.kind == "null":
        return Written(f"buffer {type_name}[{length}] NULL", True)
    if arg.kind == "local":
        return Written(f"{type_name} NULL", True) if length == 1 else Written(f"local {type_name}[{length}]", False)
    numbers = values.unpack(type_name, arg.data)
    if values.pack(type_name, numbers) != arg.data:  # the padding of 3-vectors holds something
        type_name = f"{values.scalar(type_name)}4"
        numbers = values.unpack(type_name, arg.data)
    odd_nan = numbers.dtype.kind == "f" and _has_payload(numbers[np.isnan(numbers)])
    shown, bits_of = _spelling(type_name, odd_nan or _piglit_misreads(numbers))
    if arg.kind == "value" and length == 1:
        return Written(" ".join([shown, *_numbers(numbers, bits_of)]), True, bits_of)
    body = _body(numbers, bits_of, arg.data, spill)
    word = "buffer" if arg.kind == "buffer" else "struct"
    return Written(f"{word} {shown}[{length}] {body}", word == "buffer" and body[0] != "@", bits_of)


def render_output(expected: Expected, spill: Spill | None = None) -> Written:
    type_name = _fitting(expected.type, expected.data)
    numbers = values.unpack(type_name, expected.data)
    marks = np.zeros(len(expected.data) // numbers.itemsize, np.uint8)
    marks[list(expected.unspecified)] = not _allows_anything(type_name, expected.ulps)
    open_elements = values.unpack(values.type_name(np.uint8, values.components(type_name)), marks.tobytes())
    exact = not (expected.ulps or expected.tolerance)
    # piglit passes anything where it expects an infinity, and takes -0 for 0: there only bit patterns can fail.
    # They cannot serve beside a NaN, whose payload is free.
    as_bits = (
        numbers.dtype.kind == "f"
        and exact
        and not np.isnan(numbers).any()
        and bool(np.isinf(numbers).any() or np.signbit(numbers[numbers == 0]).any() or _piglit_misreads(numbers))
    )
    shown, bits_of = _spelling(type_name, as_bits)
    if open_elements.any():
        words = zip(_numbers(numbers, bits_of), open_elements.tolist(), strict=True)
        body = " ".join("?" if is_open else word for word, is_open in words)
    else:
        body = _body(numbers, bits_of, expected.data, spill)
    tolerance = expected.tolerance if numbers.dtype.kind == "f" else int(expected.tolerance)
    tails = [f"tolerance {tolerance}"] * bool(tolerance) + [f"tolerance {expected.ulps} ulp"] * bool(expected.ulps)
    # piglit would check an unspecified element too, and fail a sound driver: such a buffer is hidden from it.
    plain = not (open_elements.any() or body[0] == "@" or len(tails) > 1 or (_piglit_misreads(numbers) and not as_bits))
    length = len(expected.data) // values.size(type_name)
    return Written(" ".join([f"buffer {shown}[{length}]", body, *tails]), plain, bits_of)


def _fitting(type_name: str, data: bytes) -> str:
    return "uchar" if len(data) % values.size(type_name) else type_name


def _has_payload(nans: np.ndarray) -> bool:
    return values.parse_numbers(values.format_numbers(nans), nans.dtype).tobytes() != nans.tobytes()


def _piglit_misreads(numbers: np.ndarray) -> bool:
    """Its conversion to half knows no subnormals."""
    return numbers.dtype == np.float16 and bool(((numbers != 0) & (abs(numbers) < 2.0**-14)).any())


def _spelling(type_name: str, as_bits: bool) -> tuple[str, str | None]:
    if not as_bits:
        return type_name, None
    return values.type_name(f"<u{values.dtype(type_name).itemsize}", values.components(type_name)), type_name


def _numbers(numbers: np.ndarray, bits_of: str | None) -> list[str]:
    if bits_of:
        return [hex(bits) for bits in numbers.view(f"<u{numbers.itemsize}").tolist()]
    return values.format_numbers(numbers)


def _body(numbers: np.ndarray, bits_of: str | None, data: bytes, spill: Spill | None) -> str:
    raw = numbers.tobytes()
    doubled = raw + raw
    period = int(np.lcm(doubled.find(raw, 1), numbers.itemsize)) if raw else 0
    if spill and period > spill.over:
        return f"@{spill.store(data)}"
    if period < len(raw) and len(numbers) > 4:
        return " ".join(["repeat", *_numbers(numbers[: period // numbers.itemsize], bits_of)])
    return " ".join(_numbers(numbers, bits_of))
