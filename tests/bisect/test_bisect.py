import json
import subprocess
import sys
from dataclasses import replace

import pytest
from support import KNOWN_BUGS, buffer, kernel, launch, rewriting_optimiser, script

from spvfuzz.bisect import history, search
from spvfuzz.bisect.cause import find_cause
from spvfuzz.bisect.history import Sweep, bisect_finding
from spvfuzz.bisect.releases import Candidate
from spvfuzz.bisect.trial import is_same
from spvfuzz.cases import files
from spvfuzz.cases.case import Case, Language, Shown
from spvfuzz.judge.check import Judge
from spvfuzz.judge.files import Request, check_case
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.toolchain.catalog import version_key
from spvfuzz.toolchain.find import find
from spvfuzz.tools.base import Limits
from spvfuzz.tools.toolbox import Toolbox

NEGATE = KNOWN_BUGS / "opt-negate-udiv.spvasm"
O2 = {"clang": ("-O2",)}


def bisected(judge, file, route=None, flags=None, env=None, scope="installed"):
    request = Request(routes=[route] if route else [], flags=flags or {}, target_env=env)
    case = replace(files.load(KNOWN_BUGS / file), target_env=env)
    return search.bisect_case(Sweep(judge, scope), case, request)


def finding_of(judge, file, route, flags=None):
    return check_case(judge, files.load(KNOWN_BUGS / file), Request(routes=[route], flags=flags or {})).findings[0]


@pytest.mark.parametrize(
    ("file", "flags", "env", "first_bad", "last_bad", "culprit"),
    [
        ("opt-negate-udiv", "-O", "opencl1.2", "0", "2024.3", "--simplify-instructions"),
        ("opt-smod-fold-overflow", "-O", "opencl1.2", "0", "2023.2", "--ccp"),
        ("opt-cfg-cleanup-declaration", "--cfg-cleanup", "opencl1.2", "0", "2024.3", "--cfg-cleanup"),
        (
            "opt-dead-branch-crash",
            "--loop-unroll --eliminate-dead-branches",
            "opencl1.2",
            "0",
            "2026.2",
            "--eliminate-dead-branches",
        ),
        ("val-float16-opencl", "", "opencl1.2", "0", "2025.1", None),
        ("val-localsize-product-wraps", "", "opencl1.2", "2025.1", "2026.4", None),
        ("val-localsize-zero", "", "opencl1.2", "0", "2024.3", None),
        ("val-rounding-mode-on-fadd", "", "opencl1.2", "0", "2026.1", None),
        ("val-workgroupsize-builtin-zero", "", "vulkan1.0", "0", "2024.3", None),
    ],
)
def test_known_bugs_on_every_release_of_spirv_tools(judge, file, flags, env, first_bad, last_bad, culprit):
    tool = f"spirv-{file[:3]}"
    (answer,) = bisected(judge, f"{file}.spvasm", tool, {tool: tuple(flags.split())}, env, "all")
    known = [each for each in answer.tried if version_key(each.version) <= (2026, 4)]
    has_it = [version_key(first_bad) <= version_key(each.version) <= version_key(last_bad) for each in known]
    assert [each.state for each in known] == ["bad" if bad else "good" for bad in has_it]
    assert len(known) >= 9 and answer.tool == tool
    assert (answer.cause and answer.cause.name) == culprit


def test_a_fault_that_comes_back_and_releases_that_cannot_be_judged(tmp_path, monkeypatch):
    def build(version, sed):
        (tmp_path / version).mkdir()
        return rewriting_optimiser(tmp_path / version, sed)

    wrong, invalid = "s/OpUDiv/OpUMod/", "s/OpUDiv/OpFDiv/"
    builds = {"1": build("1", wrong), "2": build("2", ""), "3": build("3", invalid), "5": build("5", wrong)}
    builds["4"] = script(tmp_path, "broken", "exit 1")
    releases = [Candidate(version, f"spirv-opt@{version}") for version in sorted(builds)]
    monkeypatch.setattr(history, "candidates", lambda *_: [*releases, Candidate("6", "spirv-opt@1999")])
    monkeypatch.setenv("SPVFUZZ_OFFLINE", "1")
    with Toolbox({f"spirv-opt@{version}": path for version, path in builds.items()}) as toolbox:
        judge = Judge(toolbox)
        answer = bisect_finding(judge, finding_of(judge, NEGATE, "spirv-opt@1"))
    record = answer.record("case")
    assert (record["bad"], record["good"], [*record["different"]]) == (["1", "5"], ["2"], ["3"])
    assert [*record["unusable"]] == ["4", "6"]
    assert answer.changes == ["fixed after 1, by 2", "introduced after 2, by 5"]


