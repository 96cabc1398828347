"""Which reduced findings are one fault, by what is left of their cases."""

import re
from dataclasses import replace

from spvfuzz.cases.case import Language
from spvfuzz.judge import operations
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.judge.remains import SAME_CODE
from spvfuzz.judge.routes import bare
from spvfuzz.judge.signatures import names_a_place

_CONTROL_FLOW = frozenset(("OpBranchConditional", "OpSwitch", "OpPhi", "OpFunctionCall", "OpReturnValue"))
_WIDENINGS = frozenset(("OpSConvert", "OpUConvert"))
_MEETING, _COMPARISON = re.compile("OpControlBarrier|OpGroup"), re.compile(r"Op\w*(Equal|Than)")
_INDEXING = re.compile(r"Op(IAdd|ISub|IMul|UMod|BitwiseAnd|BitwiseXor|UConvert|Bitcast|ConvertFTo[SU])")
_ONLOOKERS = 2  # operations that a case may keep only so that the faulty one's result is used
# The parts in which complaints about one fault may differ.
_VARYING = (
    r"(?<=: Bitwise)(And|Or|Xor)\b",
    r"^Expected (vector sizes of|scalar or vector type as) Result Type.*: Select$",  # what SPIR-V 1.4 first allows
    r"^(Array stride|Structure member) .*(?= in the Uniform storage class)",  # one layout breaks several of its rules
    r"(?<=Unsupported )\w+(?= int size)",
    r"(?<=: )(?:[SU](?=[A-Z])|(?:Any|All)$)",  # one routine mostly writes an opcode's signed and unsigned forms alike
    r"(?<=function: llvm\.).*",  # a tool that lacks one of its own LLVM's intrinsics has fallen behind on several
    r"^(?:The Object|Result)(?= type .* from indexing)|(?<=indexing into the )[Cc]",  # inserted, or extracted
    r"(?<=\[OpConstant)\w*",
    r"(?<= operand )\w+\(N\)(?= requires one of these extensions)",
    r"(?<= decorated with )\w+(?= multiple times)",
    r"(?<=^Expected ).* different (bit width )?from .*Result Type: \wConvert$",  # a number converted to its own type
    r"(?<= = G_)(SEXT|ZEXT|ANYEXT|TRUNC)\b",  # one rule says which casts of integers are legal
    r"(?<=legalize instruction: )ID(, ID)? = G_(BUILD_VECTOR|UNMERGE_VALUES|CONCAT_VECTORS).*",  # a vector, in pieces
    # Wherever a stray merge instruction has landed.
    r"^(Block ID is already a merge block|Merge Block and Continue Target must|OpLoopMerge must immediately).*",
)
_SIBLINGS = re.compile("|".join(f"(?P<part{at}>{part})" for at, part in enumerate(_VARYING)))
_MISTRANSLATIONS = (Kind.WRONG_RESULT, Kind.INVALID_OUTPUT, Kind.FALSE_REJECT)
_LANGUAGE = re.compile(r"(?<= through) in .*")  # the languages of one front end share its checks of types


def _same_trigger(a: Finding, b: Finding) -> bool:
    """One mishandled construct fails in many ways, by what uses its result: a crash here, a refusal there."""
    routes = [list(map(bare, str(finding.case.route).split(","))) for finding in (a, b)]
    smaller, larger = sorted((set(a.constructs), set(b.constructs)), key=len)
    more = larger - smaller
    # An uncommon operation, or one in a constant, is more likely a fault of its own than a mere user of the result.
    suspect = any(name.endswith("(constant)") or operations.rare([name.partition("(")[0]]) for name in more)
    telling = bool(smaller) and (bool(a.culprit) or not all(map(operations.is_everywhere, smaller)))
    close = telling and smaller <= larger and len(more) <= _ONLOOKERS and not suspect
    return close and routes[0] == routes[1] and a.culprit == b.culprit


def _shapeless(finding: Finding) -> Finding:
    """A folder has its rules by opcode, whatever the shapes of the operands."""
    return replace(finding, constructs=tuple(re.sub(r"\((?!constant).*", "", name) for name in finding.constructs))


def _same_rarity(a: Finding, b: Finding) -> bool:
    """One uncommon construct that is translated wrongly, which one check or another notices, or none. Of two refusals,
    one may also need another uncommon operation to take the result."""

    def subjects(finding: Finding) -> set[str]:
        names = {construct.partition("(")[0]: construct for construct in finding.constructs}
        first = bare(str(finding.case.route).partition(",")[0])
        if finding.kind not in _MISTRANSLATIONS or finding.culprit or finding.tool != first:
            return set()
        rare = {names[name] for name in operations.rare(names)} | set(filter(operations.is_odd, finding.constructs))
        return rare if len(operations.telling(names)) <= _ONLOOKERS else set()

    fewer, more = sorted((subjects(a), subjects(b)), key=len)
    alike = fewer == more or (fewer < more and a.kind is b.kind is Kind.FALSE_REJECT)
    return (a.kind, a.symptom) != (b.kind, b.symptom) and len(fewer) == 1 and alike


