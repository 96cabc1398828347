"""Which reduced findings are one fault, by what is left of their cases."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from spvfuzz.errors import SpvfuzzError, UnsupportedError
from spvfuzz.judge import operations
from spvfuzz.judge.check import Judge
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.oracle import Oracle
from spvfuzz.judge.routes import bare, form_of, parse_route
from spvfuzz.judge.signatures import intrinsics, names_a_place
from spvfuzz.judge.stage import Stage
from spvfuzz.judge.standing import VALIDATOR
from spvfuzz.judge.walk import Walk
from spvfuzz.spirv.builder import section
from spvfuzz.spirv.module import NO_ID, Inst, Module
from spvfuzz.tools.base import Artifact, Form, Job

_FOLDER = "--simplify-instructions"
# Passes of spirv-opt that run the same code, so that a fault of one is a fault of the others.
_SAME_CODE = {
    "--ccp": _FOLDER,
    "--fold-spec-const-op-composite": _FOLDER,
    "--eliminate-local-multi-store": "--ssa-rewrite",
}
_CONTROL_FLOW = frozenset(("OpBranchConditional", "OpSwitch", "OpPhi"))
_WIDENINGS = frozenset(("OpSConvert", "OpUConvert"))
_MEETING, _COMPARISON = re.compile("OpControlBarrier|OpGroup"), re.compile(r"Op\w*(Equal|Than)")
_CARRIERS = ("OpFunctionCall", "OpReturnValue", "OpPhi")  # of a value, to the place where it does harm
_INDEXING = frozenset(
    ("OpIAdd", "OpISub", "OpIMul", "OpUMod", "OpBitwiseAnd", "OpBitwiseXor", "OpUConvert", "OpBitcast")
)
_ONLOOKERS = 2  # operations that a case may keep only so that the faulty one's result is used
# The parts in which complaints about one fault may differ.
_VARIANTS = (
    r"(?<=bit width: )\w+(Equal|Than)$|(?<=: Bitwise)(And|Or|Xor)\b",  # comparisons, and the operations on bits
    r"(?<=: )(?:[SU](?=[A-Z])|(?:Any|All)$)",  # one routine mostly writes an opcode's signed and unsigned forms alike
    r"(?<=function: llvm\.).*",  # a tool that lacks one of its own LLVM's intrinsics has fallen behind on several
    r"^(?:The Object|Result)(?= type .* from indexing)|(?<=indexing into the )[Cc]",  # inserted, or extracted
    r"(?<=\[OpConstant)\w+",
    r"(?<= operand )\w+\(N\)(?= requires one of these extensions)",
    r"(?<= decorated with )\w+(?= multiple times)",
    r"(?<=^No)(Uns|S)ignedWrap decoration may not be applied to \w+",  # it is kept, whatever replaces its operation
    r"(?<=^Expected ).* different (bit width )?from .*Result Type: \wConvert$",  # a number converted to its own type
    r"(?<= = G_)(SEXT|ZEXT|ANYEXT|TRUNC)\b",  # one rule says which casts of integers are legal
    # Wherever a stray merge instruction has landed.
    r"^(Block ID is already a merge block|Merge Block and Continue Target must|OpLoopMerge must immediately).*",
)
_SIBLINGS = re.compile("|".join(_VARIANTS))
_COMPUTES_NOTHING = re.compile(r"llvm\.(lifetime|mem|assume|dbg|experimental|spv|used|compiler|global_)")
_LIKE_A_BUILT_IN = re.compile(
    r"\b(convert_|atomic_|get_|vload|vstore|work_group_|sub_group_|read_image|write_image|native_)\w*(?=\([^(){};]*\)\s*\{)"
)
_LOOKS = 4  # or a flaky fault would seem cured
_MISTRANSLATIONS = (Kind.WRONG_RESULT, Kind.INVALID_OUTPUT, Kind.FALSE_REJECT)
_CONSTANT_CONVERSION = re.compile(r"Op\w*Convert\w*\(constant\)")
_LANGUAGE = re.compile(r"(?<= through) in .*")  # the languages of one front end share its checks of types


def _last_input(walk: Walk) -> tuple[list[Stage], Artifact | None]:
    """The stages of the case's route, and what the last of them is given."""
    case = walk.case
    tools = walk.toolbox.chain(parse_route(str(case.route)).specs, form_of(case)) or ()
    stages = [(tool, case.flags.get(tool.name, ())) for tool in tools]
    return stages, walk.follow(stages[:-1], heading_for=tools[-1].name).artifact if tools else None


def _intrinsics(judge: Judge, finding: Finding) -> tuple[str, ...]:
    """Of the faulty stage's input, if that is IR. The reader spells each out in operations that go by its type."""
    stages, given = _last_input(Walk(judge.toolbox, judge.limits, Oracle(finding.case, "unsupported")))
    with suppress(UnsupportedError):
        if given and given.form is Form.LLVM and stages[1:]:
            called = intrinsics(judge.toolbox.llvm_text(given, stages[-2][0], judge.limits))
            return tuple(sorted({name for name in called if not _COMPUTES_NOTHING.match(name)}))
    return ()


