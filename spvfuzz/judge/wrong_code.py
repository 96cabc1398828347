"""FileCheck lines that match an output which is known to be wrong, and no right output.

Any one instruction of a wrong output may stand in a right one too. So the lines describe all that decides what it
computes, and leave open only names, debug information and unused declarations. What matches is the same program.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from spvfuzz.tools.base import Form
from spvfuzz.tools.scripts.match_code import matches

MOST_LINES = 80  # a longer description would stop matching at the first harmless change, with the fault still there
_MOST_LISTED = 5000

_ID = re.compile(r'"[^"]*"|%([-\w.$]+)')
_DEFINITION = re.compile(r"(?:%(\S+) = )?(\w*)")
# spirv-dis names these by what they are, such as %uint_3 and %_ptr_Function_float.
_SELF_DESCRIBING = re.compile(r"OpType(Void|Bool|Int|Float|Vector|Pointer)|OpConstant(True|False)?")
# Decorations and modes that a valid module may lack, and whose loss may be the very fault.
_OPTIONAL = "Rounding|Saturated|CPacked|ByVal|SpecId|Denorm|Volatile|Coherent"
_ANNOTATIONS = ("OpDecorat", "OpMemberDecorat", "OpGroupDecorat", "OpGroupMemberDecorat", "OpExecutionMode")
_HINTS = re.compile(r"FuncParamAttr|LinkageAttributes .* Export$|^OpExecutionMode(?!.* LocalSize(Id)? )")
_ANYTHING = "{{.*}}"
_GAP = "\0"  # stands for _ANYTHING until the braces of the text are escaped


class Check(NamedTuple):
    directive: str  # "", "-NEXT" or "-NOT"
    pattern: str

    def line(self, prefix: str) -> str:
        return f"{prefix}{self.directive}: {self.pattern}"


class _Line(NamedTuple):
    result: str
    op: str
    text: str

    @property
    def ids(self) -> list[str]:
        return list(filter(None, _ID.findall(self.text)))


class _Names:
    """Turns ids into FileCheck's variables, each defined where it is first seen."""

    def __init__(self, fixed: Callable[[str], bool]) -> None:
        self.fixed = fixed
        self.variables: dict[str, str] = {}

    def variable(self, id: str) -> str:
        if id in self.variables:
            return f"[[{self.variables[id]}]]"
        self.variables[id] = f"V{len(self.variables) + 1}"
        return f"[[{self.variables[id]}:.+]]"

    def pattern(self, text: str) -> str:
        text = re.sub(r"\[(?=\[)|\{(?=\{)", lambda bracket: f"{{{{[{bracket[0]}]}}}}", text).replace(_GAP, _ANYTHING)
        return _ID.sub(lambda id: f"%{self.variable(id[1])}" if id[1] and not self.fixed(id[1]) else id[0], text)


def _forwards(function: list[_Line]) -> bool:
    """Whether it is the wrapper that the translator puts around a kernel."""
    parameters = [line.result for line in function if line.op == "OpFunctionParameter"]
    body = function[len(parameters) + 1 :]
    shape = [line.op for line in body] == ["OpLabel", "OpFunctionCall", "OpReturn", "OpFunctionEnd"]
    return shape and body[1].ids[3:] == parameters


def _of_spirv(texts: list[str]) -> Iterator[Check]:
    lines = [_Line(result, op, text) for text in texts for result, op in _DEFINITION.findall(text)[:1]]
    # A function's control is a hint, and its parameters give its type.
    lines = [
        line._replace(text=f"{' '.join(line.text.split()[:4])} {_GAP}") if line.op == "OpFunction" else line
        for line in lines
    ]
    starts = [at for at, line in enumerate(lines) if line.op == "OpFunction"]
    preamble = lines[: starts[0]] if starts else lines
    functions = [lines[start:end] for start, end in zip(starts, [*starts[1:], len(lines)], strict=False)]
    called = {line.ids[2] for line in lines if line.op == "OpFunctionCall"}
    entries = {line.ids[0] for line in preamble if line.op == "OpEntryPoint"}
    live = [
        each for each in functions if each[0].result in called or (each[0].result in entries and not _forwards(each))
    ]

    renamed = {line.ids[0] for line in preamble if line.op == "OpName"}
    plain: set[str] = set()
    for line in preamble:
        if _SELF_DESCRIBING.fullmatch(line.op) and line.result not in renamed and plain.issuperset(line.ids[1:]):
            plain.add(line.result)
    needed = {id for function in live for line in function for id in line.ids} | entries
    optional = _OPTIONAL + "|Contraction" * any(line.op == "OpFMul" for line in lines)
    kept: list[_Line] = []
    for line in reversed(preamble):
        if line.op.startswith(_ANNOTATIONS):
            # A matcher takes the first line that fits, so none that comes before a needed one can be left out.
            matters = line.ids[0] in needed or (bool(kept) and kept[-1].op.startswith(_ANNOTATIONS))
            meant = (matters and not _HINTS.search(line.text)) or "BuiltIn WorkgroupSize" in line.text
            kept += [line] * bool(meant or re.search(optional, line.text))
        elif line.op == "OpMemoryModel" or (line.result in needed and line.result not in plain):
            kept.append(line)
            needed.update(line.ids)

    names, annotating = _Names(plain.__contains__), False
    body = [
        Check("-NEXT" * bool(at), line.text) if function in live else Check("", line.text)
        for function in functions[: functions.index(live[-1]) + 1 if live else 0]
        for at, line in enumerate(function)
        if function in live or line.op == "OpFunctionEnd"
    ]
    for directive, text in [*(Check("", line.text) for line in reversed(kept)), *body]:
        if annotating:
            yield Check("-NOT", f"{{{{{optional}}}}}")
        yield Check(directive, names.pattern(text))
        annotating = text.startswith(("OpMemoryModel", *_ANNOTATIONS)) or (annotating and "= OpString " in text)


def _of_llvm(texts: list[str]) -> Iterator[Check]:
    names, inside = _Names(lambda id: False), False
    for text in texts:
        # Attribute groups and metadata go by numbers, which any change may shift.
        text = re.sub(r"( #\d+|,? ![\w.]+ !\d+)+", _GAP, text)
        if label := inside and re.match(r"([-\w.$]+):", text):
            yield Check("", f"{names.variable(label[1])}:{_ANYTHING}")  # a blank line may come before it
        elif text and (inside or text.startswith(("define ", "@", "%"))):
            yield Check("-NEXT" * inside, names.pattern(text))
        inside = text.startswith("define ") or (inside and text != "}")


def describe(listing: str, form: Form) -> list[Check]:
    """From the text of spirv-dis or llvm-dis. Empty if the output is too long, or the lines would not match it."""
    texts = [" ".join(line.split()) for line in listing.split("\n", _MOST_LISTED)]
    if len(texts) > _MOST_LISTED:
        return []
    texts = [text for text in texts if text and not text.startswith(";")]
    checks = list(_of_llvm(texts) if form is Form.LLVM else _of_spirv(texts))
    # Not every matcher lets a line use a variable that it defines.
    portable = not any(re.search(r"\[\[(\w+):.*\[\[\1\]\]", check.pattern) for check in checks)
    fit = portable and len(checks) <= MOST_LINES and matches(listing, (check.line("") for check in checks))
    return checks if fit else []
