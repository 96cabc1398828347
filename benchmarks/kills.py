"""Kills a campaign at random moments, and checks that it loses no finding, repeats no seed and leaves nothing behind.

Its tool crashes, hangs, starts daemons, floods its output and eats memory, each on a certain opcode.

    python benchmarks/kills.py --kills 50
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

import psutil

from spvfuzz.campaign.store import reading
from spvfuzz.cases import files
from spvfuzz.errors import InputError
from spvfuzz.judge.finding import size
from spvfuzz.toolchain.find import find
from spvfuzz.tools import family

CAMPAIGN = """
timeout = "0.5s"
memory = "100M"
mutants = 0
reduction = 0.7
tools.faithful.command = "./faithful {input} {output}"
tools.nasty.command = "./nasty {input} {output}"
streams = [
    { language = "spirv-kernel", routes = ["faithful"], bodies = 1 },
    { language = "spirv-kernel", routes = ["nasty"], bodies = 1 },
]
"""
FAITHFUL = """#!/bin/sh
[ "$(wc -c < "$1")" -gt 500 ] && cksum < "$1" >> "$(dirname "$0")/seen"
exec cp "$1" "$2"
"""
NASTY = """#!/bin/sh
[ -f "$1" ] || exit 0
fail() { echo "Assertion \\`$1' failed." >&2; kill -ABRT $$; }
case $(DISASSEMBLER "$1") in
*OpBitwiseXor*) (setsid sleep 600 >/dev/null 2>&1 &); fail daemon;;
*OpSRem*) yes | head -c 20000000; fail flood;;
*OpBitCount*) setsid sleep 600 & sleep 600;;
*OpFRem*) tail /dev/zero;;
*OpShiftLeft*) fail shift;;
esac
exec cp "$1" "$2"
"""


def stop(campaign: psutil.Popen, rng: Random) -> str:
    how = rng.choice(["kill -9", "kill -9", "kill -9 its group", "kill -9 a worker too", "Ctrl-C"])
    if how == "kill -9 a worker too":  # or its keeper
        with suppress(psutil.Error, IndexError):
            rng.choice([child for child in campaign.children(True) if child.cmdline() == campaign.cmdline()]).kill()
    send = os.killpg if how in ("kill -9 its group", "Ctrl-C") else os.kill
    send(campaign.pid, signal.SIGINT if how == "Ctrl-C" else signal.SIGKILL)
    return how


def survivors() -> list[str]:
    """This process adopts orphans, so whatever the campaign left is among its descendants."""
    for _ in range(200):
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if not psutil.Process().children():
            return []
        time.sleep(0.05)
    left = [process.name() for process in psutil.Process().children(recursive=True)]
    family.end_orphans(())
    return left


def audit(out: Path, ids: set[str]) -> list[str]:
    """What is lost or not whole. The folder's findings are added to `ids`."""
    faults = []
    with reading(out) as store:
        ids.update(one.filed.id for one in store.findings())
        for id in sorted(ids):
            try:
                one = store.resolve(id)
                if size(files.load(one.folder / one.filed.case_name)) != one.filed.size:
                    faults.append(f"the case of {id} is not the one in its record")
            except InputError as error:
                faults.append(str(error))
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--longest", type=float, default=6, help="seconds before a kill")
    options = parser.parse_args()
    rng, ids, faults, ways = Random(options.seed), set[str](), [], Counter[str]()
    nasty = NASTY.replace("DISASSEMBLER", f"'{find('spirv-dis').path}'")
    family.adopt_orphans()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in {"kills.toml": CAMPAIGN, "faithful": FAITHFUL, "nasty": nasty, "seen": ""}.items():
            (folder / file).write_text(text)
            (folder / file).chmod(0o755)
        (folder / "tmp").mkdir()
        command = [sys.executable, "-m", "spvfuzz", "fuzz", "kills.toml", "-j2", "--out=out", f"--seed={options.seed}"]
        for _ in range(options.kills):
            campaign = psutil.Popen(
                command,
                cwd=folder,
                env=os.environ | {"TMPDIR": str(folder / "tmp")},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
            said = campaign.stderr.readline()
            if not said.startswith("Fuzzing"):
                sys.exit(said)
            time.sleep(rng.uniform(0, options.longest))
            ways[stop(campaign, rng)] += 1
            said = campaign.communicate()[1]
            ids.update(re.findall(r"^\S+  ([0-9a-f]{8})  ", said, re.MULTILINE))
            faults += [said] * ("Traceback" in said)
            faults += [f"{name} is still running" for name in survivors()]
            faults += audit(folder / "out", ids)
            faults += [f"{path.name} is left in scratch" for path in (folder / "tmp").iterdir()]
        # Every failure that was ever seen has to become a finding, once a run is left in peace.
        with reading(folder / "out") as store:
            ids.update(id for (id,) in store.query("SELECT id FROM buckets WHERE id NOT LIKE '%~%'"))
        subprocess.run([*command, "--cases=1", "--no-reduce"], cwd=folder, capture_output=True)
        faults += [f"{name} is still running" for name in survivors()] + audit(folder / "out", ids)
        seen = (folder / "seen").read_text().splitlines()
        faults += [f"{len(seen) - len(set(seen))} cases were run twice"] * (len(seen) != len(set(seen)))
        with reading(folder / "out") as store:
            findings = [one.filed.signature for one in store.findings()]
    print(json.dumps({"kills": ways, "cases": len(seen), "findings": findings, "faults": faults}, indent=1))
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
