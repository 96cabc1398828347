"""A stand-in for spirv-opt that rewrites a module's assembly text: with planted faults, or faithfully.

Usage: standin.py SPIRV_DIS SPIRV_AS NAME[+NAME...] ARGUMENTS_OF_SPIRV_OPT...
It imports nothing of spvfuzz, so that it shares no mistake with it.
"""

import os
import random
import re
import signal
import subprocess
import sys


def _swap(old: str, new: str) -> tuple[str, str]:
    return rf" {old} ", f" {new} "


def _exchange(opcode: str) -> tuple[str, str]:
    return rf"({opcode} %\d+) (%\d+) (%\d+)$", r"\1 \3 \2"


FAULTS = {
    "sdiv-as-udiv": _swap("OpSDiv", "OpUDiv"),
    "smod-as-srem": _swap("OpSMod", "OpSRem"),
    "fmod-as-frem": _swap("OpFMod", "OpFRem"),
    "arithmetic-shift-as-logical": _swap("OpShiftRightArithmetic", "OpShiftRightLogical"),
    "less-as-less-or-equal": _swap("OpSLessThan", "OpSLessThanEqual"),
    "unordered-as-ordered": _swap("OpFUnordGreaterThan", "OpFOrdGreaterThan"),
    "sign-extension-lost": _swap("OpSConvert", "OpUConvert"),
    "unsigned-to-float-as-signed": _swap("OpConvertUToF", "OpConvertSToF"),
    "bit-field-sign-lost": _swap("OpBitFieldSExtract", "OpBitFieldUExtract"),
    "wide-product-unsigned": _swap("OpSMulExtended", "OpUMulExtended"),
    "carry-as-borrow": _swap("OpIAddCarry", "OpISubBorrow"),
    "any-as-all": _swap("OpAny", "OpAll"),
    "is-normal-as-is-finite": _swap("OpIsNormal", "OpIsFinite"),
    "atomic-max-unsigned": _swap("OpAtomicSMax", "OpAtomicUMax"),
    "atomic-or-as-xor": _swap("OpAtomicOr", "OpAtomicXor"),
    "scan-made-inclusive": _swap("ExclusiveScan", "InclusiveScan"),
    "saturating-add-as-halving": _swap("u_add_sat", "u_hadd"),
    "rint-as-round": _swap("rint", "round"),
    "sin-as-sinh": _swap("sin", "sinh"),
    "glsl-floor-as-trunc": _swap("Floor", "Trunc"),
    "glsl-most-significant-bit": _swap("FindSMsb", "FindUMsb"),
    "subtraction-reversed": _exchange("OpFSub"),
    "pointer-difference-reversed": _exchange("OpPtrDiff"),
    "select-arms-exchanged": (r"(OpSelect %\d+ %\d+) (%\d+) (%\d+)$", r"\1 \3 \2"),
    "shuffle-components-exchanged": (r"(OpVectorShuffle .*) (\d+) (\d+)$", r"\1 \3 \2"),
    "switch-case-lost": (r"^(OpSwitch %\d+ %\d+) -?\d{10,} %(\d+)(.* %\2\b)?", r"\1 77777 %\2\3"),
    "rounding-mode-lost": (r"^OpDecorate %\d+ FPRoundingMode RT[PN]$", ""),
    "saturation-lost": (r"^OpDecorate %\d+ SaturatedConversion$", ""),
    "packing-lost": (r"^OpDecorate %\d+ CPacked$", ""),
    "specialization-lost": (r"^OpDecorate %\d+ SpecId \d+$", ""),
    "specialization-operator": (r"(OpSpecConstantOp %\d+) IAdd", r"\1 ISub"),
    "initialiser-lost": (r"(OpVariable %\d+ (Function|Private)) %\d+$", r"\1"),
    "copy-lost": (r"^OpCopyMemory .*", ""),
    "barrier-lost": (r"^OpControlBarrier .*", ""),
    "local-id-as-global": (r"BuiltIn WorkgroupId$", "BuiltIn GlobalInvocationId"),
    "half-store-rounding": (r"(vstore_half\w*_r .*) RT[ZPN]$", r"\1 RTE"),
}
INVALID = {
    "float-negation-as-integer": _swap("OpFNegate", "OpSNegate"),
    "not-as-logical": _swap("OpNot", "OpLogicalNot"),
    "dot-as-product": _swap("OpDot", "OpFMul"),
}
# On this opcode it dies: with these last words, and by this signal or else with exit code 1.
FAILURES = {
    "mute-crash-on-popcount": ("OpBitCount", "", signal.SIGSEGV),
    "mute-crash-on-nan-test": ("OpIsNan", "", signal.SIGSEGV),
    "mute-crash-on-dynamic-insert": ("OpVectorInsertDynamic", "", signal.SIGSEGV),
    "assertion-on-remainder": ("OpUMod", "fold.cpp:{}: Assertion `width == 32' failed.", signal.SIGABRT),
    "assertion-on-exchange": ("OpAtomicExchange", "atomic.cpp:{}: Assertion `pointer' failed.", signal.SIGABRT),
    "refusal-of-infinity-test": ("OpIsInf", "error: line {}: cannot classify this value", None),
}
FAITHFUL = "faithful"


