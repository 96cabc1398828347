"""The `script` format: one POSIX shell file that holds its input and calls tools by their bare names."""

import os
import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace

from spvfuzz.export.material import TRIALS, Fixture, Inexpressible, Material, one_line, unused
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.reproduction import MISCOMPILED, Command, Must
from spvfuzz.judge.routes import REFERENCE
from spvfuzz.tools import process, scratch
from spvfuzz.tools.dartagnan import Dartagnan
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.tool import shell_line

LOCATED_ERROR = ":[0-9]+:[0-9]+: error: "
VALIDATOR_ERROR = "^error: (line )?[0-9]+: "  # unlike its complaints about options
_PATIENCE = 60
# How the hosts' titles for these drivers start.
_TITLES = {
    "pocl": "Portable Computing Language",
    "intel": "Intel(R) OpenCL:",
    "rusticl": "rusticl",
    "oclgrind": "Oclgrind",
    "lavapipe": "llvmpipe",
}
_PLACES = ("OCL_ICD_VENDORS", "VULKAN_ICD", "LD_LIBRARY_PATH")  # settings that say where a driver is on this machine
_CHOICES = {"OpenCL": ("OCL_ICD_VENDORS",), "Vulkan": ("VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VULKAN_ICD")}
_MODULES = {"OpenCL": "numpy pyopencl", "Vulkan": "numpy vulkan"}

_OPENING = """set -fu
unable() { printf 'CANNOT TEST: %s\\n' "$*" >&2; exit 125; }
faulty() { printf 'FAIL: %s\\n' "$*" >&2; exit 1; }
said() { grep -Eq -e "$1" log; }
run() {
  printf '+ %s\\n' "$*" >&2
  timeout --foreground -k 5 "$limit" "$@" </dev/null >log 2>&1
  status=$?
  head -c 20000 log >&2
  case $status in
    124) ending="gives no answer in $limit s" ;;
    125 | 126 | 127) unable "that command could not be run" ;;
    *) ending="exits $status" ;;
  esac
  return "$status"
}

path=
IFS=:
for folder in $PATH; do
  case $folder in /*) ;; *) folder=$PWD/$folder ;; esac
  path=${path:+$path:}$folder
done
unset IFS
PATH=$path
for tool in TOOLS; do
  command -v "$tool" >/dev/null || unable "$tool is not on PATH"
done"""
_PYTHON = """for python in PYTHONS ''; do
  [ -n "$python" ] || unable "needs python3 with: MODULES"
  "$python" -c 'import sys, importlib.util as u; sys.exit(not all(map(u.find_spec, sys.argv[1:])))' MODULES \\
    2>/dev/null && break
done"""
_FOLDER = """work=$(mktemp -d) && cd "$work" || unable "no scratch folder"
trap 'cd / && rm -rf "$work"' EXIT
trap 'exit 130' INT TERM"""
_DECIDED = "\nsaid '^Result: (PASS|FAIL)' || unable {0} decides nothing"
# What follows `run COMMAND`; {0} is the program, quoted.
_VERDICTS = {
    Must.HELP: ' || unable {0} "$ending"',
    Must.SUCCEED: ' || faulty {0} "$ending"',
    Must.REFUSE: f'\n[ "$status" = 1 ] && said \'{VALIDATOR_ERROR}\' || faulty {{0}} "$ending, and should refuse it"',
    Must.END: f' || {{{{ [ "$status" = 1 ] && said \'{VALIDATOR_ERROR}\'; }}}} || faulty {{0}} "$ending"',
    Must.DIAGNOSE: f""" || {{{{
  [ "$status" = 1 ] && said '{LOCATED_ERROR}' || faulty {{0}} "$ending, and names no source line"
  echo PASS
  exit 0
}}}}""",
    Must.PASS: f"{_DECIDED}\nsaid '^Result: PASS' || faulty expected PASS",
    Must.FAIL: f"{_DECIDED}\nsaid '^Result: FAIL' || faulty expected FAIL",
}


def _portable_env(command: Command) -> dict[str, str]:
    if isinstance(command.tool, Dartagnan):
        return {}
    return {name: value for name, value in command.env.items() if name not in _PLACES}


def _title(driver: Driver) -> str:
    return _TITLES.get(driver.name) or driver.capabilities.device


def bare_line(command: Command) -> str:
    """As somebody on another machine would type it."""
    device = [_title(command.tool)] if isinstance(command.tool, Driver) else []
    return shell_line(_portable_env(command), [command.program, *command.argv[1:], *device])


