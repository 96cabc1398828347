"""How many of CLSmith's kernels the reference runs, and whether drivers agree with it.

    python benchmarks/clsmith.py FOLDER [--driver pocl --driver oclgrind] [--items 4]

The folder holds the kernels and CLSmith's headers. Each kernel is launched as one work-group.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

from spvfuzz.cases import files
from spvfuzz.cases.case import Case
from spvfuzz.cases.standins import Options as StandIns
from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm.reader import read
from spvfuzz.reference.compare import differences, exact
from spvfuzz.reference.options import Options, Origin
from spvfuzz.reference.outcome import Outcome
from spvfuzz.reference.run import evaluate
from spvfuzz.tools.base import Artifact, Form, Job, Limits, Status
from spvfuzz.tools.toolbox import Toolbox

LIMITS = Limits(seconds=15)
DRIVERS = ("pocl POCL_WORK_GROUP_METHOD=cbs", "oclgrind")  # the default method of PoCL 7.1 crashes on most kernels


def one_group(path: Path, items: int) -> Case:
    """A kernel whose work-items communicate has tables made for its own group size, so it keeps that."""
    stated = files.load(path).launches[0].local_size
    assert stated
    shape = ",".join(map(str, stated)) if "l_comm_values" in path.read_text() else f"{items},1,1"
    return files.load(path, StandIns(global_size=shape, local_size=shape))


def reference(toolbox: Toolbox, case: Case) -> Outcome:
    reading = toolbox.lower_source(case, LIMITS)
    if reading.reply.status is not Status.OK:
        return Outcome("unsupported", "clang does not compile it")
    try:
        return evaluate(read(reading.text), case.launches[0], Options(origin=Origin.C, any_order=True))
    except UnsupportedError as error:
        return Outcome("unsupported", str(error))


def compare(toolbox: Toolbox, driver: str, case: Case, outcome: Outcome) -> str:
    name, *flags = driver.split()
    source = Artifact(Form.SOURCE, str(case.program).encode())
    reply = toolbox.get(name).run(Job(source, case, "opencl1.2", tuple(flags), limits=LIMITS))
    if reply.status is not Status.OK:
        return reply.status
    actual = {index: exact(data) for index, data in reply.buffers[0].items()}
    return "differs" if differences(outcome.buffers, actual, case.launches[0]) else "agrees"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--driver", action="append", help="a name, then any flags; repeatable")
    parser.add_argument("--items", type=int, default=4, help="work-items in the group")
    arguments = parser.parse_args()
    drivers = arguments.driver or DRIVERS
    totals: Counter[str] = Counter()
    seconds = 0.0
    with Toolbox() as toolbox:
        for path in sorted(arguments.folder.glob("*.cl")):
            case = one_group(path, arguments.items)
            start = time.process_time()
            outcome = reference(toolbox, case)
            seconds += time.process_time() - start
            results = [f"reference {outcome.status}"]
            if outcome.status == "ok":
                if outcome.some_orders:
                    results.append("only some orders of atomics tried")
                if outcome.buffers[0].cause is not None:
                    results.append("result not exact")
                results += [f"{driver} {compare(toolbox, driver, case, outcome)}" for driver in drivers]
            elif outcome.steps > Options.max_steps:  # Csmith does not promise that its loops end
                results.append("over the step budget")
            totals.update(["kernels", *results])
            print(path.name, *results, outcome.explain(), sep="; ", flush=True)
    for name, count in sorted(totals.items()):
        print(f"{count:5} {name}")
    print(f"{seconds:5.0f} CPU seconds in the reader and the reference")


if __name__ == "__main__":
    main()
