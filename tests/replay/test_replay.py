import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import KNOWN_BUGS, rewriting_optimiser, script

import spvfuzz
from spvfuzz.cases.case import Shown
from spvfuzz.judge.check import Judge
from spvfuzz.judge.files import Request
from spvfuzz.replay.rerun import replay
from spvfuzz.replay.saved import gather
from spvfuzz.tools.toolbox import Toolbox

SAVED = {
    "negate.spvasm": ("opt-negate-udiv.spvasm", "spirv-opt@2024.3", {}),
    "pointer.spvasm": ("opt-store-through-loaded-pointer.spvasm", "spirv-opt@2024.3", {}),
    "sitofp.cl": ("translator-sitofp-bool.cl", "clang@19,llvm-spirv@19", {"clang": "-O2"}),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    for name, (file, route, flags) in SAVED.items():
        spvfuzz.save(spvfuzz.run(KNOWN_BUGS / file, route, flags=flags).findings[0].saved, folder / name)
    return folder


def statuses(judge, path, *routes, latest=False):
    return [each.status for each in replay(judge, gather([path]), Request(routes=routes), latest)]


def test_a_saved_case_says_what_it_shows(folder):
    assert "# spvfuzz: finding: wrong-result in spirv-opt: wrong result\n" in (folder / "negate.spvasm").read_text()
    shown = Shown("crash", "llc", "Assertion `a */ b % 20 # c' failed: in f \\")
    case = replace(spvfuzz.load(folder / "sitofp.cl"), shows=shown)
    assert spvfuzz.parse(spvfuzz.text(case)).shows == shown


def test_on_the_recorded_releases_and_on_others(judge, folder):
    assert statuses(judge, folder) == ["still failing"] * 3
    assert statuses(judge, folder, latest=True) == ["fixed", "still failing", "still failing"]
    assert statuses(judge, folder, "spirv-opt@2026.4") == ["fixed", "still failing", "skipped"]
    assert statuses(judge, folder / "sitofp.cl", "llvm-spirv@15") == ["still failing"]  # clang gives way
    assert statuses(judge, folder / "sitofp.cl", "clang@19,opt") == ["skipped"]  # passing there would fix nothing


@pytest.mark.parametrize("has_the_line", [True, False])
def test_another_failure_is_a_change(tmp_path, folder, has_the_line):
    case = spvfuzz.load(folder / "negate.spvasm")
    spvfuzz.save(case if has_the_line else replace(case, shows=None), tmp_path / "case.spvasm")
    for sed, status in {"s/OpUDiv/OpFDiv/": "changed", "s/OpUDiv/OpUMod/": "still failing", "": "fixed"}.items():
        with Toolbox({"spirv-opt": rewriting_optimiser(tmp_path, sed)}) as toolbox:
            assert statuses(Judge(toolbox), tmp_path) == [status]


def test_a_refusal_to_try_is_no_fix(tmp_path, folder):
    real = rewriting_optimiser(tmp_path, "")
    build = script(tmp_path, "picky", f'case "$*" in *opencl1.2*-Os*) echo Unknown flag; exit 1;; esac\n{real} "$@"')
    with Toolbox({"spirv-opt": build}) as toolbox:
        request = Request(flags={"spirv-opt": ("-Os",)}, target_env="opencl1.2")
        (replayed,) = replay(Judge(toolbox), gather([folder / "negate.spvasm"]), request)
    assert replayed.status == "unjudged"


def test_exit_codes_json_and_junit(cli, tmp_path, folder):
    done = cli("replay", folder, "--route", "spirv-opt@2026.4", "--json", "--junit", "out/replay.xml")
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert [(each["status"], each["verdict"], len(each["findings"])) for each in records] == [
        ("fixed", "agree", 0),
        ("still failing", "disagree", 1),
        ("skipped", "inconclusive", 0),
    ]
    totals = ElementTree.parse(tmp_path / "out/replay.xml").getroot().attrib
    assert [totals[key] for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert cli("replay", folder / "negate.spvasm", folder / "sitofp.cl", "--route", "spirv-opt").returncode == 0
    assert cli("replay", folder / "sitofp.cl", "--route", "spirv-opt").returncode == 3
    both = cli("replay", "missing.cl", folder / "negate.spvasm")
    assert both.returncode == 2 and "still failing" in both.stdout
    (tmp_path / "empty").mkdir()
    assert cli("replay", "empty").returncode == 2


def test_the_shipped_suite_is_the_table_of_the_docs():
    table = (Path(__file__).parents[2] / "docs" / "faults.md").read_text()
    listed = re.findall(r"^\| (\S+) \|.*?\[([\w-]+)\]\(\.\./corpora/regressions/(\S+)\)", table, re.MULTILINE)
    cases = {saved.path.name: saved.load(Request()).shows for saved in gather([Path("regressions")])}
    assert sorted(listed) == sorted((shown.tool, shown.kind, name) for name, shown in cases.items())


def test_the_shipped_faults_of_spirv_tools_still_show(cli):
    done = cli("replay", "regressions", "--route", "spirv-opt@2026.4", "--route", "spirv-val@2026.4", "--json")
    records = [json.loads(line) for line in done.stdout.splitlines()]
    ours = [record["status"] for record in records if record["was"]["tool"] in ("spirv-opt", "spirv-val")]
    assert done.returncode == 1 and len(ours) > 20 and set(ours) == {"still failing"}


def test_a_missing_tool_is_an_error_except_in_the_shipped_suite(judge, monkeypatch):
    monkeypatch.setenv("PATH", "")
    saved = next(each for each in gather([Path("regressions")]) if each.path.name.startswith("clspv-"))
    replayed = replay(judge, [saved, replace(saved, optional=False)], Request(), jobs=1)
    assert [each.status for each in replayed] == ["skipped", "error"]
