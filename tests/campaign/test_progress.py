"""The live view, and the statistics that a campaign keeps."""

import math
import re

import pytest
from folders import filed, folder
from support import KNOWN_BUGS

from spvfuzz.campaign import progress, statistics
from spvfuzz.campaign.records import Totals
from spvfuzz.campaign.store import Stored, writing
from spvfuzz.cases import files
from spvfuzz.judge.routes import parse_route


@pytest.fixture
def watch(monkeypatch, capsys, tmp_path):
    """What stderr gets from twenty seconds of a resumed campaign."""

    def run(routes, left=100):
        now = 0
        monkeypatch.setattr(progress.time, "monotonic", lambda: now)
        with progress.Progress() as view:
            for now in range(21):
                counts = {route: 1000 + rate * now for route, rate in routes.items()}
                view.update(Totals(sum(counts.values()), routes=counts), left - now, 1)
            view.found(Stored(filed(symptom="[red]\x1b]0;x"), 1, (), tmp_path))
        out, err = capsys.readouterr()
        assert not out
        return err

    return run


def test_without_a_terminal_there_are_plain_lines(watch, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "0")
    _, status, found = watch({"pocl": 2, "spirv-opt": 50}).splitlines()
    assert status == "0:00:20  3,040 cases (52/s), 0 found, 1 being reduced, 0:01:20 left  [spirv-opt 50/s  pocl 2.0/s]"
    assert found.endswith("crash in spirv-opt: [red]?]0;x")


@pytest.mark.parametrize("left", [100, math.inf])
def test_a_terminal_gets_a_table_that_fits(watch, monkeypatch, left):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": "70", "LINES": "12"}.items():
        monkeypatch.setenv(name, value)
    shown = re.sub(r"\x1b\[[\d;?]*\w", "", watch({f"route{n}": n for n in range(7)}, left))
    assert re.search(r"route6 +1,120 +6.0/s +▪{20}", shown) and re.search(r"3 more +3,060 +3.0/s", shown)
    assert ("0:01:20 left" in shown) == (left == 100) and "[red]?]0;x" in shown


def test_a_failure_counts_against_the_tool_at_fault_and_cpu_is_shared_out(judge):
    meter, before = statistics.Meter(judge.toolbox), judge.toolbox.cpu
    routes = [parse_route("clang,llvm-spirv@19,spirv-opt", {"clang": ("-O2",)}), parse_route("clang")]
    usage = meter.read(judge.check(files.load(KNOWN_BUGS / "translator-loop-merge-placement.cl"), routes))
    assert dict(usage.ends) == {"clang": "passed", "llvm-spirv": "failing"}
    assert [route for route, _ in usage.cpu] == list(map(str, routes))
    assert sum(seconds for _, seconds in usage.cpu) > judge.toolbox.cpu - before > 0


def test_statistics_add_up_over_runs_and_invent_no_time_for_an_older_finding(tmp_path):
    path = folder(tmp_path / "night", [filed()])
    for seconds in (5.0, 70.0):
        with writing(path) as store:
            kept = statistics.Statistics(store)
            batch = statistics.Counts()
            batch.observe("opencl-c", ["fp16"], statistics.Usage((("pocl", 1.5),), (("pocl", "unsupported"),)))
            kept.add(batch)
            for id in (filed().id, "0ddba11"):
                kept.seen(id, seconds)
            kept.save()
            store.commit()
            counts, seen = statistics.counts(store), statistics.first_seen(store)
    assert (counts.cpu, seen) == ({"pocl": 3.0}, {"0ddba11": 5.0})
    assert counts.tools == {"pocl": {"opencl-c": {"unsupported": statistics.Tally(2, {"fp16": 2})}}}
