"""What several tools need to know of a job: its target, build options and specialization values."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from spvfuzz.cases.case import Case, Launch
from spvfuzz.errors import InputError
from spvfuzz.spirv import binary, literals
from spvfuzz.spirv.module import Module
from spvfuzz.tools.base import Job


@lru_cache(maxsize=2)
def module_of(data: bytes) -> Module:
    return binary.decode(data)


def input_module(job: Job) -> Module:
    """A route's first stage is given the case's own, which need not be decoded again."""
    own = job.case.program
    return own if isinstance(own, Module) and binary.encode(own) is job.input.data else module_of(job.input.data)


def spirv_version(target_env: str) -> tuple[int, int]:
    """The newest SPIR-V that an OpenCL or universal environment takes."""
    if match := re.search(r"spv1\.(\d)", target_env):
        return 1, int(match[1])
    return (1, 2) if target_env.startswith("opencl2.2") else (1, 0)


def address_bits(case: Case) -> int:
    module = case.program if isinstance(case.program, Module) else case.twin
    if module is not None:
        return module.address_bits
    return 32 if re.search(r'^target triple = "spir(v32[^"-]*)?["-]', str(case.program), re.MULTILINE) else 64


def build_options(case: Case) -> list[str]:
    """The case's options with include folders made absolute, since tools run in a scratch folder."""
    options, words = [], iter(case.build_options)
    for word in words:
        if word.startswith("-I"):
            word = f"-I{Path(word[2:] or next(words, '.')).absolute()}"
        options.append(word)
    return options


def specializations(module: Module, launch: Launch) -> Mapping[int, tuple[int, int]]:
    """The width and bit pattern for each SpecId that the launch sets and the module still has; a Boolean is 1 wide."""
    found = {}
    for target, decorations in module.decorations.items():
        spec_id = decorations.get("SpecId", (None,))[0]
        if spec_id not in launch.spec or target not in module.defs:
            continue
        type, value = module.defs[module.defs[target].type], launch.spec[spec_id]
        if type.op == "OpTypeBool":
            found[spec_id] = 1, int(value.lower() not in ("0", "false"))
            continue
        try:
            found[spec_id] = type.args[0], literals.parse_number(value, type)
        except ValueError:
            raise InputError(f"{value[:40]!r} is no value for specialization constant {spec_id}") from None
    return found
