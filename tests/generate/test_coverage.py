"""What the generator reaches, and that spirv-val accepts it. Run this file as a script to rewrite docs/coverage.md."""

import re
import subprocess
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest
from rows import every_row

from spvfuzz.generate.cases import generate
from spvfuzz.generate.choices import Seeded
from spvfuzz.generate.features import Profile
from spvfuzz.generate.kernels import draft
from spvfuzz.kernel.layout import Layout
from spvfuzz.kernel.to_spirv.module import print_spirv
from spvfuzz.kernel.tree import Dialect
from spvfuzz.reference.instructions import interpreted
from spvfuzz.reference.machine import EXTENDED
from spvfuzz.spirv.binary import encode
from spvfuzz.spirv.grammar import extended, grammar
from spvfuzz.toolchain.find import find
from spvfuzz.tools.base import Artifact, Form, Job

PAGE = Path(__file__).parents[2] / "docs" / "coverage.md"
MARKER = "<!-- The rest is written by tests/generate/test_coverage.py. -->\n"
LIBRARIES = {Dialect.KERNEL: "OpenCL.std", Dialect.VULKAN: "GLSL.std.450"}
DECLARATIVE = ("Type-Declaration", "Annotation", "Debug", "Mode-Setting", "Extension")
STRUCTURAL = ("OpFunction", "OpFunctionParameter", "OpFunctionEnd", "OpLabel")


def printed(kernel):
    return print_spirv(Layout(kernel))


@cache
def usual(dialect):
    return [printed(draft(Seeded(f"{dialect} {seed}"), dialect, 1, None, Profile()).kernel) for seed in range(500)]


def names(modules):
    insts = [inst for found in modules for inst in found.module.insts]
    return {inst.op for inst in insts}, {inst.args[1] for inst in insts if inst.op == "OpExtInst"}


@cache
def reached(dialect):
    return names([*usual(dialect), *map(printed, every_row(dialect))])


def is_declaration(opcode):
    return opcode in STRUCTURAL or (opcode != "OpExtInst" and grammar().opcodes.by_name[opcode].family in DECLARATIVE)


def table(title, heads, marks):
    groups = defaultdict(list)
    for name, row in marks.items():
        groups[row].append(name)
    lines = [f"## {title}", "", f"| {' | '.join(heads)} | count | instructions |", "| --- " * (len(heads) + 2) + "|"]
    for row, members in sorted(groups.items(), reverse=True):
        lines.append(f"| {' | '.join(row)} | {len(members)} | {' '.join(sorted(members))} |")
    return "\n".join(lines)


def tables():
    def mark(holds):
        return "yes" if holds else "no"

    kernel, vulkan = (reached(dialect)[0] for dialect in LIBRARIES)
    core = {
        op[2:]: (
            mark(op in kernel),
            mark(op in vulkan),
            "declaration" if is_declaration(op) else mark(op in interpreted()),
        )
        for op in kernel | vulkan | interpreted()
        if op in grammar().opcodes.by_name
    }
    parts = [table("Core opcodes", ("generated, Kernel", "generated, Vulkan", "interpreted"), core)]
    for dialect, library in LIBRARIES.items():
        every = [entry.name for entry in extended(library).opcodes.by_number.values()]
        marks = {name: (mark(name in reached(dialect)[1]), mark(name in EXTENDED[library])) for name in every}
        parts.append(table(library, ("generated", "interpreted"), marks))
    return "\n" + "\n\n".join(parts) + "\n"


@pytest.mark.parametrize("dialect", LIBRARIES)
def test_500_modules_are_valid(dialect):
    validator = find("spirv-val").path
    for seed, found in enumerate([*usual(dialect), *map(printed, every_row(dialect))]):
        command = [validator, "--target-env", found.target_env, "-"]
        done = subprocess.run(command, input=encode(found.module), capture_output=True)
        assert done.returncode == 0, (seed, done.stderr.decode())


@pytest.mark.parametrize(("dialect", "instructions"), [(Dialect.KERNEL, 125), (Dialect.VULKAN, 60)])
def test_500_modules_cover_the_language(dialect, instructions):
    opcodes, library = names(usual(dialect))
    assert len(opcodes) >= 170
    assert len(library) >= instructions
    assert {found.module.version for found in usual(dialect)} == {(1, minor) for minor in range(7)}


def test_both_address_widths_are_generated():
    assert {found.module.address_bits for found in usual(Dialect.KERNEL)} == {32, 64}


@pytest.mark.parametrize("dialect", LIBRARIES)
def test_all_that_is_generated_is_interpreted(dialect):
    opcodes, library = reached(dialect)
    assert {op for op in opcodes - interpreted() if not is_declaration(op)} == set()
    assert library <= EXTENDED[LIBRARIES[dialect]].keys()


def test_the_optimiser_gets_to_see_truth_values_that_become_floats(toolbox):
    clang, found = toolbox.get("clang"), set()
    for seed in range(3):
        case = generate("opencl-c", seed, bodies=6, features=["idioms", "float", "conversions"]).case
        ir = clang.run(Job(Artifact(Form.SOURCE, case.program.encode()), case, "opencl1.2", ("-S", "-O2"))).output
        found.update(re.findall(rb"([su])itofp i1 ", ir.data))
    assert found == {b"s", b"u"}


def test_the_page_is_current():
    assert PAGE.read_text().partition(MARKER)[2] == tables(), (
        "run: PYTHONPATH=tests python tests/generate/test_coverage.py"
    )


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARKER)[0] + MARKER + tables())
    for flavour in LIBRARIES:
        print(flavour, "opcodes: {}, extended instructions: {}".format(*map(len, names(usual(flavour)))))
    print("opcodes in either:", len(names([found for flavour in LIBRARIES for found in usual(flavour)])[0]))
