"""What all tools share, and what those share that are a program turning one file into another."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import ClassVar

from spvfuzz.cases.case import Case
from spvfuzz.errors import SetupError
from spvfuzz.generate.features import Profile
from spvfuzz.toolchain import system
from spvfuzz.toolchain.find import Release
from spvfuzz.tools import process, samples, scratch
from spvfuzz.tools.base import Artifact, Form, Job, Reply, Status

Flags = tuple[str, ...]

_OUTPUT_LIMIT = 256 << 20
_MEMORY_SIGNS = re.compile(r"std::bad_alloc|LLVM ERROR: out of memory|Sanitizer: out of memory")
_CRASH_SIGNS = re.compile(r"PLEASE submit a bug report|LLVM ERROR: |ERROR: \w+Sanitizer|OCLGRIND FATAL ERROR")
_BITCODE = re.compile(r"Producer: 'LLVM(\d+)\..*Reader: 'LLVM (\d+)\.")
_SETUP_SIGNS = re.compile(
    r"^.*(No space left on device|error while loading shared libraries|Producer: 'LLVM.*Reader: 'LLVM).*", re.MULTILINE
)


class Tool(ABC):
    forms: Mapping[Form, Form]  # what it writes for each form that it reads
    default_flags: tuple[Flags, ...] = ((),)  # the flag sets that `run` tries
    has_passes = False  # its flags are a list of passes, of which any prefix can be run
    declines: ClassVar[re.Pattern[str] | None] = None  # how it says cleanly that it does not support a feature

    def __init__(self, release: Release, spec: str) -> None:
        self.release = release
        self.name = release.name
        self.spec = spec  # what a route says to get this very tool again
        self.cpu = 0.0  # seconds, over all runs

    @property
    def version(self) -> str:
        return self.release.version

    @property
    def label(self) -> str:
        return self.spec if self.release.origin == "user" else f"{self.name}@{self.version}"

    def writes(self, form: Form) -> Form | None:
        return self.forms.get(form)

    def random_flags(self, rng: Random, case: Case | None = None) -> Flags:
        """Flags for a campaign. None of them may change what `case` computes."""
        return rng.choice(self.default_flags)

    def narrow(self, profile: Profile) -> Profile:
        """The part of a generator profile that it can take."""
        return profile

    def heeds(self, consumer: str | None) -> bool:
        """Whether what it emits depends on this tool coming next."""
        return False

    def expand_flags(self, flags: Flags) -> Flags:
        """The same request in the smallest steps that the tool can name."""
        return flags

    def run(self, job: Job) -> Reply:
        if reason := self.refusal(job):
            return Reply(Status.UNSUPPORTED, log=reason, ending="not run")
        reply = self.attempt(job)
        self.cpu += reply.cpu
        return replace(reply, status=self.classify(job, reply))

    def refusal(self, job: Job) -> str | None:
        """Why the tool must not be given this job, which uses something it never claimed to support."""
        return None

    def admits(self, job: Job) -> bool:
        """Whether a check of its own, apart from the work that failed, finds the input valid."""
        return False

    def classify(self, job: Job, reply: Reply) -> Status:
        """The status, once the log has been read as well as the exit code."""
        if reply.status not in (Status.REJECTED, Status.CRASH):
            return reply.status
        if (majors := _BITCODE.search(reply.log)) and int(majors[1]) <= int(majors[2]):
            return Status.UNSUPPORTED  # it could read sound bitcode of that age, so the stage before wrote nonsense
        if broken := _SETUP_SIGNS.search(reply.log):
            raise SetupError(f"{self.label} cannot do its work: {broken[0].strip()[:300]}")
        if _MEMORY_SIGNS.search(reply.log):
            return Status.OUT_OF_MEMORY
        if self.declines and self.declines.search(reply.log):
            return Status.UNSUPPORTED
        return Status.CRASH if _CRASH_SIGNS.search(reply.log) else reply.status

    def sample(self) -> Job:
        return samples.job(next(iter(self.forms)), self.default_flags[0])

    def verify(self) -> None:
        """Raise SetupError unless it handles a case so plain that any working build must."""
        job = self.sample()
        reply = self.run(job)
        if not samples.passed(reply, self.forms[job.input.form]):
            said = " ".join(reply.log.split())[:200] or "wrong output"
            raise SetupError(f"{self.label} ({self.release.path}) fails a known-good case: {reply.ending}: {said}")

    @abstractmethod
    def attempt(self, job: Job) -> Reply: ...

    @abstractmethod
    def commands(self, job: Job, input_name: str, output_name: str) -> list[str]:
        """Shell lines that do what `run` does, without spvfuzz, in a folder that holds the input and `files`."""

    def files(self, job: Job) -> dict[str, str]:
        """The text files, by name, that `commands` needs beside the input."""
        return {}

    def close(self) -> None:  # noqa: B027
        """End any process that is kept warm; the next run starts a fresh one."""


def suffix(form: Form, case: Case, data: bytes = b"BC") -> str:
    """For a file of this form. Only LLVM IR has two, which its first bytes tell apart."""
    if form is Form.LLVM:
        return ".bc" if data.startswith(b"BC") else ".ll"
    return case.language.value if form in (Form.SOURCE, Form.MLIR) else ".spv"


def shell_line(env: Mapping[str, str], argv: Sequence[str]) -> str:
    return " ".join([*(f"{name}={shlex.quote(value)}" for name, value in env.items()), shlex.join(argv)])


class Program(Tool):
    validates = False  # it writes no file, and hands its input on
    slow_to_load = False  # and so worth a template

    @cached_property
    def _help(self) -> str:
        return system.says(self.release.path, "--help")

    def environment(self) -> Mapping[str, str]:
        return {}

    @abstractmethod
    def arguments(self, job: Job, source: str, target: str) -> list[str]: ...

    def steps(self, job: Job, source: str, target: str) -> list[list[str]]:
        return [[str(self.release.path), *self.arguments(job, source, target)]]

    def commands(self, job: Job, input_name: str, output_name: str) -> list[str]:
        return [shell_line(self.environment(), step) for step in self.steps(job, input_name, output_name)]

    def attempt(self, job: Job) -> Reply:
        form = self.forms[job.input.form]
        source = "input" + suffix(job.input.form, job.case, job.input.data)
        target = "output" + suffix(form, job.case)
        cpu, env = 0.0, {**self.environment(), **({} if job.limits.symbols else {"LLVM_DISABLE_SYMBOLIZATION": "1"})}
        with scratch.folder() as folder:
            (folder / source).write_bytes(job.input.data)
            for name, text in self.files(job).items():
                (folder / name).write_text(text)
            steps = self.steps(job, source, target)
            for done, step in enumerate(steps, 1):
                ended = process.run(step, folder, job.limits, env, self.slow_to_load and not job.limits.fresh)
                cpu += ended.cpu
                reply = Reply(ended.status, log=ended.log, ending=ended.ending, cpu=cpu)
                if ended.status is not Status.OK:
                    return replace(reply, unrun=len(steps) - done)
            if self.validates:
                return replace(reply, output=job.input)
            size = (folder / target).stat().st_size if (folder / target).is_file() else 0
            if size > _OUTPUT_LIMIT:
                return replace(reply, status=Status.OUT_OF_MEMORY, ending=f"wrote over {_OUTPUT_LIMIT >> 20} MiB")
            if not size:
                return replace(reply, status=Status.REJECTED, ending="exit 0 with no output")
            return replace(reply, output=Artifact(form, (folder / target).read_bytes()))
