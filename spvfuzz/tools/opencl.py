"""Any OpenCL driver, from source or from SPIR-V.

A driver's flags are build options, except that `NAME=VALUE` is set in its environment.
"""

import json
import re
import shlex
import sys
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import Any

import numpy as np

from spvfuzz.cases import values
from spvfuzz.cases.case import Arg, Case, Expected, Language, Launch
from spvfuzz.errors import SetupError
from spvfuzz.toolchain.find import Release
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Form, Job, Reply, Status
from spvfuzz.tools.capabilities import Capabilities, from_queries
from spvfuzz.tools.host import SCRIPT, Host
from spvfuzz.tools.tool import Flags, Tool

_SETTING = re.compile(r"[A-Za-z_]\w*=")
# Errors that say the launch does not suit the kernel or the device; they say nothing against the compiler.
_MISFITS = re.compile(
    r"CL_(INVALID_(ARG_\w+|KERNEL_ARGS|MEM_OBJECT|SAMPLER|WORK_\w+|GLOBAL_\w+|BUFFER_SIZE|SPEC_ID|BUILD_OPTIONS"
    r"|OPERATION)|OUT_OF_RESOURCES|MEM_OBJECT_ALLOCATION_FAILURE)|host error"
)


def _settings(flags: Flags) -> dict[str, str]:
    """`-D A=B` is an option with its value, not a setting."""
    before = ("", *flags)
    return dict(
        flag.split("=", 1) for last, flag in zip(before, flags, strict=False) if _SETTING.match(flag) and last != "-D"
    )


