"""Asks gdb, where it is installed, for the stack of a tool that dies without a word."""

import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace

from spvfuzz.campaign.records import Filed
from spvfuzz.judge.signatures import intrinsics
from spvfuzz.tools import process, scratch
from spvfuzz.tools.base import Limits

# An abort is left out, since all of a tool's errors may end in one routine that calls it.
_FAULTS = ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL")
# Without the system's debug files, the frames of its libraries go by the library.
_SETTINGS = ("debuginfod enabled off", "debug-file-directory", "auto-load off", "width 0", "print frame-arguments none")
_QUESTIONS = ("run", "print $_siginfo.si_code", "bt 24")
# A code below 1 is of a signal that was sent, as by a wrapper that passes on how its child ended.
_BY_THE_PROCESSOR = re.compile(r"^\$1 = [1-9]", re.MULTILINE)
_FRAME = re.compile(r"^#\d+ +(?:0x(\w+) in )?(.*?) \([^()]*\)(?: (?:from|at) (?:.*/)?(.*))?$", re.MULTILINE)
_ARGUMENTS = re.compile(r"<[^<>]*>|\((?!anonymous)[^()]*\)( const)?")
_ACCESSOR = re.compile(r"\bstd::| in (libc\.so|libstdc|\S+\.(h|hpp|tcc):)")  # through which any fault may pass
_SHOWN, _COMPARED = 8, 3  # frames
_SECONDS = 15


def frames(log: str) -> list[str]:
    """From gdb's words. Loading changes all of an address but its last three digits."""
    found = []
    for address, name, file in _FRAME.findall(log):
        cut = 1
        while cut:
            name, cut = _ARGUMENTS.subn("", name)
        if name == "??" and not file:  # a kernel, or a stack that was overwritten
            break
        found.append(" ".join(filter(None, (name, file and f"in {file}", address and f"at 0x...{address[-3:]}"))))
    return found


def _stack(commands: Sequence[str], files: Mapping[str, bytes], limits: Limits) -> list[str]:
    if not commands or not (gdb := shutil.which("gdb")):
        return []
    words = [word for setting in _SETTINGS for word in ("-iex", f"set {setting}")]
    words += [word for question in _QUESTIONS for word in ("-ex", question)]
    debugger = shlex.join([gdb, "-nx", "-batch", *words, "--args", "env"])
    script = "\n".join([*commands[:-1], f"SHELL=/bin/sh {debugger} {commands[-1]}"])
    with scratch.folder() as folder:
        for name, data in files.items():
            (folder / name).write_bytes(data)
        said = process.run(["/bin/sh", "-c", script], folder, limits).log.partition("received signal")[2]
    return frames(said) if _BY_THE_PROCESSOR.search(said) else []


def located(filed: Filed, files: Mapping[str, bytes], limits: Limits) -> Filed:
    """The finding with its stack, if it is such a crash. `files` are those that its commands need."""
    if filed.symptom not in _FAULTS or not (stack := _stack(filed.commands, files, replace(limits, seconds=_SECONDS))):
        return filed
    evidence = "\n  ".join([f"{filed.evidence}\nIts stack, by gdb:", *stack[:_SHOWN]])
    telling = [at for at, frame in enumerate(stack) if not _ACCESSOR.search(frame)]
    if len(telling) < _COMPARED:
        return replace(filed, evidence=evidence)
    # One trap may serve every intrinsic that a tool does not know, but then the tool names it first.
    place = filed.symptom, *stack[: telling[_COMPARED - 1] + 1], *intrinsics(filed.evidence)[:1]
    return replace(filed, evidence=evidence, place=place)
