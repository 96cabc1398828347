"""The `piglit` format: a kernel under the header that cl-program-tester reads."""

import re
from dataclasses import replace

import numpy as np

from spvfuzz.cases import arguments, files, values
from spvfuzz.cases.case import Case, Expected, Language, Launch
from spvfuzz.export.material import Fixture, Inexpressible, Material, one_line, plain
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.trail import Step
from spvfuzz.tools.opencl import OpenCL

_EXTENSIONS = {"cl_khr_fp64": r"\bdouble", "cl_khr_fp16": r"\bcl_khr_fp16\b"}
_HOME = "it belongs in tests/cl/program/execute of piglit"
_HIDDEN = re.compile(r"^# spvfuzz: (arg_in|kernel_name|build_options): (.{0,40})", re.MULTILINE)


def _checkable(expected: Expected) -> Expected | None:
    """As piglit should be told it, or None where it would fail a sound driver.

    It passes any number where it expects a NaN or an infinity, so exact floats go as their bits.
    """
    dtype = values.dtype(expected.type)
    if dtype.kind == "f" and not expected.ulps and not np.isnan(values.unpack(expected.type, expected.data)).any():
        bits = values.type_name(f"<u{dtype.itemsize}", values.components(expected.type))
        expected = expected if expected.tolerance else replace(expected, type=bits)
    absolute = expected.tolerance and dtype.kind == "f"  # it takes the bits of such a tolerance for ULPs
    return expected if arguments.render_output(expected).plain and not absolute else None


def _launch(launch: Launch, number: int) -> Launch:
    told = {index: _checkable(expected) for index, expected in launch.expected.items()}
    name = re.sub(r"[^\w -]", "", launch.name) or f"test {number}"
    return replace(launch, name=name, expected={index: each for index, each in told.items() if each})


def _objects(expected: Expected, data: bytes) -> bool:
    """Whether piglit fails a buffer that holds `data`."""
    want, got = values.unpack(expected.type, expected.data), values.unpack(expected.type, data[: len(expected.data)])
    if want.dtype.kind != "f":
        return bool((abs(want.astype(object) - got.astype(object)) > expected.tolerance).any())
    with np.errstate(all="ignore"):
        apart = abs(got.astype(float) - want.astype(float)) > expected.ulps * np.spacing(abs(want)).astype(float)
    return bool((apart | (np.isnan(got) & ~np.isnan(want))).any())


def _on_driver(material: Material) -> tuple[Step, OpenCL]:
    step = material.last
    if not isinstance(step.tool, OpenCL) or step.before:
        raise Inexpressible("it gives source to an OpenCL driver, and this route does not")
    if material.finding.kind is Kind.FORBIDDEN_OUTCOME:
        raise Inexpressible("it expects one result, and the memory model allows several")
    return step, step.tool


def _config(case: Case, name: str, driver: OpenCL | None) -> dict[str, str]:
    """Nothing in it may make piglit skip the faulty driver. To piglit, one of OpenCL 3.0 has only OpenCL C 1.2."""
    needed = [extension for extension, sign in _EXTENSIONS.items() if re.search(sign, str(case.program))]
    needed = [extension for extension in needed if not driver or extension in driver.capabilities.extensions]
    config = {"name": name, "clc_version_min": "20" if "-cl-std=CL2.0" in case.build_options and not driver else "12"}
    return config | ({"require_device_extensions": " ".join(needed)} if needed else {}) | dict(case.config)


def write(material: Material) -> Fixture:
    case, step, driver, settings = material.case, None, None, []
    if case.language is not Language.OPENCL_C:
        raise Inexpressible("it takes kernels in OpenCL C only")
    if material.found:
        step, driver = _on_driver(material)
        case = replace(step.job.case, build_options=tuple(driver.options(step.job)))
        settings = [flag for flag in step.job.flags if flag not in case.build_options]
    if any(" " in option for option in case.build_options):
        raise Inexpressible("a build option has a space in it")
    # Left to itself, piglit asks for the device's newest OpenCL C, and drivers take 1.2.
    standard = ("-cl-std=CL1.2",) * (not any(option.startswith("-cl-std") for option in case.build_options))
    launches = tuple(_launch(launch, at + 1) for at, launch in enumerate(case.launches))
    case = replace(plain(case), launches=launches, config=_config(case, material.name, driver))
    case = replace(case, build_options=(*case.build_options, *standard))
    if step and material.finding.kind is Kind.WRONG_RESULT:
        pairs = zip(launches, step.reply.buffers, strict=False)
        if not any(_objects(held, got[index]) for launch, got in pairs for index, held in launch.expected.items()):
            raise Inexpressible("it cannot check the wrong element: a NaN, an infinity, or one beside unspecified ones")
    elif not step and not any(launch.expected for launch in launches):
        raise Inexpressible("it can check none of the kernel's outputs")
    text = files.render(case)
    if hidden := _HIDDEN.search(text):
        raise Inexpressible(f"its header has no words for `{hidden[1]}: {hidden[2]}`")
    needs = [one_line(f"it fails only with {' '.join(settings)} in the environment")] * bool(settings)
    # In piglit's own comments, since the header must be the first of C's.
    comment = "".join(f"# {re.sub(r'[*%]', ' ', line)}\n" for line in [*material.about, *needs])
    return Fixture(text.replace("[config]", f"{comment}[config]", 1), ".cl", "; ".join([_HOME, *needs]))
