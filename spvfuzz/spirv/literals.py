"""Numbers whose width comes from a type: finding that type, and their text as spirv-as reads it."""

import re
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from spvfuzz.spirv.module import Id, Inst

_FRACTION_BITS = {16: 10, 32: 23, 64: 52}
_HEX_FLOAT = re.compile(r"0x([0-9a-f]*)\.?([0-9a-f]*)p([+-]?\d{1,5})")
_DECIMAL = re.compile(r"(\d+\.?\d*|\.\d+)(e[+-]?\d{1,4})?")


def number_type(op: str, result_type: Id, first_operand: object, defs: Mapping[Id, Inst]) -> Inst:
    """The OpTypeInt or OpTypeFloat of a constant's value or of a switch's cases."""
    if op == "OpSwitch" and isinstance(first_operand, Id) and first_operand in defs:
        result_type = defs[first_operand].type
    found = defs.get(result_type)
    if found is None or found.op not in ("OpTypeInt", "OpTypeFloat") or not 0 < found.args[0] <= 4096:
        raise ValueError(f"{op} needs an integer or float type that is declared before it")
    return found


def signed(bits: int, width: int) -> int:
    return bits - (bits >> width - 1 << width)


def is_signed(type: Inst) -> bool:
    return type.op == "OpTypeInt" and type.args[1] == 1


def parse_integer(text: str) -> int:
    """Decimal, hexadecimal or octal, as in C."""
    return int(text, 8 if re.fullmatch(r"[+-]?0\d+", text) else 0)


def parse_number(text: str, type: Inst) -> int:
    """The bit pattern of `text` at this type."""
    width = type.args[0]
    if type.op == "OpTypeFloat":
        return _parse_float(text.lower(), width)
    value = parse_integer(text)
    if not -(1 << width - 1) <= value < 1 << width:
        raise ValueError(f"{text} does not fit in {width} bits")
    return value % (1 << width)


def _parse_float(text: str, width: int) -> int:
    if width not in _FRACTION_BITS:
        raise ValueError(f"floats of {width} bits have no text form")
    fraction_bits = _FRACTION_BITS[width]
    bias = (1 << width - fraction_bits - 2) - 1
    sign, digits = int(text.startswith("-")) << width - 1, text.lstrip("+-")
    if hexadecimal := _HEX_FLOAT.fullmatch(digits):
        whole, part, power = hexadecimal.groups()
        value = Fraction(int(whole + part, 16)) * Fraction(2) ** (int(power) - 4 * len(part))
    elif _DECIMAL.fullmatch(digits):
        value = Fraction(digits)
    else:
        raise ValueError(f"{text[:60]!r} is not a float")
    if not value:
        return sign
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent = max(exponent - (value < Fraction(2) ** exponent), 1 - bias)
    scaled = value / Fraction(2) ** (exponent - fraction_bits)
    # spirv-as truncates hexadecimal floats, and decimal halves after rounding them to single precision.
    if width == 16 and not hexadecimal:
        scaled = Fraction(round(scaled * 2**13), 2**13)
    bits = (exponent + bias - 1 << fraction_bits) + (int(scaled) if hexadecimal or width == 16 else round(scaled))
    # One power past the largest spells infinities and NaNs, in hexadecimal only.
    if bits >> fraction_bits > 2 * bias + bool(hexadecimal):
        raise ValueError(f"{text} does not fit in a float of {width} bits")
    return sign | bits


def render_number(bits: int, type: Inst) -> str:
    width = type.args[0]
    if type.op == "OpTypeInt" or width not in _FRACTION_BITS:
        return str(signed(bits, width) if is_signed(type) else bits)
    fraction_bits = _FRACTION_BITS[width]
    bias = (1 << width - fraction_bits - 2) - 1
    exponent, fraction = divmod(bits % (1 << width - 1), 1 << fraction_bits)
    if exponent == fraction == 0 or (0 < exponent <= 2 * bias and width > 16):
        return str(np.array(bits, f"u{width // 8}").view(f"f{width // 8}")[()])
    if exponent == 0:
        shift = fraction_bits + 1 - fraction.bit_length()
        exponent, fraction = 1 - shift, (fraction << shift) % (1 << fraction_bits)
    digits = f"{fraction << -fraction_bits % 4:0{(fraction_bits + 3) // 4}x}".rstrip("0")
    return f"{'-' * (bits >> width - 1)}0x1{'.' * bool(digits)}{digits}p{exponent - bias:+d}"