class Driver(Tool):
    declines = re.compile(r"error: .*(requires .* (support|extension)|is not supported on this target)")

    def __init__(self, release: Release, spec: str, device: int | None = None) -> None:
        super().__init__(release, spec)
        self._chosen = device
        self._hosts: dict[tuple[tuple[str, str], ...], Host] = {}

    def environment(self) -> dict[str, str]:
        """What must be set for the ICD loader to offer this driver alone, in working order."""
        return {"OCL_ICD_VENDORS": str(self.release.path)}

    def _host(self, flags: Flags) -> Host:
        env = self.environment() | _settings(flags)
        host = self._hosts.setdefault(tuple(env.items()), Host(env))
        if started := host.warm_up():
            self.cpu += started.cpu
            if not host.greeting.get("devices"):
                host.close()
                said = host.greeting.get("error") or " ".join([started.ending, *started.log.split()])[-200:].strip()
                raise SetupError(f"{self.name} ({self.release.path}) offers no OpenCL device: {said or 'none listed'}")
        return host

    @cached_property
    def devices(self) -> list[Capabilities]:
        return [from_queries(facts) for facts in self._host(()).greeting["devices"]]

    @cached_property
    def _device(self) -> int:
        first_cpu = next((index for index, device in enumerate(self.devices) if not device.gpu), 0)
        return first_cpu if self._chosen is None else self._chosen

    @property
    def capabilities(self) -> Capabilities:
        return self.devices[self._device]

    @property
    def version(self) -> str:
        return self.release.version if self.release.origin == "store" else self.capabilities.driver_version

    @property
    def forms(self) -> dict[Form, Form]:  # type: ignore[override]
        return dict.fromkeys(
            [Form.SOURCE, Form.SPIRV] if self.capabilities.spirv_versions else [Form.SOURCE], Form.RESULTS
        )

    def random_flags(self, rng: Random, case: Case | None = None) -> Flags:
        return ("-cl-opt-disable",) if rng.random() < 0.2 else ()

    def refusal(self, job: Job) -> str | None:
        claims = self.capabilities
        if job.input.form is Form.SPIRV:
            lacking = claims.lacks_for_module(jobs.module_of(job.input.data))
        elif job.case.language is Language.OPENCL_CPP:
            lacking = "C++ for OpenCL"
        elif job.case.twin and job.case.twin.address_bits != claims.address_bits:
            lacking = f"{job.case.twin.address_bits}-bit addresses"
        else:
            lacking = claims.lacks_for_source(job.input.data.decode(errors="replace"), job.case.build_options)
        lacking = lacking or next(filter(None, map(claims.lacks_for_launch, job.case.launches)), None)
        return lacking and f"{self.name} does not claim to support {lacking}"

    def _plan(self, job: Job) -> dict[str, Any]:
        settings = {f"{name}={value}" for name, value in _settings(job.flags).items()}
        options = jobs.build_options(job.case) if job.input.form is Form.SOURCE else []
        return {
            "device": self._device,
            "options": options + [flag for flag in job.flags if flag not in settings],
            "launches": [_plan_launch(job, launch) for launch in job.case.launches],
        }

    def attempt(self, job: Job) -> Reply:
        host = self._host(job.flags)
        ended, answer = host.ask({"program": job.input.data.hex(), **self._plan(job)}, job.limits)
        reply = Reply(ended.status, log=ended.log, ending=ended.ending, cpu=ended.cpu)
        if "error" in answer:
            if "BUILD" not in answer["error"]:  # the queue or the device may be left unusable
                host.close()
            log = f"{reply.log.strip()}\n{answer['routine']} failed: {answer['error']}".strip()
            return replace(reply, status=Status.REJECTED, log=log, ending=answer["error"])
        buffers = tuple(
            {int(index): bytes.fromhex(data) for index, data in each.items()} for each in answer.get("buffers", ())
        )
        return replace(reply, buffers=buffers)

    def classify(self, job: Job, reply: Reply) -> Status:
        status = super().classify(job, reply)
        if status is not Status.REJECTED:
            return status
        if reply.ending == "CL_OUT_OF_HOST_MEMORY":
            return Status.OUT_OF_MEMORY
        source = job.input.data.decode(errors="replace") if job.input.form is Form.SOURCE else ""
        excused = _MISFITS.fullmatch(reply.ending) or self.capabilities.explains_failure(source)
        return Status.UNSUPPORTED if excused else status

    def commands(self, job: Job, input_name: str, output_name: str) -> list[str]:
        settings = [
            f"{name}={shlex.quote(value)}" for name, value in (self.environment() | _settings(job.flags)).items()
        ]
        return [" ".join([*settings, shlex.join([sys.executable, SCRIPT.name, input_name, self._launch_file])])]

    @property
    def _launch_file(self) -> str:
        return f"launch-{self.name}.json"

    def files(self, job: Job) -> dict[str, str]:
        plan = self._plan(job)
        for each, launch in zip(plan["launches"], job.case.launches, strict=True):
            for index, expected in launch.expected.items():
                each["args"][index] |= {"dtype": values.dtype(expected.type).name, "expected": _plan_expected(expected)}
        return {SCRIPT.name: SCRIPT.read_text(), self._launch_file: json.dumps(plan, indent=1) + "\n"}

    def close(self) -> None:
        for host in self._hosts.values():
            host.close()


def _plan_launch(job: Job, launch: Launch) -> dict[str, Any]:
    from_spirv = job.input.form is Form.SPIRV
    spec = jobs.specializations(jobs.module_of(job.input.data), launch) if from_spirv and launch.spec else {}
    return {
        "kernel": launch.kernel,
        "global": launch.global_size,
        "local": launch.local_size,
        "offset": launch.offset,
        "spec": {key: bits.to_bytes((width + 7) // 8, "little").hex() for key, (width, bits) in spec.items()},
        "args": {index: _plan_arg(arg) for index, arg in sorted(launch.args.items())},
    }


def _plan_arg(arg: Arg) -> dict[str, Any]:
    if arg.kind in ("local", "null"):
        return {"kind": arg.kind, "size": len(arg.data)}
    return {"kind": arg.kind, "dtype": values.dtype(arg.type).name, "bytes": arg.data.hex()}


def _plan_expected(expected: Expected) -> dict[str, Any]:
    """Every element of the buffer, padding too, with `?` for what may hold anything."""
    words = np.array(values.format_numbers(np.frombuffer(expected.data, values.dtype(expected.type))), object)
    if values.components(expected.type) == 3:
        words[3::4] = "?"
    words[[i + i // 3 if values.components(expected.type) == 3 else i for i in expected.unspecified]] = "?"
    return {"values": " ".join(words), "ulps": expected.ulps, "tolerance": expected.tolerance}
