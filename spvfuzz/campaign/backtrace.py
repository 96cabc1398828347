"""Asks gdb, where it is installed, for the stack of a tool that dies without a word."""

import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace

from spvfuzz.campaign.records import Filed
from spvfuzz.tools import process, scratch
from spvfuzz.tools.base import Limits

# An abort is left out, since all of a tool's errors may end in one routine that calls it.
_FAULTS = ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL")
_SETTINGS = ("debuginfod enabled off", "auto-load off", "width 0", "print frame-arguments none")
_FRAME = re.compile(r"^#\d+ +(?:0x(\w+) in )?(.*?) \([^()]*\)(?: (?:from|at) (?:.*/)?(.*))?$", re.MULTILINE)
_ARGUMENTS = re.compile(r"<[^<>]*>|\((?!anonymous)[^()]*\)( const)?")
# One trap may serve every intrinsic that a tool does not know, but then the tool names it first.
_INTRINSIC = re.compile(r"@llvm\.[su]?(\w+)")
_SHOWN, _COMPARED = 8, 2  # frames
_LEAST_SECONDS = 60


def frames(log: str) -> list[str]:
    """From gdb's words. Loading changes all of an address but its last three digits."""
    found = []
    for address, name, file in _FRAME.findall(log):
        cut = 1
        while cut:
            name, cut = _ARGUMENTS.subn("", name)
        if name == "??" and not file:  # a kernel, or a stack that was overwritten
            break
        if not file.startswith("libc.so"):
            found.append(" ".join(filter(None, (name, file and f"in {file}", address and f"at 0x...{address[-3:]}"))))
    return found


def _stack(commands: Sequence[str], files: Mapping[str, bytes], limits: Limits) -> list[str]:
    if not commands or not (gdb := shutil.which("gdb")):
        return []
    settings = [word for setting in _SETTINGS for word in ("-iex", f"set {setting}")]
    debugger = shlex.join([gdb, "-nx", "-batch", *settings, "-ex", "run", "-ex", f"bt {_SHOWN}", "--args", "env"])
    script = "\n".join([*commands[:-1], f"SHELL=/bin/sh {debugger} {commands[-1]}"])
    with scratch.folder() as folder:
        for name, data in files.items():
            (folder / name).write_bytes(data)
        log = process.run(["/bin/sh", "-c", script], folder, limits).log
    return frames(log.partition("received signal")[2])


def located(filed: Filed, files: Mapping[str, bytes], limits: Limits) -> Filed:
    """The finding with its stack, if it is such a crash. `files` are those that its commands need."""
    limits = replace(limits, seconds=max(limits.seconds, _LEAST_SECONDS))
    if filed.symptom not in _FAULTS or len(stack := _stack(filed.commands, files, limits)) < _COMPARED:
        return filed
    evidence = "\n  ".join([f"{filed.evidence}\nIts stack, by gdb:", *stack])
    return replace(filed, evidence=evidence, place=(*stack[:_COMPARED], *_INTRINSIC.findall(filed.evidence)[:1]))
