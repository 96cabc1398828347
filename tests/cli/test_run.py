import json

import pytest
from support import KNOWN_BUGS

NEGATE = KNOWN_BUGS / "opt-negate-udiv.spvasm"
UNDEFINED = "kernel void k(global int *o) { int x; o[get_global_id(0)] = x; }"


def test_json_record_of_a_finding(cli):
    done = cli("run", NEGATE, "--route", "spirv-opt@2024.3", "--json")
    (record,) = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, record["file"], record["verdict"]) == (1, str(NEGATE), "disagree")
    assert record["reference"] == {"status": "ok", "reason": "", "expected": "match"}
    (finding,) = record["findings"]
    wanted = {"kind": "wrong-result", "tool": "spirv-opt", "version": "2024.3", "count": 1, "case": str(NEGATE)}
    assert wanted.items() <= finding.items()


def test_the_table_says_what_was_given_what_was_expected_and_by_whom(cli):
    row = cli("run", NEGATE, "--route", "spirv-opt@2024.3").stdout.splitlines()[4]
    assert all(
        words in row for words in ("spirv-opt@2024.3 -O", "arg 0[0] = 0", "4294967289", "spirv-opt: wrong-result")
    )


def test_exit_codes_rank_and_other_files_still_run(cli, tmp_path):
    (tmp_path / "[red]u.cl").write_text(UNDEFINED)
    (tmp_path / "empty.cl").touch()
    assert cli("run", NEGATE, "--route", "reference").returncode == 0
    undefined = cli("run", NEGATE, "[red]u.cl", "--route", "reference")
    assert undefined.returncode == 3 and "[red]u.cl: undefined" in undefined.stdout
    done = cli("run", "empty.cl", *[NEGATE] * 8, "--route", "spirv-opt@2024.3", "--json", "--jobs", "2")
    assert (done.returncode, len(done.stdout.splitlines())) == (2, 8)
    assert done.stderr == "spvfuzz: empty.cl: the file is empty\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--route", "spirv-op"], "did you mean spirv-opt"),
        (["--route", "clang"], "cannot take a .spvasm file"),
        (["--route", "spirv-opt,,"], "joined by commas"),
        (["--flags", "-O"], "NAME=FLAGS"),
        (["--timeout", "soon"], "--timeout takes a time"),
        (["--memory", "lots"], "--memory takes a size"),
        (["--tool", "spirv-opt=/bin/false"], "fails a known-good case"),
        (["--target-env", "metal", "--route", "spirv-val"], "target environment"),
    ],
)
def test_wrong_usage_gets_one_line(cli, options, cause):
    done = cli("run", NEGATE, *options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
