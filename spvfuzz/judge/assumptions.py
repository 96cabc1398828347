"""What the reference takes on trust in a program that spvfuzz did not generate, and tools may see otherwise.

A finding stands only if it survives with each assumption taken out of the program.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from spvfuzz.cases.case import OPENCL_SOURCES, Case, Language
from spvfuzz.errors import SetupError
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.stage import Point, Stage
from spvfuzz.judge.walk import Walk
from spvfuzz.spirv.module import Inst, Module
from spvfuzz.tools.clang import Clang
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.llvm_tool import LlvmTool

_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:el)?if(?:n?def)?\b((?:.*\\\n)*.*)", re.MULTILINE)
_IMPLEMENTATION_MACRO = re.compile(r"\b(?:__[A-Za-z]\w*__|FP_FAST_FMA\w*|FP_ILOGB\w+)\b")
_NO_MACRO = re.compile(
    r"defined|__has_\w+|__(attribute|asm|typeof|alignof|extension|restrict|func|VA_\w+|LINE|FILE|COUNTER)__"
)
_RESTRICT = re.compile(r"\b(?:restrict|__restrict|__restrict__)\b")
_ATTRIBUTES = re.compile(r"__attribute__\s*\(\([^;{}]{0,400}?\)\)")
_PURITY = re.compile(r"\b(__)?(const|pure)(__)?\b")
_POINTER_CAST = re.compile(r"\([\w\s]+\*[\s*]*\)\s*[&\w(]|reinterpret_cast")
_CLASH = re.compile(r"(redeclaration of|redefinition of|conflicting types for) '")
_LLVM_PROMISES = {
    "`noalias`": r"(?<=\s)noalias\b(?![.:])",
    "what its metadata promises": r", !(range|nonnull|tbaa(\.struct)?|noalias|alias\.scope|invariant\.load) !\d+",
    "the memory effects or ranges that it states": (
        r"(?<=\s)((memory|range|nofpclass)\([^()]*\)|(readnone|readonly|writeonly|argmemonly|nonnull)\b(?!:))"
    ),
    "`denormal-fp-math`": r'"denormal-fp-math[\w-]*"="[^"]*"',
}
_DEFINITION = re.compile(r"^define\b([^@\n]*)(@[^(\n]+)\(", re.MULTILINE)
_CALL = re.compile(r"\bcall\b([^@\n]*)(@[^(\n]+)\(")
_CONVENTION = re.compile(r" (?:spir_func|spir_kernel|fastcc)\b")

Rewrite = tuple[str, str | Module]  # what is assumed, and the program without that


def discount(walk: Walk, points: Sequence[Point]) -> tuple[list[Point], bool]:
    """The same points, but `unchecked` where the program may be at fault rather than a tool; and whether any is."""
    if walk.case.twin or not any(point.finding for point in points):
        return list(points), False
    rewrites = _REWRITES.get(walk.case.language)
    voted = any(point.finding and point.finding.by_vote for point in points)
    others = [
        (what, Walk(walk.toolbox, walk.limits, replace(walk.oracle, case=replace(walk.case, program=program))))
        for what, program in (rewrites(walk) if rewrites and (walk.oracle.status == "ok" or voted) else ())
        if program != walk.case.program
    ]

    def doubt(point: Point) -> str | None:
        if walk.case.language is Language.LLVM and (complaint := _unverified(walk, point.stages[0])):
            return f"the input is not valid: {complaint}"
        assert point.finding
        if point.finding.by_vote:
            return _doubt_of_vote(walk, others, points)
        refused_source = (
            point.status == Kind.FALSE_REJECT and len(point.stages) == 1 and walk.case.language in OPENCL_SOURCES
        )
        if refused_source and isinstance(point.stages[0][0], Driver) and _CLASH.search(point.finding.evidence):
            return f"the program takes a name that the driver has for a built-in: {point.note}"
        # A compiler may not crash or write an invalid module, whatever the program promises.
        if point.status == Kind.WRONG_RESULT or refused_source or isinstance(point.stages[-1][0], Driver):
            for what, other in others:
                if other.follow(point.stages).status != point.status:
                    return f"it differs, but that depends on {what}"
        if point.status == Kind.WRONG_RESULT and walk.case.language in OPENCL_SOURCES and _puns(walk, point.stages[0]):
            return "it differs, but the kernel seems to access an object through a pointer to another type"
        return None

    doubts = [doubt(point) if point.finding else None for point in points]
    return [
        Point(point.stages, None, status="unchecked", note=note) if note else point
        for point, note in zip(points, doubts, strict=True)
    ], any(doubts)


def _doubt_of_vote(walk: Walk, others: Sequence[tuple[str, Walk]], points: Sequence[Point]) -> str | None:
    """Either side may be the one that relied on an assumption."""
    for what, other in others:
        if any(other.follow(point.stages).buffers != point.buffers for point in points if point.buffers):
            return f"it differs, but that depends on {what}"
    if walk.case.language in OPENCL_SOURCES and _POINTER_CAST.search(str(walk.case.program)):
        return "it differs, but the kernel casts pointers, and may access an object as another type"
    return None


def _unverified(walk: Walk, first: Stage) -> str | None:
    """The reader is no verifier, and a tool that refuses broken IR is right to."""
    try:
        tool = first[0] if isinstance(first[0], LlvmTool) else walk.toolbox.stock("opt")
        assert isinstance(tool, LlvmTool)
        return tool.verifier_complaint(str(walk.case.program), walk.limits)
    except SetupError:
        return None


def _puns(walk: Walk, first: Stage) -> bool:
    """Whether an optimising clang departs from the reference only while it relies on C's aliasing rule (C99 6.5p7)."""
    clang = first[0] if isinstance(first[0], Clang) else walk.toolbox.stock("clang")
    flags = first[1] if clang is first[0] and "-O0" not in first[1] else ("-O2",)
    if walk.follow([(clang, flags)]).status != Kind.WRONG_RESULT:
        return False
    return walk.follow([(clang, (*flags, "-fno-strict-aliasing"))]).status == "ok"


