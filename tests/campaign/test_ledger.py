import sqlite3
from dataclasses import replace

import pytest

from spvfuzz.campaign import store
from spvfuzz.campaign.ledger import Ledger
from spvfuzz.campaign.merging import as_finding
from spvfuzz.campaign.records import Filed
from spvfuzz.campaign.tasks import Confirmed, Hit, Origin
from spvfuzz.errors import InputError, SetupError


def hit(bucket, provisional=False, involved=()):
    return Hit(bucket, "llvm-spirv", provisional, Origin(language="spirv-kernel"), "llvm-spirv", {}, None, involved)


def report(id, kind="crash", operations=None, constructs=(), size=1000):
    symptom = id if operations is None else "wrong result"
    filed = Filed(
        id,
        kind,
        "llvm-spirv",
        "19",
        id,
        symptom,
        "",
        operations,
        constructs,
        (),
        "",
        "llvm-spirv",
        {},
        "",
        size,
        "case.spvasm",
        (),
    )
    return Confirmed(replace(filed, reduced_from=1000 if size < 1000 else None), {"case.spvasm": str(size).encode()})


@pytest.fixture
def folder(tmp_path):
    with store.writing(tmp_path) as opened:
        yield opened


def summary(folder):
    return sorted((one.filed.id, one.count, one.filed.size, one.merged) for one in folder.findings())


def test_a_hit_is_no_finding_until_it_is_confirmed(folder):
    ledger = Ledger(folder)
    for _ in range(3):
        ledger.add(hit("aa"))
    assert (summary(folder), ledger.waiting([]), ledger.waiting(["aa"])) == ([], [(hit("aa"), True)], [])
    ledger.file(hit("aa"), report("aa"))
    ledger.add(hit("aa"))
    assert summary(folder) == [("aa", 4, 1000, ())]
    ledger.refute("aa")
    assert summary(folder) == [] and not (folder.folder / "findings" / "aa").exists()


def test_one_construct_that_fails_in_two_ways_is_merged_and_both_ids_resolve(folder):
    ledger = Ledger(folder)
    cases = {
        "aa": ("false-reject", ("OpCompositeConstruct(scalar, vector)",)),
        "bb": ("crash", ("OpBitwiseXor(vector)", "OpCompositeConstruct(scalar, vector)")),
        "cc": ("crash", ("OpCompositeConstruct(scalar)",)),
    }
    for bucket, (kind, constructs) in cases.items():
        ledger.add(hit(bucket))
        ledger.file(hit(bucket), report(bucket, kind))
        ledger.file(hit(bucket), report(bucket, kind, constructs=constructs, size=20))
    ledger.add(hit("bb"))
    assert summary(folder) == [("aa", 3, 20, ("bb",)), ("cc", 1, 20, ())]
    assert folder.resolve("BB").filed.id == "aa"
    with pytest.raises(InputError, match="no finding"):
        folder.resolve("%")


def test_wrong_results_that_looked_alike_are_told_apart_by_further_samples(folder):
    ledger = Ledger(folder)
    samples = [("s1", ("OpISub", "OpNot"), 30), ("s2", ("OpUDiv",), 25), ("s3", ("OpISub",), 20)]
    for id, operations, size in samples:
        ledger.add(hit("aa", provisional=True))
        assert len(ledger.waiting([])) == 1
        ledger.file(hit("aa"), report(id, "wrong-result", operations, size=size))
        ledger.done("aa")
    assert [(id, size) for id, _, size, _ in summary(folder)] == [("aa", 20), ("s2", 25)]
    assert (folder.folder / "findings" / "aa" / "case.spvasm").read_text() == "20"
    ledger.back_off(hit("aa"))
    ledger.add(hit("aa", provisional=True))
    assert ledger.waiting([]) == []


def test_a_wrong_result_with_no_operation_left_is_not_taken_for_the_one_that_came_first(folder):
    ledger = Ledger(folder)
    bucket = as_finding(replace(report("", "wrong-result", ()).finding, operations=None)).id
    for operations in (("OpUDiv",), (), ()):
        sample = report("", "wrong-result", operations, size=20)
        ledger.add(hit(bucket, provisional=True))
        ledger.file(hit(bucket), replace(sample, finding=replace(sample.finding, id=as_finding(sample.finding).id)))
        ledger.done(bucket)
    assert sorted(one.filed.operations for one in folder.findings()) == [(), ("OpUDiv",)]


def test_a_known_fault_takes_the_hits_that_it_explains_and_leaves_the_queue_to_others(folder):
    ledger = Ledger(folder)
    first = ledger.add(hit("aa", True, ("OpIAdd", "OpSDiv")))
    ledger.file(first, report("s1", "wrong-result", ("OpSDiv",), size=20))
    ledger.done("aa")
    for _ in range(5):
        ledger.add(hit("aa", True, ("OpNot", "OpSDiv")))
    assert (summary(folder), ledger.waiting([])) == ([("aa", 6, 20, ())], [])
    other = ledger.add(hit("aa", True, ("OpIAdd", "OpNot")))
    assert ledger.waiting([]) == [(other, False)]
    for _ in range(50):  # a fault could hide behind the known one
        hidden = ledger.add(hit("aa", True, ("OpAny", "OpSDiv")))
    assert [sample for sample, _ in ledger.waiting([])] == [other, hidden]
    assert ledger.file(hidden, report("s2", "wrong-result", ("OpAny",), size=20)) == "s2"


