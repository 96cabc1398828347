"""Fuzzing stops waiting for a tool early, and triage tells a hang from a slow run."""

import math
from dataclasses import replace

import pytest
from support import script

from spvfuzz.campaign import store
from spvfuzz.campaign.books import Books
from spvfuzz.campaign.fuzzing import Fuzzer
from spvfuzz.campaign.settings import load_settings
from spvfuzz.campaign.streams import plan
from spvfuzz.campaign.tasks import Batch, Confirmed, Origin, Triage
from spvfuzz.campaign.triage import triage
from spvfuzz.judge.check import Judge
from spvfuzz.reduce.recipe import load_recipe
from spvfuzz.toolchain.find import find
from spvfuzz.tools.base import Limits
from spvfuzz.tools.toolbox import Toolbox


@pytest.fixture
def looked_into(tmp_path):
    def run(sleep, limit):
        body = f'[ "$(wc -c < input.spv)" -gt 500 ] && sleep {sleep}\nexec {find("spirv-opt").path} "$@"'
        with Toolbox({"spirv-opt": script(tmp_path, "opt", body)}) as toolbox:
            judge, stream = Judge(toolbox, Limits(limit)), plan(toolbox, load_settings("quick"), ["spirv-opt"], None)[0]
            batch = Batch(stream.key, (Origin(None, stream.language, 1),), math.inf, patience=0.2)
            (checked,) = Fuzzer(judge, {stream.key: stream}, {"spirv-opt": ()}, None).run(batch)
            (hit,) = checked.hits
            assert hit.kind == "hang"
            task = Triage(hit, True, None)
            (report,) = triage(judge, load_recipe("fast"), task)
            return task, report

    return run


def test_a_hang_is_confirmed_under_the_whole_limit(looked_into):
    _, report = looked_into(600, 0.4)
    assert isinstance(report, Confirmed) and "1.2 s" in report.finding.evidence


def test_a_slow_run_is_no_finding_and_hides_no_later_hang(looked_into, tmp_path):
    task, report = looked_into(1, 20)
    assert report.reason == "it ends within the limit"
    with store.writing(tmp_path / "out") as folder:
        books = Books(folder, None, ())
        for _ in range(4):
            entered = replace(task, hit=books.hit(task.hit))
            assert len(books.ledger.waiting(())) == 1
            books.refuted(entered, report)
            books.triaged(entered)
        assert not folder.findings() and not books.ledger.waiting(())
