"""Samples: fragments of assembly with choices in them, and how one joins a module as an entry point of its own.

Instructions end at a line's end or at `;`, and each finds its own section. Code goes in the function `%main`, after
the label `%entry`, unless it stands between an OpFunction and an OpFunctionEnd. `{a,b}` is a choice; `{T=a,b}` also
names it, for `$T`. GLOBAL is the storage class of plain global variables. Ids that are not defined are made from their
names: `%uint`, `%size`, `%v3float`, `%uint_4`, `%spec_uint_4`, `%true`, `%null_T`, `%any_T` (an OpUndef), `%arr4_T`,
`%ptr_Function_T`, `%var_Workgroup_T`, `%fn_RESULT`, `%fn_RESULT__PARAMETER`, `%std` (the extended instructions).
"""

import itertools
import re
from collections.abc import Iterator
from random import Random
from string import Template

from spvfuzz.rules.environment import Environment, Version
from spvfuzz.rules.facts import Facts, Shape, implied
from spvfuzz.rules.from_grammar import lacking
from spvfuzz.rules.layout import TERMINATORS, is_note
from spvfuzz.rules.types import capabilities_for
from spvfuzz.spirv import text
from spvfuzz.spirv.builder import section
from spvfuzz.spirv.module import NO_ID, Id, Inst, Module

_CHOICE = re.compile(r"(?<!\$)\{(?:(\w+)=(?! ))?([^{}]*)\}")
_ID = re.compile(r"%(\w+)")
_SHARED = ("OpTypeVoid", "OpTypeBool", "OpTypeInt", "OpTypeFloat", "OpTypeVector", "OpTypeFunction", "OpExtInstImport")
_FUNCTIONS = re.compile(r"^%\w+ = OpFunction .*?^OpFunctionEnd$", re.MULTILINE | re.DOTALL)
_GLOBAL = re.compile(r"(%\w+ = )?Op(Type|Constant(?!Pipe)|SpecConstant|Variable \S+ (?!Function))")
_WIDTHS = {"char": 8, "short": 16, "int": 32, "long": 64}
SCALARS = {
    "bool": Shape("bool"),
    **{name: Shape("float", width) for name, width in (("half", 16), ("float", 32), ("double", 64))},
    **{f"u{name}": Shape("int", width) for name, width in _WIDTHS.items()},
    **{name: Shape("int", width, signed=True) for name, width in _WIDTHS.items()},
}
_MADE = {
    r"void": "OpTypeVoid",
    r"event": "OpTypeEvent",
    r"true": "OpConstantTrue %bool",
    r"false": "OpConstantFalse %bool",
    r"v(\d+)([a-z]+)": "OpTypeVector %{1} {0}",
    r"arr(\d+)_(\w+)": "OpTypeArray %{1} %uint_{0}",
    r"ptr_([A-Za-z]+)_(\w+)": "OpTypePointer {0} %{1}",
    r"var_([A-Za-z]+)_(\w+)": "OpVariable %ptr_{0}_{1} {0}",
    r"fn_(\w+)__(\w+)": "OpTypeFunction %{0} %{1}",
    r"fn_(\w+)": "OpTypeFunction %{0}",
    r"null_(\w+)": "OpConstantNull %{0}",
    r"any_(\w+)": "OpUndef %{0}",
    r"spec_([a-z]+)_(\d+)": "OpSpecConstant %{0} {1}",
    r"([a-z]+)_(0x\w+|\d+)": "OpConstant %{0} {1}",
}


def _filled(sample: str, picks: Iterator[str]) -> str:
    named = {}

    def fill(choice: re.Match[str]) -> str:
        named[choice[1]] = picked = next(picks)
        return picked

    return Template(_CHOICE.sub(fill, sample)).substitute(named)


def _options(sample: str) -> list[list[str]]:
    return [choice[2].split(",") for choice in _CHOICE.finditer(sample)]


def variants(sample: str) -> Iterator[str]:
    return (_filled(sample, iter(picks)) for picks in itertools.product(*_options(sample)))


def variant(sample: str, rng: Random) -> str:
    return _filled(sample, map(rng.choice, _options(sample)))


def empty(shader: bool, version: Version, address_bits: int = 64) -> Module:
    """The least that a sample can join."""
    capabilities = ("Shader",) if shader else ("Addresses", "Kernel")
    models = ("Logical", "GLSL450") if shader else (f"Physical{address_bits}", "OpenCL")
    insts = [Inst("OpCapability", args=(name,)) for name in capabilities]
    return Module((*insts, Inst("OpMemoryModel", args=models)), version)