def _undefined_alike(a: Finding, b: Finding) -> bool:
    """One pass or one uncommon operation leaves outputs undefined for one reason, whatever then trips over that."""
    rare = operations.rare(a.operations or ())
    alike = rare == operations.rare(b.operations or ()) and bool(rare or a.culprit)
    return bool(a.undefined) and (a.undefined, a.culprit) == (b.undefined, b.culprit) and alike


def _essentials(a: Finding, b: Finding) -> tuple[set[str], set[str]]:
    """The operations of each, without those that only set the scene."""
    both = set(a.operations or ()), set(b.operations or ())
    differing = both[0] ^ both[1]
    # One routine chooses between the two, where a folder has a rule for each.
    if differing == _WIDENINGS and len(both[0]) == len(both[1]) and not (a.culprit or b.culprit):
        return both[0] | _WIDENINGS, both[1] | _WIDENINGS
    # Beside an operation that they share, any comparison would do, and a collective in place of a barrier.
    for role in (_COMPARISON, *[_MEETING] * ("OpControlBarrier" in differing)):
        players = set(filter(role.match, differing))
        if all(each & players for each in both) and operations.telling(both[0] & both[1]):
            return both[0] - players, both[1] - players
    # Each work-item has to find another's element, or its own number of turns.
    if "OpControlBarrier" in both[0] and all(map(_INDEXING.fullmatch, differing)):
        return both[0] - differing, both[1] - differing
    # Where one pass errs in straight code, a branch or a call around the same code changes nothing.
    if a.culprit and a.culprit == b.culprit and any(each and each.isdisjoint(_CONTROL_FLOW) for each in both):
        return both[0] - _CONTROL_FLOW or both[0], both[1] - _CONTROL_FLOW or both[1]
    return both


def _same_words(a: Finding, b: Finding) -> bool:
    alike = _LANGUAGE if a.kind is Kind.LATE_DIAGNOSTIC else _SIBLINGS
    if a.kind != b.kind or len({alike.sub(lambda part: part.lastgroup or "", each.symptom) for each in (a, b)}) > 1:
        return False
    # With no loop to work on, passes over loops have only their common search for loops to crash in.
    empty = (each.case.language is Language.SPIRV and not each.constructs for each in (a, b))
    searching = all(empty) and all(each.culprit.startswith("--loop-") for each in (a, b))
    return a.culprit == b.culprit or (a.kind is Kind.CRASH and (searching or names_a_place(a.symptom)))


def same_fault(a: Finding, b: Finding) -> bool:
    """Whether two reduced findings are duplicates. A reduction that stopped early has left more operations."""
    if a.tool != b.tool:
        return False
    if (a.cause or b.cause) and None not in (a.cause, b.cause):
        passes = {SAME_CODE.get(each.culprit, each.culprit) for each in (a, b)}
        return a.id == b.id or (a.cause == b.cause and len(passes) == 1)
    if _same_rarity(a, b) or _undefined_alike(a, b):
        return True
    if a.kind is b.kind is Kind.WRONG_RESULT and a.constructs == b.constructs and "llvm." in "".join(a.constructs):
        return a.culprit == b.culprit
    if a.culprit != b.culprit:
        a, b = (replace(finding, culprit=SAME_CODE.get(finding.culprit, finding.culprit)) for finding in (a, b))
        if a.kind is Kind.CRASH and a.culprit == b.culprit and not names_a_place(a.symptom):
            return _same_trigger(_shapeless(a), _shapeless(b))
    if a.operations is None or b.operations is None or a.kind != b.kind:
        return _same_words(a, b) or _same_trigger(a, b)
    smaller, larger = sorted(_essentials(a, b), key=len)
    # Two passes may call one routine for an operation, but then it goes wrong in one way.
    unrelated = a.culprit != b.culprit and (a.undefined != b.undefined or all(map(operations.is_structure, smaller)))
    if smaller and smaller == larger and not unrelated:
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
    shared = smaller & larger  # and any fault may need a comparison and a choice to show
    telling = a.culprit or not all(map(_COMPARISON.match, operations.telling(shared)))
    return bool(telling) and 2 * len(shared) >= len(smaller | larger)
