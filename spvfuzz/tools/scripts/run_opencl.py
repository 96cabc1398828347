"""Builds an OpenCL program and launches its kernels. It needs only pyopencl, so it can travel with a bug report.

    OCL_ICD_VENDORS=/path/to/driver.so python run_opencl.py PROGRAM LAUNCH.json [DEVICE]

PROGRAM is OpenCL C or a SPIR-V binary. launcher.py, which belongs beside this file, tells the rest.
"""

import json
import os
import sys
from functools import cache
from typing import Any

os.environ["PYOPENCL_NO_CACHE"] = "1"
if "OCL_ICD_VENDORS" in os.environ:
    os.environ.pop("OCL_ICD_FILENAMES", None)  # it would add other drivers to the one asked for

import launcher
import pyopencl as cl

SPIRV_MAGIC = b"\x03\x02\x23\x07"
ERRORS = {code: f"CL_{name}" for name, code in vars(cl.status_code).items() if name.isupper()}
QUERIES = """name version driver_version type extensions address_bits il_version opencl_c_version opencl_c_all_versions
    opencl_c_features single_fp_config max_work_group_size max_work_item_sizes local_mem_size max_constant_args
    max_constant_buffer_size max_parameter_size"""


def devices() -> list[Any]:
    return [device for platform in cl.get_platforms() for device in platform.get_devices()]


@cache
def open_device(index: int) -> tuple[Any, Any]:
    """A context and its queue. Both are kept: on some drivers a queue does not keep its context alive."""
    context = cl.Context([devices()[index]])
    return context, cl.CommandQueue(context)


def describe(device: Any) -> dict[str, Any]:
    facts: dict[str, Any] = {"title": f"{device.platform.name}: {device.name}, driver {device.driver_version}"}
    for query in QUERIES.split():
        try:
            value = getattr(device, query)
        except cl.Error:  # a query from a later OpenCL than the driver's
            continue
        versioned = query in ("opencl_c_all_versions", "opencl_c_features")
        facts[query] = [(item.name, item.version) for item in value] if versioned else value
    return facts


def build(context: Any, program: bytes, options: list[str], spec: dict[str, str]) -> Any:
    # pyopencl's Program class would add options of its own, so its inner one is used.
    if program.startswith(SPIRV_MAGIC):
        built = cl._cl._create_program_with_il(context, program)
        for spec_id, value in spec.items():
            built.set_specialization_constant(int(spec_id), bytes.fromhex(value))
    else:
        built = cl._cl._Program(context, program.decode(errors="replace"))
    try:
        built._build(" ".join(f'"{word}"' if " " in word else word for word in options).encode(), context.devices)
    except cl.Error:
        print(built.get_build_info(context.devices[0], cl.program_build_info.LOG), file=sys.stderr, flush=True)
        raise
    return built


def launch(queue: Any, program: Any, plan: dict[str, Any]) -> dict[str, str]:
    """Run one kernel, and give the bytes of each buffer afterwards in hexadecimal."""
    kernel = cl._cl.Kernel(program, plan["kernel"])
    buffers = {}
    for index, arg in plan["args"].items():
        value: Any = None
        if arg["kind"] == "local":
            value = cl.LocalMemory(arg["size"])
        elif arg["kind"] == "value":
            value = bytes.fromhex(arg["bytes"])
        elif arg["kind"] == "buffer":
            flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
            value = buffers[index] = cl.Buffer(queue.context, flags, hostbuf=bytes.fromhex(arg["bytes"]))
        kernel.set_arg(int(index), value)
    cl.enqueue_nd_range_kernel(queue, kernel, plan["global"], plan["local"], plan["offset"]).wait()
    results = {index: bytearray(buffer.size) for index, buffer in buffers.items()}
    for index, buffer in buffers.items():
        cl.enqueue_copy(queue, results[index], buffer)
    return {index: data.hex() for index, data in results.items()}


def run(program: bytes, plan: dict[str, Any]) -> list[dict[str, str]]:
    """Build once for each set of specialization values, and once even if there is nothing to launch."""
    context, queue = open_device(plan["device"])
    specs = {json.dumps(each["spec"]): each["spec"] for each in plan["launches"]} or {"": {}}
    built = {key: build(context, program, plan["options"], spec) for key, spec in specs.items()}
    return [launch(queue, built[json.dumps(each["spec"])], each) for each in plan["launches"]]


def explain(error: Exception) -> tuple[str, str] | None:
    return (ERRORS.get(error.code, f"error {error.code}"), error.routine) if isinstance(error, cl.Error) else None


if __name__ == "__main__":
    launcher.main(run, lambda: [describe(device) for device in devices()], explain)
