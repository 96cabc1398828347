"""Dartagnan, the memory-model checker of the Dat3M project. Users bring their own build."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple

from spvfuzz.errors import SetupError
from spvfuzz.model.cat import SHIPPED
from spvfuzz.tools import process, scratch
from spvfuzz.tools.base import Form, Job, Limits, Reply, Status
from spvfuzz.tools.tool import Flags, Tool, shell_line

NAME = "dartagnan"
BOUND = 2
Property = Literal["program_spec", "cat_spec"]
_BLOCK = re.compile(r"^(?:Test: (.*)\n)?Result: (\w+)\n?((?:(?!Test: |Result: |Time: ).+\n?)*)", re.MULTILINE)
_SAMPLE = """OPENCL sample
{ [x] = 0; }
P0@wg 0, dev 0 (global atomic_int* x) { atomic_store(x, 1); }
exists (x=1)
"""


class Verdict(NamedTuple):
    result: str  # PASS or FAIL; UNKNOWN, ERROR and INTERRUPTED decide nothing
    details: str

    @property
    def passed(self) -> bool | None:
        return {"PASS": True, "FAIL": False}.get(self.result)


@dataclass(frozen=True)
class Batch:
    files: Mapping[str, str]  # texts by their names
    property: Property
    is_vulkan: bool = False
    flags: Flags = ()  # one that ends in .cat is the model

    def model(self) -> Path:
        own = next((Path(flag).absolute() for flag in self.flags if flag.endswith(".cat")), None)
        return own or SHIPPED / ("vulkan.cat" if self.is_vulkan else "opencl.cat")


def verdicts(output: str, names: Sequence[str]) -> dict[str, Verdict]:
    """By the `Result:` lines: its exit code says neither whether a test failed nor whether it ran."""
    blocks = _BLOCK.findall(output.replace("\r\n", "\n"))
    found = {Path(name.strip()).name: Verdict(result, " ".join(details.split())) for name, result, details in blocks}
    if len(names) == len(blocks) == 1:
        return dict(zip(names, found.values(), strict=True))
    return {name: found[name] for name in names if name in found}


class Dartagnan(Tool):
    """It ends a route, and is asked by the judge rather than run on a job."""

    forms = MappingProxyType({Form.SPIRV: Form.SPIRV, Form.SOURCE: Form.SOURCE})

    def _environment(self, limits: Limits) -> dict[str, str]:
        homes = (folder for folder in self.release.path.resolve().parents if (folder / "cat" / "stdlib.cat").is_file())
        home = os.environ.get("DAT3M_HOME") or next(homes, None)
        return {"JAVA_TOOL_OPTIONS": f"-Xmx{max(limits.memory >> 21, 64)}m"} | (
            {"DAT3M_HOME": str(home)} if home else {}
        )

    def _arguments(self, batch: Batch) -> list[str]:
        # The default method, lazy, ends in a NullPointerException on racy tests.
        options = [f"--target={'vulkan' if batch.is_vulkan else 'opencl'}", "--method=eager", f"--bound={BOUND}"]
        flags = [flag for flag in batch.flags if not flag.endswith(".cat")]
        return [
            str(self.release.path),
            str(batch.model()),
            *options,
            f"--property={batch.property}",
            *flags,
            *batch.files,
        ]

    def command(self, batch: Batch, limits: Limits) -> str:
        return shell_line(self._environment(limits), self._arguments(batch))

    def ask(self, batch: Batch, limits: Limits) -> tuple[dict[str, Verdict], str]:
        """The verdicts that it got to, and how it ended."""
        with scratch.folder() as folder:
            for name, text in batch.files.items():
                (folder / name).write_text(text)
            ended = process.run(self._arguments(batch), folder, limits, self._environment(limits))
        self.cpu += ended.cpu
        return verdicts(ended.log, list(batch.files)), f"{ended.ending}: {' '.join(ended.log.split())[-200:]}"

    def verify(self) -> None:
        found, ending = self.ask(Batch({"sample.litmus": _SAMPLE}, "program_spec"), Limits(seconds=60))
        if not any(verdict.result in ("PASS", "FAIL", "UNKNOWN") for verdict in found.values()):
            raise SetupError(f"{self.label} ({self.release.path}) fails a known-good case; is DAT3M_HOME set? {ending}")

    def attempt(self, job: Job) -> Reply:
        return Reply(Status.UNSUPPORTED, log="it takes concurrent cases only, at the end of a route", ending="not run")

    def commands(self, job: Job, input_name: str, output_name: str) -> list[str]:
        return [self.command(Batch({input_name: ""}, "program_spec", not job.case.is_opencl, job.flags), job.limits)]