def test_wrong_values_elsewhere_are_another_fault(tmp_path, monkeypatch):
    body = "%q = OpUDiv %t %a %b  OpStore %pa %q  %r = OpIMul %t %a %b"
    case = Case(Language.SPIRV, kernel(body), (launch(1, *(buffer("uint", [n]) for n in (0, 6, 3))),))
    builds = {}
    for label, sed in {"a": "s/OpUDiv/OpUMod/", "b": "s/OpIMul/OpIAdd/", "c": "s/OpUDiv|OpIMul/OpISub/"}.items():
        (tmp_path / label).mkdir()
        builds[f"spirv-opt@{label}"] = rewriting_optimiser(tmp_path / label, sed)
    monkeypatch.setattr(history, "candidates", lambda *_: [Candidate(spec[-1], spec) for spec in builds])
    with Toolbox(builds) as toolbox:
        judge = Judge(toolbox)
        answer = bisect_finding(judge, check_case(judge, case, Request(routes=["spirv-opt@a"])).findings[0])
    assert [each.state for each in answer.tried] == ["bad", "different", "bad"]


def test_a_neighbour_that_is_open_follows_and_one_that_is_pinned_does_not(judge):
    find("llvm-spirv", "15")
    (answer,) = bisected(judge, "translator-switch-narrowed-to-i2.cl", "clang,llvm-spirv", O2)
    assert (answer.tool, max(answer.bad)[:2], {v[:2] for v in answer.good}) == ("llvm-spirv", "15", {"19"})
    (answer,) = bisected(judge, "translator-sitofp-bool.cl", "clang@19,llvm-spirv", O2)
    assert ({v[:2] for v in answer.bad}, answer.good) == ({"19"}, [])
    assert "15" in {version[:2] for version in answer.versions("unusable")}
    assert (answer.cause.tool, answer.cause.name, answer.cause.relation) == ("clang", "InstCombinePass", "exposed by")


def test_the_pass_of_opt_that_is_at_fault(tmp_path):
    """This opt miscompiles whenever SROA has run, which shows in there being no `alloca` left."""
    real = find("opt").path
    for name in ("llvm-dis", "llvm-as"):
        (tmp_path / name).symlink_to(find(name).path)
    build = script(
        tmp_path,
        "opt",
        f"""{real} "$@" || exit
for out; do :; done
[ -f "$out" ] || exit 0
{tmp_path}/llvm-dis "$out" -o ir.ll
grep -q alloca ir.ll || sed 's/= xor /= or /' ir.ll | {tmp_path}/llvm-as -o "$out"
""",
    )
    case = files.parse("kernel void k(global uint *o, uint a) { o[0] = a ^ (a + 2); }", Language.OPENCL_C)
    with Toolbox({"opt": build}) as toolbox:
        judge = Judge(toolbox)
        (finding,) = check_case(judge, case, Request(routes=["clang,opt"], flags={"clang": ("-O0",)})).findings
        cause = find_cause(judge, finding)
    assert (cause.tool, cause.name[:4].lower(), cause.relation) == ("opt", "sroa", "in")


def test_the_pass_that_hangs(tmp_path):
    build = script(tmp_path, "opt", f'case "$*" in *--ccp*) exec sleep 9;; esac\nexec {find("spirv-opt").path} "$@"')
    with Toolbox({"spirv-opt": build}) as toolbox:
        judge = Judge(toolbox, Limits(seconds=0.3))
        flags = {"spirv-opt": ("--strip-debug", "--ccp", "--cfg-cleanup")}
        assert find_cause(judge, finding_of(judge, NEGATE, "spirv-opt", flags)).name == "--ccp"


def test_the_driver_option_that_avoids_a_fault(judge):
    cause = find_cause(judge, finding_of(judge, "pocl-load-redone-after-barrier.cl", "pocl@7.1"))
    assert (cause.name, cause.relation) == ("POCL_WORK_GROUP_METHOD=cbs", "avoided by")


