"""The `dartagnan` format: a file that Dartagnan reads, with the answer that it should give."""

from dataclasses import replace
from pathlib import Path

from spvfuzz.cases.case import Language
from spvfuzz.export.material import Fixture, Inexpressible, Material
from spvfuzz.judge import second_opinion, subjects
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.reproduction import disputed_question
from spvfuzz.model.litmus import reader
from spvfuzz.model.litmus.placement import Flavour, place
from spvfuzz.spirv.module import Inst, Module
from spvfuzz.tools.dartagnan import BOUND, Batch


def _with_narrow_ids(module: Module) -> Module:
    """A litmus test's kernel for 32-bit addresses. It has 64-bit integers only as work-item ids, which it truncates."""
    widths = {inst.args[0]: inst.result for inst in module.all("OpTypeInt")}
    same = {inst.result: inst.args[0] for inst in module.insts if inst.op == "OpUConvert"}
    same |= {widths[64]: widths[32]} if 64 in widths else {}
    kept = (inst for inst in module.insts if inst.result not in same and inst.args != ("Int64",))
    narrow = Inst("OpMemoryModel", args=("Physical32", "OpenCL"))
    return module.with_insts(narrow if inst.args[:1] == ("Physical64",) else inst.substitute(same) for inst in kept)


def _exhibit(material: Material) -> second_opinion.Exhibit:
    case = material.case
    if case.language is Language.LITMUS:
        flavour = Flavour.VULKAN if str(case.target_env).startswith("vulkan") else Flavour.KERNEL
        case = subjects.of_test(case, place(reader.read(str(case.program))), flavour).oracle.case
        assert isinstance(case.program, Module)
        case = replace(case, program=_with_narrow_ids(case.program))
    if not isinstance(case.program, Module) or len(case.launches) != 1:
        raise Inexpressible("it takes a litmus test, or SPIR-V with one launch")
    if (
        case.program.address_bits == 64
        and case.is_opencl
        and any("BuiltIn" in each for each in case.program.decorations.values())
    ):
        raise Inexpressible("Dartagnan takes work-item ids of 32 bits only")
    return second_opinion.of_module(case.program, case.launches[0])


def _question(material: Material) -> tuple[Batch, bool]:
    if material.found:
        if material.found.kind is not Kind.MODEL_MISMATCH:
            raise Inexpressible(
                f"it tests Dartagnan, and would give the same answer once {material.found.tool} is fixed"
            )
        return disputed_question(material.judge, material.found)
    # The last question on outcomes is whether there is any but those allowed. Without one, it is about races.
    batch, ours = second_opinion.questions(_exhibit(material), ())[0]
    name = list(batch.files)[-1]
    return Batch({name: batch.files[name]}, batch.property, batch.is_vulkan), ours[name].holds


def write(material: Material) -> Fixture:
    batch, passes = _question(material)
    ((name, text),) = batch.files.items()
    target, answer = "vulkan" if batch.is_vulkan else "opencl", "PASS" if passes else "FAIL"
    options = f"--target={target} --method=eager --bound={BOUND} --property={batch.property}"
    expected = f"Dartagnan should say {answer} under the {target} model, with {options}"
    suffix = Path(name).suffix
    mark = ";" if suffix == ".spvasm" else "//"
    comment = "".join(f"{mark} {line.replace('@', ' ')}\n" for line in [*material.about, expected])
    # A litmus test starts with its title.
    return Fixture(comment + text if suffix == ".spvasm" else f"{text.rstrip()}\n\n{comment}", suffix, expected)
