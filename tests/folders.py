"""Campaign folders with made-up findings, for testing and timing what reads them."""

import hashlib
from dataclasses import replace

import msgspec

from spvfuzz.campaign import store
from spvfuzz.campaign.records import Filed, Totals

CASE = """; SPIR-V
; Version: 1.0
%uint = OpTypeInt 32 0
%sum = OpIAdd %uint %a %b
OpStore %out %sum
"""
_CRASH = Filed(
    id="",
    kind="crash",
    tool="spirv-opt",
    version="2025.1",
    signature="",
    symptom="SIGSEGV at fold",
    culprit="",
    operations=None,
    constructs=(),
    suspects=("spirv-opt",),
    evidence="spirv-opt: SIGSEGV",
    route="spirv-opt@2025.1",
    flags={},
    origin="spirv-kernel, seed 1",
    size=5,
    case_name="case.spvasm",
    commands=("spirv-as case.spvasm -o case.spv", "spirv-opt -O case.spv -o 'out put.spv'"),
    reduced_from=500,
)


def filed(**changes):
    """A crash unless the changes say otherwise. Its id comes from its signature, as the judge's do."""
    one = replace(_CRASH, **changes)
    signature = f"{one.symptom} in {one.culprit}" if one.culprit else one.symptom
    signature += f": {', '.join(one.operations)}" if one.operations else ""
    id = hashlib.sha256(f"{one.kind} {one.tool} {signature}".encode()).hexdigest()[:8]
    return replace(one, id=one.id or id, signature=signature)


def wrong(*operations, **changes):
    evidence = "arg 0[3] is 7, expected -7"
    return filed(kind="wrong-result", symptom="wrong result", operations=operations, evidence=evidence, **changes)


def folder(path, findings, case=CASE, merged=(), ignored=(), **state):
    """`merged` has pairs of an old id and a finding's, and `ignored` pairs of an id and a link.

    It writes the rows and files itself, since `Store.save` waits for the disk each time.
    """
    with store.writing(path) as database:
        for one in findings:
            database.query("INSERT INTO findings VALUES (?, 2, ?)", one.id, msgspec.json.encode(one).decode())
            (path / "findings" / one.id).mkdir(parents=True)
            (path / "findings" / one.id / one.case_name).write_text(case)
        for table, rows in (("merged", merged), ("ignored", ignored)):
            for row in rows:
                database.query(f"INSERT INTO {table} VALUES (?, ?)", *row)
        for key, value in ({"seed": 1, "totals": Totals(100, seconds=60, routes={"spirv-opt": 100})} | state).items():
            database.put(key, value)
        database.commit()
    return path
