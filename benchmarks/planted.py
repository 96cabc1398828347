"""How soon `fuzz --route spirv-opt` finds each planted miscompilation, and that it leaves a faithful rewrite alone.

The times are wall-clock seconds from the start of the command, so run it on an idle machine.
"""

import argparse
import json
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import standin

from spvfuzz.toolchain.find import find

SPVFUZZ = (sys.executable, "-m", "spvfuzz")


def through(folder: Path, name: str) -> list[str]:
    """The options that send cases through the stand-in of this name."""
    words = [sys.executable, "-S", standin.__file__, str(find("spirv-dis").path), str(find("spirv-as").path), name]
    tool = folder / f"{name[:100]}.sh"
    tool.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    tool.chmod(0o755)
    return ["--route", "spirv-opt", "--tool", f"spirv-opt={tool}"]


def fuzz(folder: Path, name: str, *options: str) -> list[str]:
    return [*SPVFUZZ, "fuzz", *through(folder, name), "--out", str(folder / name), "--no-reduce", *options]


def seconds_to_find(command: list[str]) -> float | None:
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as campaign:
        found = any("wrong-result" in line for line in campaign.stderr)
        seconds = time.monotonic() - start
        campaign.send_signal(signal.SIGINT)
        campaign.communicate()
    return seconds if found else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*standin.FAULTS, standin.FAITHFUL])
    parser.add_argument("--seed", default="1")
    parser.add_argument("--cases", default="10000", help="for the faithful rewrite")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.names:
            command = fuzz(Path(folder), name, "--seed", options.seed)
            if name == standin.FAITHFUL:
                done = subprocess.run([*command, "--cases", options.cases, "--json"], capture_output=True, check=False)
                summary = json.loads(done.stdout)
                print(f"{name:32} {len(summary['findings'])} findings in {summary['cases']} cases")
            else:
                seconds = seconds_to_find([*command, "--time", "15s"])
                print(f"{name:32} {'missed' if seconds is None else f'{seconds:.1f} s'}", flush=True)


if __name__ == "__main__":
    main()
