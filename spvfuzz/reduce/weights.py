"""The ordering: which of two cases is the simpler."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence

from spvfuzz.cases.case import C_LANGUAGES, Case, Language
from spvfuzz.edit.tokens import LEXEME, LOCAL_INCLUDE
from spvfuzz.judge.finding import size
from spvfuzz.reduce.problem import Weight
from spvfuzz.spirv.module import Module

CPP_LANGUAGES = (Language.OPENCL_CPP, Language.SYCL)

# What a module computes counts first, so that a value may give way to an input even where an input takes more
# instructions to declare, as in Vulkan. That is what makes the reduced cases of one fault look alike.
_WORK = {"OpLoad": 0, "OpAccessChain": 0, "OpFunctionParameter": 0, "OpFunction": 4}
_AMOUNT = re.compile(r"=([0-9]{1,9})$")


def weigh(case: Case) -> Weight:
    program = case.program
    count = size(case)
    if isinstance(program, Module):
        major, minor = _weigh_module(program)
        identity: object = (program.insts, program.version, len(program.names))
    else:
        includes = len(LOCAL_INCLUDE.findall(program)) if case.language in C_LANGUAGES and "include" in program else 0
        tight = len("".join(program.split()))
        major, minor = (includes, count), (tight, _untidiness(program), len(program), program)
        identity = program
    return Weight((*major, *_weigh_setting(case), *minor), count, hash((identity, _setting(case))))


def _setting(case: Case) -> int:
    launches = [
        (
            launch.global_size,
            launch.local_size,
            launch.offset,
            *launch.args.items(),
            *launch.spec.items(),
            len(launch.expected),
        )
        for launch in case.launches
    ]
    return hash((*launches, *case.flags.items(), case.build_options, case.route))


def neighbours(pieces: Sequence[Hashable]) -> Iterable[Hashable]:
    """Each run of four."""
    return zip(pieces, pieces[1:], pieces[2:], pieces[3:], strict=False)


def parts(case: Case) -> Iterable[Hashable]:
    program = case.program
    if isinstance(program, Module):
        return [*program.insts, _setting(case)]
    return [*neighbours(["", "", *(token for _, _, token in LEXEME.findall(program))]), _setting(case)]


def _untidiness(text: str) -> bool:
    """Whether some line is blank, ends in a space, or runs on after a statement. Tidy text wins though it is longer."""
    lines = text.strip("\n").split("\n")
    return any(line != line.rstrip() or not line or (line.lstrip()[:3] != "for" and ";" in line[:-1]) for line in lines)


def _weigh_module(module: Module) -> tuple[tuple[int, ...], tuple[object, ...]]:
    work = sum(_WORK.get(inst.op, 1) for inst in module.insts[len(module.preamble) :])
    operands = sum(len(inst.args) for inst in module.insts)
    detail = int(module.address_bits == 32)
    for op, _, _, args in module.preamble:
        if op in ("OpTypeInt", "OpTypeFloat"):
            detail += 256 * (args[0] != 32)
        elif op in ("OpConstant", "OpSpecConstant", "OpTypeVector"):
            detail += int(args[-1]).bit_length()
    controls = sum(arg != "None" for inst in module.insts for arg in inst.args if type(arg) is str)
    return (work, len(module.insts), operands), (detail, controls, module.version, len(module.names), module.bound)


def amount(flag: str) -> int:
    """The number in a flag such as `--loop-fission=16`, or 0."""
    found = _AMOUNT.search(flag)
    return int(found[1]) if found else 0


def _weigh_setting(case: Case) -> tuple[int, ...]:
    launches = case.launches
    data = [arg.data for launch in launches for arg in launch.args.values()]
    return (
        (case.route or "").count(","),
        sum(map(len, case.flags.values())),
        sum(amount(flag) for given in case.flags.values() for flag in given),
        len(case.build_options),
        len(launches),
        sum(math.prod(launch.global_size) + len(launch.global_size) + bool(launch.offset) for launch in launches),
        sum(len(launch.args) + sum(launch.args) + len(launch.spec) + len(launch.expected) for launch in launches),
        sum(map(len, data)),
        sum(len(held) - held.count(0) for held in data),
    )