@pytest.mark.parametrize(("kind", "least", "most"), [("wrong-result", 15, 30), ("hang", 3, 6)])
def test_wrong_results_are_sampled_often_though_they_keep_turning_out_alike(folder, kind, least, most):
    ledger, samples = Ledger(folder), 0
    for _ in range(150):
        entered = ledger.add(replace(hit("aa", True, ("OpSConvert",)), kind=kind))
        if ledger.waiting([]):
            samples += 1
            ledger.back_off(entered)
            ledger.done("aa")
    assert least <= samples <= most


def test_a_hit_that_is_insisted_on_is_sampled_once_and_out_of_turn(folder):
    ledger = Ledger(folder)
    ledger.back_off(ledger.add(hit("aa", True, ("OpSConvert",))))
    ledger.done("aa")
    late = ledger.add(hit("aa", True, ("OpConvertSToF",)))
    assert ledger.waiting([]) == []
    ledger.insist(late)
    ledger.insist(late)
    assert ledger.waiting([]) == [(late, True)]
    ledger.done("aa")
    assert ledger.waiting([]) == []


def test_a_rare_fault_waits_behind_a_common_one(folder):
    ledger = Ledger(folder)
    common, _, rare = (
        ledger.add(hit("aa", True, involved)) for involved in (("OpSDiv",), ("OpSDiv",), ("OpNot", "sin"))
    )
    ledger.file(common, report("s1", "wrong-result", ("OpSDiv",), size=20))
    ledger.done("aa")
    assert ledger.waiting([]) == [(rare, False)]
    ledger.done("aa")
    assert ledger.waiting([]) == []


def test_an_operation_that_every_kernel_has_explains_no_other_hit(folder):
    ledger = Ledger(folder)
    first, other = (ledger.add(hit("aa", True, involved)) for involved in (("OpUConvert",), ("OpUConvert", "sin")))
    ledger.file(first, report("s1", "wrong-result", ("OpUConvert",), size=20))
    ledger.done("aa")
    assert ledger.waiting([]) == [(other, False)]


def test_a_reduction_that_ran_out_of_time_goes_on_once_and_may_end_in_a_duplicate(folder):
    ledger = Ledger(folder)
    ledger.file(ledger.add(hit("aa")), report("aa", constructs=("OpNot(scalar)",), size=20))
    ledger.done("aa")
    slow = ledger.add(hit("bb"))
    ledger.file(slow, replace(report("bb", size=700), unfinished=True))
    ledger.done("bb")
    ((again, first),) = ledger.waiting([])
    assert (again.resumed, first, summary(folder)[1]) == ("bb", False, ("bb", 1, 700, ()))
    ledger.file(again, replace(report("bb", constructs=("OpNot(scalar)",), size=30), unfinished=True))
    ledger.done("bb", resumed=True)
    assert (summary(folder), ledger.waiting([])) == ([("aa", 2, 20, ("bb",))], [])


def test_a_folder_of_another_format_or_a_damaged_one_is_refused(tmp_path):
    database = sqlite3.connect(tmp_path / store.DATABASE)
    database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(InputError, match="format 99"), store.writing(tmp_path):
        pass
    (tmp_path / store.DATABASE).write_text("no database" * 100)
    with pytest.raises(SetupError, match="not a database"), store.reading(tmp_path):
        pass


def test_a_finding_whose_case_shrinks_takes_in_one_that_it_now_matches(folder):
    ledger = Ledger(folder)
    samples = [
        ("aa", ("OpAny", "OpDot", "OpNot"), 40),
        ("bb", ("OpAny", "OpIsNan", "OpISub"), 30),
        ("cc", ("OpAny",), 20),
    ]
    for bucket, operations, size in samples:
        assert len(folder.findings()) == ["aa", "bb", "cc"].index(bucket)
        ledger.file(ledger.add(hit(bucket, True, operations)), report(bucket, "wrong-result", operations, size=size))
    ledger.add(hit("bb", True, samples[1][1]))
    assert summary(folder) == [("aa", 4, 20, ("bb",))]
    assert [path.name for path in (folder.folder / "findings").iterdir()] == ["aa"]


def test_one_whose_reduction_is_to_go_on_is_compared_only_when_that_ends(folder):
    ledger = Ledger(folder)
    samples = [
        ("aa", ("OpAny", "OpDot", "OpNot"), 40),
        ("bb", ("OpAny", "OpIsNan", "OpISub"), 300),
        ("cc", ("OpAny",), 20),
    ]
    for bucket, operations, size in samples:
        ledger.add(hit(bucket, provisional=True))
        confirmed = report(bucket, "wrong-result", operations, size=size)
        ledger.file(hit(bucket, provisional=True), replace(confirmed, unfinished=size > 100))
        ledger.done(bucket)
    ((resumed, _),) = ledger.waiting([])
    ledger.file(resumed, report("x", "wrong-result", ("OpAny",), size=20))
    assert summary(folder) == [("aa", 3, 20, ("bb",))]