def _suspect_operations(judge: Judge, finding: Finding) -> Collection[str]:
    """Those of the faulty stage's own input, so that the way there plays no part; and if it can be seen which of them
    the stage touched, only those, since in a minimal case the fault is there."""
    oracle = judge.consult(finding.case)
    if (module := oracle.module) is None:
        return ()
    stages, given = _last_input(walk := Walk(judge.toolbox, judge.limits, oracle))
    if not stages:
        return operations.counted(module)
    *earlier, (tool, flags) = stages
    try:
        if given and earlier:
            module = walk.module_of(given, earlier[-1][0])
        names = operations.counted(module)
        written = given and finding.kind is Kind.WRONG_RESULT and tool.writes(given.form)
        if not given or not written or Form.SPIRV not in (given.form, written):
            return names
        output = tool.run(Job(given, walk.case, walk.env, flags, limits=judge.limits)).output
        result = walk.module_of(output, tool) if output else module
    except SpvfuzzError:
        return operations.counted(module)
    if given.form is not written:
        return names - operations.counted(result) or names
    if _SAME_CODE.get(finding.culprit, finding.culprit) == _FOLDER:  # its rules match several operations at once
        return names
    changed = operations.first_changed(module, result)
    if not finding.culprit or (changed and not any(map(operations.is_structure, changed))):
        return changed or names
    # A pass that only moves computations about would have shown its fault on any of them.
    return list(filter(operations.is_structure, names))


def _mistakes_a_name(judge: Judge, finding: Finding) -> bool:
    """Whether the fault goes once a function's name no longer starts as a built-in's does."""
    text = finding.case.program
    if not isinstance(text, str) or not (named := _LIKE_A_BUILT_IN.search(text)):
        return False
    renamed = replace(finding.case, program=re.sub(rf"\b{named[0]}\b", f"own_{named[0]}", text))
    return not judge.reproduces(finding, renamed)


def _needs_a_name(judge: Judge, finding: Finding) -> bool:
    """Whether the fault goes once every function of the module has a name."""
    module = finding.case.program
    if not isinstance(module, Module) or finding.tool == VALIDATOR:
        return False
    named = {inst.args[0] for inst in module.all("OpName")}
    if len(module.functions) < 2 or not (unnamed := [id for id in module.functions if id not in named]):
        return False
    at = next(at for at, inst in enumerate(module.insts) if section(inst.op) > section("OpName"))
    names = (Inst("OpName", NO_ID, NO_ID, (id, f"function{id}")) for id in unnamed)
    edited = replace(finding.case, program=module.with_insts((*module.insts[:at], *names, *module.insts[at:])))
    return not any(judge.reproduces(finding, edited) for _ in range(_LOOKS))


def refine(judge: Judge, finding: Finding) -> Finding:
    """A reduced finding with what is left of its case noted. If its signature was provisional, that joins it."""
    if _needs_a_name(judge, finding):
        finding = replace(finding, constructs=("a function without a name",))
    elif isinstance(finding.case.program, Module) and finding.tool != VALIDATOR:  # its faults go by the rule
        constructs = {f"{name}({shapes})" for name, shapes in operations.work(finding.case.program)}
        finding = replace(finding, constructs=tuple(sorted(constructs)))
    elif _mistakes_a_name(judge, finding):
        finding = replace(finding, constructs=("a function named like a built-in",))
    elif finding.kind is Kind.WRONG_RESULT:
        finding = replace(finding, constructs=_intrinsics(judge, finding))
    if not finding.provisional:
        return finding
    called = [name for name in finding.constructs if name.startswith("llvm.")]
    return replace(finding, operations=(*called, *sorted(_suspect_operations(judge, finding))))


def _same_trigger(a: Finding, b: Finding) -> bool:
    """One mishandled construct fails in many ways, by what uses its result: a crash here, a refusal there."""
    routes = [list(map(bare, str(finding.case.route).split(","))) for finding in (a, b)]
    smaller, larger = sorted((set(a.constructs), set(b.constructs)), key=len)
    more = {name for name in larger - smaller if not name.startswith(_CARRIERS)}
    # An uncommon operation, or one in a constant, is more likely a fault of its own than a mere user of the result.
    suspect = any(name.endswith("(constant)") or operations.rare([name.partition("(")[0]]) for name in more)
    close = bool(smaller) and smaller <= larger and len(more) <= _ONLOOKERS and not suspect
    return close and routes[0] == routes[1] and a.culprit == b.culprit