class _Fragment:
    """A sample with no choices left, written out in full."""

    def __init__(self, sample: str, host: Module) -> None:
        self.shader = host.is_shader
        sample = sample.replace("GLOBAL", "Private" if self.shader else "CrossWorkgroup")
        sample = re.sub(r"(?<=[%_\d])size(?![a-z])", "uint" if host.address_bits == 32 else "ulong", sample)
        sample = "\n".join(line for part in re.split(r"[;\n]", sample) if (line := part.strip()))
        self.defined = {"main", "entry", *re.findall(r"^%(\w+) =", sample, re.MULTILINE)}
        self.preamble: list[str] = []
        self.locals: list[str] = []
        lines = list(filter(None, _FUNCTIONS.sub("", sample).split("\n")))
        code = [line for line in lines if not _GLOBAL.match(line) and not is_note(re.findall(r"Op\w+", line)[0])]
        for line in sorted((line for line in lines if line not in code), key=lambda line: not _GLOBAL.match(line)):
            self._declare(line)
        if not code or code[-1].split()[0] not in TERMINATORS:
            code.append("OpReturn")
        functions = _FUNCTIONS.findall(sample)
        self._make("\n".join([*functions, *code, "%void %fn_void"]))
        main = ["%main = OpFunction %void None %fn_void", "%entry = OpLabel", *self.locals, *code, "OpFunctionEnd"]
        self.text = "\n".join([*self.preamble, *functions, *main])

    def _declare(self, line: str) -> None:
        self._make(line)
        (self.locals if re.search(r"OpVariable \S+ Function", line) else self.preamble).append(line)

    def _make(self, lines: str) -> None:
        for name in _ID.findall(lines):
            if name not in self.defined and (definition := self._definition(name)):
                self.defined.add(name)
                self._declare(f"%{name} = {definition}")

    def _definition(self, name: str) -> str:
        if shape := SCALARS.get(name):
            kinds = {"int": f"Int {shape.width} {shape.signed:d}", "float": f"Float {shape.width}", "bool": "Bool"}
            return f"OpType{kinds[shape.kind]}"
        if name == "std":
            return 'OpExtInstImport "{}"'.format("GLSL.std.450" if self.shader else "OpenCL.std")
        for pattern, definition in _MADE.items():
            if found := re.fullmatch(pattern, name):
                return definition.format(*found.groups())
        return ""


def join(host: Module, sample: str, env: Environment) -> Module | None:
    """The host with the sample added, and the capabilities that it needs. None if it needs the other kind of host.

    `%main` gets an OpEntryPoint, and in a shader a work-group size, unless the sample speaks of them itself.
    """
    if host.is_shader and "CrossWorkgroup" in sample and env.api != "vulkan":  # there a rule tells what is wrong
        return None
    fragment = text.parse(_Fragment(sample, host).text)
    ids = {id: Id(id + host.bound) for id in fragment.names}
    shared = {(inst.op, inst.args): inst.result for inst in host.preamble if inst.op in _SHARED}
    added = []
    for inst in fragment.insts:
        renamed = inst.substitute(ids)._replace(result=ids.get(inst.result, NO_ID))
        if (inst.op, renamed.args) in shared and f"%{fragment.names[inst.result]} =" not in sample:
            ids[inst.result] = shared[inst.op, renamed.args]
        else:
            added.append(renamed)
    # A decoration may name a shared type before the line that shows it to be shared.
    added = [inst.substitute({Id(id + host.bound): new for id, new in ids.items()}) for inst in added]
    names = {**{ids[id]: name for id, name in fragment.names.items()}, **host.names}
    own = Facts(Module(tuple(added), host.version), env)
    main = next(ids[id] for id, name in fragment.names.items() if name == "main")
    notes = list(own.module.preamble)
    if "OpEntryPoint" not in sample:
        title = next(name for n in itertools.count() if (name := f"sample{n or ''}") not in host.entry_points)
        model = "GLCompute" if host.is_shader else "Kernel"
        notes.append(Inst("OpEntryPoint", args=(model, main, title, *own.interface(main))))
    if host.is_shader and not re.search("LocalSize|WorkgroupSize|OpEntryPoint", sample):
        notes.append(Inst("OpExecutionMode", args=(main, "LocalSize", 1, 1, 1)))
    replaced = {inst.op for inst in notes} & {"OpMemoryModel"}
    preamble = [inst for inst in host.preamble if inst.op not in replaced] + notes
    functions = sorted([*host.functions.values(), *own.module.functions.values()], key=lambda each: bool(each.blocks))
    body = [inst for function in functions for inst in function.insts()]
    needed = _capabilities(Facts(host.with_insts([*preamble, *body]), env), added)
    if needed is None:
        return None
    preamble += (Inst("OpCapability", args=(name,)) for name in needed)
    preamble.sort(key=lambda inst: section(inst.op))
    return Module((*preamble, *body), host.version, names)


def _capabilities(facts: Facts, added: list[Inst]) -> list[str] | None:
    """Those that are still to be declared."""
    foreign = {"Kernel", "Addresses"} if facts.module.is_shader else {"Shader"}
    if foreign & implied(inst.args[0] for inst in added if inst.op == "OpCapability"):
        return None
    needed: list[str] = []
    for inst in added:
        for choices in [*(entry.capabilities for entry in lacking(facts, inst)), *capabilities_for(facts, inst)]:
            if (facts.capabilities | implied(needed)).isdisjoint(choices):
                fitting = [name for name in choices if not foreign & implied([name])]
                if not fitting:
                    return None
                needed.append(fitting[0])
    return needed
