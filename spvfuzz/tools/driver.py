"""What OpenCL and Vulkan drivers share: a warm host process, and a plan of launches that a plain script can follow.

Among a driver's flags, `NAME=VALUE` is set in its environment.
"""

import json
import re
import sys
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from spvfuzz.cases import values
from spvfuzz.cases.case import Arg, Expected, Launch
from spvfuzz.errors import SetupError
from spvfuzz.toolchain.find import Release
from spvfuzz.tools import gpu
from spvfuzz.tools.base import Job, Reply, Status
from spvfuzz.tools.capabilities import Capabilities
from spvfuzz.tools.host import Host
from spvfuzz.tools.tool import Flags, Tool, shell_line

SCRIPTS = Path(__file__).with_name("scripts")
_MOST_HOSTS = 3  # warm processes of one driver, each with other settings
_SETTING = re.compile(r"[A-Za-z_]\w*=")


def _settings(flags: Flags) -> dict[str, str]:
    """`-D A=B` is an option with its value, not a setting."""
    before = ("", *flags)
    return dict(
        flag.split("=", 1) for last, flag in zip(before, flags, strict=False) if _SETTING.match(flag) and last != "-D"
    )


class Driver(Tool):
    api: ClassVar[str]
    script: ClassVar[Path]

    def __init__(self, release: Release, spec: str, device: int | None = None) -> None:
        super().__init__(release, spec)
        self._chosen = device
        self._hosts: dict[tuple[tuple[str, str], ...], Host] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_hosts": {}}

    @abstractmethod
    def environment(self) -> dict[str, str]:
        """What must be set for the ICD loader to offer this driver alone, in working order."""

    @abstractmethod
    def claims(self, facts: Mapping[str, Any]) -> Capabilities:
        """From what the script says of one device."""

    @abstractmethod
    def plan_launch(self, job: Job, launch: Launch) -> dict[str, Any]:
        """One launch for the script. Its `args` are by the indexes of `launch`."""

    def options(self, job: Job) -> list[str]:
        settings = {f"{name}={value}" for name, value in _settings(job.flags).items()}
        return [flag for flag in job.flags if flag not in settings]

    def _host(self, flags: Flags, cold: bool = False) -> Host:
        env = self.environment() | _settings(flags)
        key = tuple(env.items())
        host = self._hosts.pop(key) if key in self._hosts else Host(self.script, env)
        self._hosts[key] = host  # the latest used comes last
        if len(self._hosts) > _MOST_HOSTS:
            self._hosts.pop(next(iter(self._hosts))).close()
        if cold:
            host.close()
        if started := host.warm_up():
            self.cpu += started.cpu
            if not host.greeting.get("devices"):
                host.close()
                said = ", ".join(host.greeting[key] for key in ("error", "routine") if key in host.greeting)[:200]
                said = said or " ".join([started.ending, *started.log.split()])[-200:].strip()
                raise SetupError(
                    f"{self.name} ({self.release.path}) offers no {self.api} device: {said or 'none listed'}"
                )
        return host

    @cached_property
    def devices(self) -> list[Capabilities]:
        return [self.claims(facts) for facts in self._host(()).greeting["devices"]]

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

    def plan(self, job: Job) -> dict[str, Any]:
        launches = [self.plan_launch(job, launch) for launch in job.case.launches]
        return {"device": self._device, "options": self.options(job), "launches": launches}

    def attempt(self, job: Job) -> Reply:
        return gpu.guarded(self, job, self._launch) if self.capabilities.gpu else self._launch(job)

    def _launch(self, job: Job) -> Reply:
        host = self._host(job.flags, job.limits.cold)
        ended, answer = host.ask({"program": job.input.data.hex(), **self.plan(job)}, job.limits)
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

    def commands(self, job: Job, input_name: str, output_name: str) -> list[str]:
        argv = [sys.executable, self.script.name, input_name, self._launch_file]
        return [shell_line(self.environment() | _settings(job.flags), argv)]

    @property
    def _launch_file(self) -> str:
        return f"launch-{self.name}.json"

    def files(self, job: Job) -> dict[str, str]:
        plan = self.plan(job)
        for each, launch in zip(plan["launches"], job.case.launches, strict=True):
            for index, expected in launch.expected.items():
                each["args"][index] |= {"dtype": values.dtype(expected.type).name, "expected": _plan_expected(expected)}
        scripts = {script.name: script.read_text() for script in (self.script, SCRIPTS / "launcher.py")}
        return {**scripts, self._launch_file: json.dumps(plan, indent=1) + "\n"}

    def close(self) -> None:
        for host in self._hosts.values():
            host.close()


def on_gpu(tools: Iterable[Tool]) -> bool:
    return any(isinstance(tool, Driver) and tool.capabilities.gpu for tool in tools)


def plan_arg(arg: Arg) -> dict[str, Any]:
    if arg.kind in ("local", "null"):
        return {"kind": arg.kind, "size": len(arg.data)}
    return {"kind": arg.kind, "dtype": values.dtype(arg.type).name, "bytes": arg.data.hex()}


def _plan_expected(expected: Expected) -> dict[str, Any]:
    """Every element of the buffer, padding too, with `?` for what may hold anything."""
    words = np.array(values.format_numbers(np.frombuffer(expected.data, values.dtype(expected.type))), object)
    if values.components(expected.type) == 3:
        words[3::4] = "?"
    words[list(expected.unspecified)] = "?"
    return {"values": " ".join(words), "ulps": expected.ulps, "tolerance": expected.tolerance}