def _same_rarity(a: Finding, b: Finding) -> bool:
    """One uncommon construct that is translated wrongly, which one check or another notices, or none."""

    def subject(finding: Finding) -> str | None:
        names = {construct.partition("(")[0]: construct for construct in finding.constructs}
        rare, first = operations.rare(names), bare(str(finding.case.route).partition(",")[0])
        if finding.kind not in _MISTRANSLATIONS or finding.culprit or finding.tool != first:
            return None
        return names[min(rare)] if len(rare) == 1 and len(operations.telling(names)) <= _ONLOOKERS else None

    return (a.kind, a.symptom) != (b.kind, b.symptom) and subject(a) == subject(b) is not None


def _constant_conversions(a: Finding, b: Finding) -> bool:
    """A reader makes a cast of every conversion in a constant at one place. A folder has a rule for each."""
    alone = all(len(each.constructs) == 1 and _CONSTANT_CONVERSION.fullmatch(each.constructs[0]) for each in (a, b))
    return alone and (a.kind, a.symptom) == (b.kind, b.symptom) and not (a.culprit or b.culprit)


def _undefined_alike(a: Finding, b: Finding) -> bool:
    """One pass or one uncommon operation leaves outputs undefined for one reason, whatever then trips over that."""
    rare = operations.rare(a.operations or ())
    alike = rare == operations.rare(b.operations or ()) and bool(rare or a.culprit)
    return bool(a.undefined) and (a.undefined, a.culprit) == (b.undefined, b.culprit) and alike


def _essentials(a: Finding, b: Finding) -> tuple[set[str], set[str]]:
    """The operations of each, without those that only set the scene."""
    both = set(a.operations or ()), set(b.operations or ())
    # One routine chooses between the two, where a folder has a rule for each.
    if both[0] ^ both[1] == _WIDENINGS and len(both[0]) == len(both[1]) and not (a.culprit or b.culprit):
        return both[0] | _WIDENINGS, both[1] | _WIDENINGS
    differing = both[0] ^ both[1]
    # Beside an operation that they share, any comparison would do, and a collective in place of a barrier.
    for role in (_COMPARISON, *[_MEETING] * ("OpControlBarrier" in differing)):
        players = set(filter(role.match, differing))
        if all(each & players for each in both) and operations.telling(both[0] & both[1]):
            return both[0] - players, both[1] - players
    if all("OpControlBarrier" in each for each in both):  # each work-item has to find another's element
        return both[0] - _INDEXING, both[1] - _INDEXING
    # Where one pass errs in straight code, a branch around the same code changes nothing.
    if a.culprit and a.culprit == b.culprit and any(each and each.isdisjoint(_CONTROL_FLOW) for each in both):
        return both[0] - _CONTROL_FLOW or both[0], both[1] - _CONTROL_FLOW or both[1]
    return both


def _same_words(a: Finding, b: Finding) -> bool:
    alike = _LANGUAGE if a.kind is Kind.LATE_DIAGNOSTIC else _SIBLINGS
    if a.kind != b.kind or alike.sub("", a.symptom) != alike.sub("", b.symptom):
        return False
    # With no loop to work on, passes over loops have only their common search for loops to crash in.
    searching = all(each.culprit.startswith("--loop-") and not each.constructs for each in (a, b))
    return a.culprit == b.culprit or (a.kind is Kind.CRASH and (searching or names_a_place(a.symptom)))


def same_fault(a: Finding, b: Finding) -> bool:
    """Whether two reduced findings are duplicates. A reduction that stopped early has left more operations."""
    if a.tool != b.tool:
        return False
    if _same_rarity(a, b) or _constant_conversions(a, b) or _undefined_alike(a, b):
        return True
    if a.kind is b.kind is Kind.WRONG_RESULT and a.constructs == b.constructs and "llvm." in "".join(a.constructs):
        return a.culprit == b.culprit
    if a.culprit != b.culprit:
        a, b = (replace(finding, culprit=_SAME_CODE.get(finding.culprit, finding.culprit)) for finding in (a, b))
        if a.kind is Kind.CRASH and a.culprit == b.culprit and not names_a_place(a.symptom):
            return _same_trigger(a, b)
    if a.operations is None or b.operations is None or a.kind != b.kind:
        return _same_words(a, b) or _same_trigger(a, b)
    smaller, larger = sorted(_essentials(a, b), key=len)
    if smaller and smaller == larger and not (a.culprit != b.culprit and all(map(operations.is_structure, smaller))):
        return True
    if (a.symptom, a.culprit) != (b.symptom, b.culprit):
        return False
    if not smaller:
        return bool(a.culprit) or not larger
    if smaller <= larger and operations.telling(smaller):
        return True
    if a.kind is Kind.WRONG_RESULT and (called := operations.built_ins(smaller)) | operations.built_ins(larger):
        return bool(called) and called <= operations.built_ins(larger)
    if smaller <= larger:  # what every kernel has may well be in the case of another fault
        return len(operations.telling(larger)) <= ("OpBranchConditional" in larger)  # which needs a comparison
    return 2 * len(smaller & larger) >= len(smaller | larger)
