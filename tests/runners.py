"""Runs exported fixtures with the real runners, on the releases that a route names."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import KNOWN_BUGS, script

from spvfuzz.export import formats
from spvfuzz.judge.files import Request, load_case
from spvfuzz.judge.routes import parse_flags
from spvfuzz.toolchain.catalog import SOURCES
from spvfuzz.toolchain.find import find
from spvfuzz.tools.driver import Driver

PIGLIT = next(Path("/usr/lib").glob("*/piglit/bin/cl-program-tester"), None)
FILECHECK = shutil.which("FileCheck") or next(Path("/usr/lib").glob("llvm-*/bin/FileCheck"), None)
# What the projects' own configurations give a test.
_LIT_CONFIG = """import os, lit.formats
config.name, config.test_format = "exported", lit.formats.ShTest()
config.suffixes = [".ll", ".spvasm", ".mlir", ".cl", ".clcpp", ".cpp"]
config.environment["PATH"] = os.environ["PATH"]
config.available_features = {"spirv-as", "spirv-dis", "spirv-tools"}
config.substitutions += [("%clang", "clang")]
"""


def environment(toolbox, route, folder):
    """With the route's tools on PATH under their bare names, and its driver chosen as a user would choose it."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    paths = {name: find(name).path for name in ("spirv-as", "spirv-dis", "spirv-val")}
    env = {"PATH": f"{folder}:/usr/bin:/bin", "HOME": os.environ["HOME"]}
    for tool in map(toolbox.get, route.split(",")):
        if isinstance(tool, Driver):
            env |= tool.environment()
            continue
        paths[SOURCES[tool.name].program] = tool.release.path
        if tool.name in ("llvm-spirv", "opt", "clang"):
            paths |= {name: tool.companion(name) for name in ("llvm-as", "llvm-dis")}
    if FILECHECK:
        paths |= {name: Path(FILECHECK).resolve().with_name(name) for name in ("FileCheck", "not")}
    for name, path in paths.items():
        if name == "not":  # lit knows it by name, and it must see signals
            (folder / name).symlink_to(path)
        else:
            script(folder, name, f'exec {shlex.quote(str(path))} "$@"')
    return env


def material(judge, case, route, *flags, env=None):
    """Of a case, or a known bug by its file name."""
    request = Request(routes=[route], flags=parse_flags(flags, judge.toolbox), target_env=env)
    case = load_case(KNOWN_BUGS / case, request) if isinstance(case, str | Path) else case
    return formats.gather(judge, case, request, "a-test", "pytest")[0]


def written(material, format, folder):
    fixture = formats.export([material], format)[1]
    path = folder / f"test_{format}{fixture.suffix}"
    path.write_text(fixture.text)
    return path


def _run(argv, path, env):
    return subprocess.run(argv, cwd=path.parent, env=env, capture_output=True, text=True, errors="replace", timeout=300)


def _colour(done, green, red):
    return "green" if green else "red" if red else f"neither: {done.stdout}{done.stderr}"


def shell(path, env):
    done = _run(["/bin/bash", path], path, env)
    return _colour(done, done.returncode == 0, done.returncode == 1 and "FAIL: " in done.stderr)


def lit(path, env):
    path.with_name("lit.cfg.py").write_text(_LIT_CONFIG)
    done = _run([sys.executable, "-c", "import lit.main; lit.main.main()", "-v", "-j1", path], path, env)
    broken = "command not found" in done.stdout or "shell parser error" in done.stdout
    return _colour(done, "\nPASS: " in done.stdout, "\nFAIL: " in done.stdout and not broken)


def piglit(path, env):
    """It exits 0 on a file that it cannot read, so its last result line decides."""
    done = _run([PIGLIT, path], path, env)
    results = [json.loads(line) for line in re.findall(r'^PIGLIT: (\{"result".*)', done.stdout, re.MULTILINE)]
    result = results[-1]["result"] if results else None
    return _colour(done, result == "pass", result == "fail" or done.returncode < 0)


def pytest(path, route):
    words = ["--spvfuzz-route", route] * bool(route)
    done = _run([sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *words, path], path, os.environ)
    return _colour(done, "1 passed" in done.stdout, "1 failed" in done.stdout and "AssertionError" in done.stdout)