@pytest.mark.parametrize(
    ("kind", "old", "new", "same"),
    [
        ("crash", "SIGSEGV", "SIGSEGV at llvm::f < llvm::g", True),
        ("crash", "SIGSEGV at llvm::f < llvm::g", "SIGSEGV at llvm::f < llvm::h", True),
        ("crash", "SIGSEGV at llvm::f < llvm::g", "SIGSEGV at llvm::e < llvm::g", False),
        ("crash", "SIGSEGV", "Assertion `p' failed", True),
        ("crash", "SIGSEGV", "out of memory", False),
        ("invalid-output", "Block ID appears before its dominator", "OpLoopMerge must precede a branch", False),
        (
            "false-reject",
            "Capability Float16 is not allowed by OpenCL",
            "Capability Float16 is not allowed in OpenCL",
            True,
        ),
        ("false-reject", "", "anything", True),
    ],
)
def test_the_same_fault_on_another_release(kind, old, new, same):
    finding = Finding(Kind(kind), "llc", "22", new, "", Case(Language.LLVM, ""))
    assert is_same(Shown(kind, "llc", old), finding) is same
    assert not is_same(Shown(kind, "opt", old), finding)


def test_the_command(cli, tmp_path):
    done = cli("bisect", NEGATE, "--route", "spirv-opt", "--json")
    record = json.loads(done.stdout)
    assert (done.returncode, record["tool"], record["pass"]) == (0, "spirv-opt", "--simplify-instructions")
    assert "2024.3" in record["bad"] and "2025.1" in record["good"]
    pinned = json.loads(cli("bisect", NEGATE, "--route", "spirv-opt@2024.3", "--json").stdout)
    assert (pinned["bad"], pinned["good"], pinned["pass"]) == (["2024.3"], [], "--simplify-instructions")
    fine = cli("bisect", KNOWN_BUGS / "control-frem-opencl.spvasm", "--route", "spirv-val", "--json")
    assert (fine.returncode, json.loads(fine.stdout)["bad"]) == (0, [])
    (tmp_path / "undefined.cl").write_text("kernel void k(global int *o) { int x; o[0] = 1 / (x - x); }")
    assert cli("bisect", "undefined.cl", "--route", "clang@19").returncode == 3
    assert cli("bisect", "missing.cl").returncode == 2


@pytest.mark.parametrize(
    ("mode", "before", "after"), [("--git", "2026.4", "2024.3"), ("--find-fix", "2024.3", "2026.4")]
)
def test_git_bisect_run_finds_the_commit(cli, tmp_path, mode, before, after):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run(
            ["git", *identity, *words], cwd=tmp_path, capture_output=True, text=True, check=True
        ).stdout

    git("init", "-q")
    for number, release in enumerate([before, before, before, after, None, "broken", after, after]):
        (tmp_path / "spirv-opt").unlink(missing_ok=True)
        if release:
            real = "false" if release == "broken" else find("spirv-opt", release).path
            script(tmp_path, "spirv-opt", f'exec {real} "$@"')
        git("add", "-A")
        git("commit", "--allow-empty", "-m", f"commit {number}")
    git("bisect", "start", "HEAD", "HEAD~7")
    options = mode, "--route", "spirv-opt", "--tool", "spirv-opt=./spirv-opt"
    git("bisect", "run", sys.executable, "-m", "spvfuzz", "bisect", NEGATE, *options)
    assert git("log", "-1", "--format=%s", "refs/bisect/bad") == "commit 3\n"


def test_git_mode_never_takes_a_mistake_for_a_verdict(cli, tmp_path):
    other = rewriting_optimiser(tmp_path, "s/OpUDiv/OpFDiv/")
    case = replace(files.load(NEGATE), route="spirv-opt@2024.3", shows=Shown("wrong-result", "spirv-opt"))
    files.save(case, tmp_path / "saved.spvasm")
    assert cli("bisect", "saved.spvasm", "--git", "--tool", f"spirv-opt={other}").returncode == 125
    assert cli("bisect", "saved.spvasm", "--git", "--tool", "spirv-opt=./unbuilt").returncode == 125
    assert cli("bisect", "saved.spvasm", "--git").returncode == 128
    assert cli("bisect", "missing.spvasm", "--git", "--tool", f"spirv-opt={other}").returncode == 128