def _of_source(walk: Walk) -> Iterator[Rewrite]:
    case = walk.case
    text = walk.toolbox.front_end.with_includes(case, walk.limits)
    if qualifiers := sorted({*_RESTRICT.findall(text)}):
        yield "`restrict`, which the kernel may break", _behind([f"#define {word}" for word in qualifiers], case)
    if re.search(r"(?<!static )\binline\b", text):
        yield "an `inline` function with no external definition", _behind(["#define inline"], case)
    impure = _ATTRIBUTES.sub(lambda found: _PURITY.sub("unused", found[0]), str(case.program))
    yield "the attribute `const` or `pure`, which the function may break", impure
    tested = (name for line in _CONDITION.findall(text) for name in re.findall(r"\b[A-Za-z_]\w*", line))
    names = sorted(name for name in {*tested, *_IMPLEMENTATION_MACRO.findall(text)} if not _NO_MACRO.fullmatch(name))
    if names:
        predefined = walk.toolbox.front_end.predefined(case, walk.limits)
        lines = [f"#undef {name}\n{predefined.get(name, '')}" for name in names]
        yield f"a macro that each compiler sets for itself, among {', '.join(names)[:200]}", _behind(lines, case)


def _behind(directives: Sequence[str], case: Case) -> str:
    return "\n".join([*directives, "#line 1", str(case.program)])


def _of_llvm(walk: Walk) -> Iterator[Rewrite]:
    text = str(walk.case.program)
    for what, pattern in _LLVM_PROMISES.items():
        # An attribute group may not be left empty.
        bare = re.sub(r"(?m)^(attributes #\d+ = )\{\s*\}", r'\1{ "none" }', re.sub(pattern, "", text))
        yield f"{what}, which the reference does not check", bare
    conventions = {name: "".join(_CONVENTION.findall(words)) for words, name in _DEFINITION.findall(text)}

    def matched(call: re.Match[str]) -> str:
        words, name = call.groups()
        if name not in conventions or "".join(_CONVENTION.findall(words)) == conventions[name]:
            return call[0]
        return f"call{conventions[name]}{_CONVENTION.sub('', words)}{name}("

    yield "a call whose calling convention is not its callee's, which is undefined", _CALL.sub(matched, text)


def _of_module(walk: Walk) -> Iterator[Rewrite]:
    module = walk.case.program
    assert isinstance(module, Module)

    def promises(inst: Inst) -> bool:
        return inst.op == "OpDecorate" and inst.args[1:] in (("Restrict",), ("FuncParamAttr", "NoAlias"))

    if not walk.case.origin:  # a generated module keeps them
        kept = module.with_insts(inst for inst in module.insts if not promises(inst))
        yield "`Restrict` or `NoAlias`, which the kernel may break", kept


_REWRITES: dict[Language, Callable[[Walk], Iterator[Rewrite]]] = {
    **dict.fromkeys(OPENCL_SOURCES, _of_source),
    Language.LLVM: _of_llvm,
    Language.SPIRV: _of_module,
}