def _reorder(function: str, rng: random.Random) -> str:
    """Blocks in a random reverse post-order, which keeps each after its dominators; unreachable ones stay last."""
    head, *parts = re.split(r"^(?=%\d+ = OpLabel$)", function.removesuffix("OpFunctionEnd"), flags=re.MULTILINE)
    blocks = {part.split()[0]: part for part in parts}
    seen: set[str] = set()
    order: list[str] = []

    def visit(label: str) -> None:
        seen.add(label)
        branches = " ".join(re.findall(r"^Op(?:Branch|Switch)\w* .*", blocks[label], re.MULTILINE))
        targets = [word for word in branches.split() if word in blocks]
        rng.shuffle(targets)
        for target in targets:
            if target not in seen:
                visit(target)
        order.append(label)

    if blocks:
        visit(next(iter(blocks)))
    labels = [*reversed(order), *(label for label in blocks if label not in seen)]
    return head + "".join(blocks[label] for label in labels) + "OpFunctionEnd"


def _faithful(text: str) -> str:
    rng = random.Random(text)
    text = re.sub(r"%\d+ = OpFunction .*?OpFunctionEnd", lambda found: _reorder(found[0], rng), text, flags=re.DOTALL)
    ids = sorted(set(re.findall(r"%\d+", text)))
    numbers = dict(zip(ids, rng.sample(range(1, 2 * len(ids)), len(ids)), strict=True))
    return re.sub(r"%\d+", lambda found: f"%{numbers[found[0]]}", text)


def _fail(text: str, opcode: str, words: str, by: signal.Signals | None, has_passes: bool) -> None:
    # A refusal with no pass at all would be its validator's.
    if (at := text.find(f" {opcode} ")) >= 0 and (by or has_passes):
        print(words.format(at), file=sys.stderr, flush=True)
        if by:
            os.kill(os.getpid(), by)
        sys.exit(1)


def main() -> None:
    dis, assemble, name, *arguments = sys.argv[1:]
    if "-o" not in arguments:
        return
    at = arguments.index("-o")
    text = subprocess.check_output([dis, "--raw-id", "--no-indent", arguments[at - 1]], text=True)
    for each in name.split("+"):
        if each in FAILURES:
            _fail(text, *FAILURES[each], has_passes=at > 2)
        else:
            text = _faithful(text) if each == FAITHFUL else re.sub(*(FAULTS | INVALID)[each], text, flags=re.MULTILINE)
    version = text.partition("; Version: ")[2][:3]
    command = [assemble, "--preserve-numeric-ids", "--target-env", f"spv{version}", "-", "-o", arguments[at + 1]]
    subprocess.run(command, input=text, text=True, check=True)


if __name__ == "__main__":
    main()