def _settings(env: dict[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in env.items()]


def _hosted(command: Command, driver: Driver, local: bool) -> Iterator[str]:
    under_test = command.must is not Must.CONFIRM
    places = {name: value for name, value in command.env.items() if name in _PLACES}
    yield "set --"
    if local and driver.release.path.is_absolute():
        chosen = "".join(f"${{{name}-}}" for name in ("DEVICE", *_CHOICES[driver.api] * under_test))
        yield f'if [ -z "{chosen}" ] && [ -e {shlex.quote(str(driver.release.path))} ]; then'
        yield f"  set -- {shlex.join(_settings(places))}\nfi"
    yield f"device={shlex.quote(_title(driver))}"
    words = ["run", "env", '"$@"', *map(shlex.quote, _settings(_portable_env(command))), '"$python"']
    yield " ".join([*words, shlex.join(command.argv[1:]), '"${DEVICE-$device}"'])
    yield "said '^Running on ' || unable 'the driver is not to be had'"
    yield '[ "$status" != 1 ] || faulty wrong values'
    yield f'[ "$status" = 0 ] || {"faulty" if under_test else "unable"} "the host $ending"'


def _lines(command: Command, local: bool) -> Iterator[str]:
    if isinstance(command.tool, Driver):
        yield from _hosted(command, command.tool, local)
        return
    settings = _settings(_portable_env(command))
    program = '"$python"' if command.argv[0] == sys.executable else shlex.quote(command.program)
    words = ["run", *["env", shlex.join(settings)] * bool(settings), program, shlex.join(command.argv[1:])]
    name = command.argv[1] if command.argv[0] == sys.executable else command.program
    yield " ".join(words) + _VERDICTS[command.must].format(shlex.quote(name))


def _here_document(name: str, text: str) -> str:
    end = unused("END_OF_FILE", text)
    return f"cat >{shlex.quote(name)} <<'{end}'\n{text.removesuffix(chr(10))}\n{end}"


def _comment(material: Material, commands: list[Command]) -> Iterator[str]:
    yield from material.about
    yield "Exits 0 if the tools behave, 1 if they do not, and 125 if it cannot test. TIME_LIMIT is in seconds."
    yield "Written with " + ", ".join(dict.fromkeys(f"{c.tool.name} {c.tool.version}" for c in commands if c.tool))
    for command in commands:
        if isinstance(command.tool, Driver):
            where = _CHOICES[command.tool.api][0]
            how = f"Set {where} to test another build" if command.must is not Must.CONFIRM else "It is not under test"
            yield f"The kernel runs on {command.tool.name}. {how}; DEVICE picks another device by a part of its name."
    if any(command.program == "python3" and not command.tool for command in commands):
        yield "No driver showed the fault, so this looks for the very code that is wrong. Other wrong code would pass."


def _render(material: Material, local: bool) -> str:
    script, limits = material.script, material.judge.limits
    commands = [*script.run, *script.later]
    programs = dict.fromkeys(command.program for command in commands if command.argv[0] != sys.executable)
    parts = ["#!/bin/sh", *(f"# {one_line(line)}" for line in _comment(material, commands))]
    parts.append(_OPENING.replace("TOOLS", shlex.join([*programs, "timeout", "grep", "cat"])))
    if any(command.argv[0] == sys.executable for command in commands):
        modules = " ".join(_MODULES[c.tool.api] for c in commands if isinstance(c.tool, Driver)) or "re"
        pythons = shlex.join(["python3", *[sys.executable] * local])
        parts.append(_PYTHON.replace("MODULES", modules).replace("PYTHONS", pythons))
    parts += [f"limit=${{TIME_LIMIT:-{script.patience or max(_PATIENCE, limits.seconds):g}}}", _FOLDER]
    parts += [f"ulimit -d {script.memory >> 10}"] if script.memory else []
    uses_case = any(material.case_name in command.argv for command in commands)
    texts = {material.case_name: material.program_text} if uses_case else {}
    parts += (f"\n{_here_document(name, text)}" for name, text in {**texts, **script.files}.items())
    parts += ["", *(line for command in commands for line in _lines(command, local)), "echo PASS", ""]
    return "\n".join(parts)


def _try(material: Material) -> process.Ended:
    """With the tools that showed the finding on PATH."""
    commands = [*material.script.run, *material.script.later]
    with scratch.folder() as folder:
        (folder / "bin").mkdir()
        for program, path in {c.program: c.argv[0] for c in commands if c.argv[0] != sys.executable}.items():
            (folder / "bin" / program).write_text(f'#!/bin/sh\nexec {shlex.quote(path)} "$@"\n')
            (folder / "bin" / program).chmod(0o755)
        (folder / "test.sh").write_text(_render(material, local=True), errors="replace")
        env = {
            name: value
            for command in commands
            if isinstance(command.tool, Dartagnan)
            for name, value in command.env.items()
        }
        env |= {"PATH": os.pathsep.join([str(folder / "bin"), *os.get_exec_path()]), "TMPDIR": str(folder)}
        unset = [f"-u{name}" for names in (["DEVICE", "TIME_LIMIT"], *_CHOICES.values()) for name in names]
        limits = replace(material.judge.limits, seconds=material.judge.limits.seconds * len(commands) + _PATIENCE)
        return process.run(["env", *unset, "sh", "test.sh"], folder, limits, env)


def write(material: Material, local: bool = True) -> Fixture:
    """With `local`, it knows this machine's Python and driver, which no bare name would find.

    The script is tried first, unless the fault is that a tool takes all the time or memory there is.
    """
    finding = material.finding
    if finding.tool == REFERENCE:
        raise Inexpressible("the first suspect is spvfuzz's own reference")
    if material.script.gap:
        raise Inexpressible(
            material.script.gap + " (`spvfuzz reduce` may help)" * (material.finding.kind in MISCOMPILED)
        )
    if finding.kind is not Kind.HANG and finding.symptom != "out of memory":
        for _ in range(TRIALS):
            if (ended := _try(material)).ending == "exit 1":
                break
        else:
            last_words = one_line(ended.log.strip().rpartition("\n")[2])[:200]
            raise Inexpressible(f"plain commands do not show the fault: the script ends with {last_words!r}")
    return Fixture(_render(material, local), ".sh", "run it with the tools on PATH")
