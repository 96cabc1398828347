"""Reduces files with spvfuzz and with a peer under the same script, and prints CPU time, calls and size.

python benchmarks/reduction.py --cvise /usr/bin/cvise --spirv-reduce PATH kernel.cl=test.sh module.spv=test.sh

CPU time is that of the reducer and every process that it waited for, with one job. Each result is checked against
its script afterwards, so a reducer that stopped early is scored on what it left.
"""

import argparse
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from spvfuzz.cases import files
from spvfuzz.judge.finding import size


def measure(words: list[str], file: Path, script: Path, seconds: float) -> str:
    """`words` may mention {test}, {file} and {out}. A reducer that is given no {out} works in place."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy, test, calls = folder / file.name, folder / "counting.sh", folder / "calls"
        out = folder / f"out{file.suffix}" if "{out}" in words else copy
        shutil.copy(file, copy)
        calls.touch()
        test.write_text(f'#!/bin/sh\necho >> {calls}\nexec {shlex.quote(str(script.absolute()))} "$@"\n')
        test.chmod(0o755)
        command = [word.format(test=test, file=copy.name, out=out) for word in words]
        child = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        timer = threading.Timer(seconds, child.send_signal, [signal.SIGINT])
        timer.start()
        _, status, usage = os.wait4(child.pid, 0)
        ending = "stopped" if timer.finished.is_set() else f"exit {os.waitstatus_to_exitcode(status)}"
        timer.cancel()
        if out.exists() and out != copy:
            shutil.copy(out, copy)
        holds = subprocess.run([script.absolute(), copy], cwd=folder, capture_output=True, check=False).returncode == 0
        left = size(files.load(copy)) if holds else "lost"
        cpu, count = usage.ru_utime + usage.ru_stime, len(calls.read_bytes())
        return f"{cpu:8.1f} s {count:6} calls {left:>7} left  {usage.ru_maxrss >> 10:5} MiB  {ending}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", nargs="+", metavar="FILE=SCRIPT")
    parser.add_argument("--cvise")
    parser.add_argument("--spirv-reduce")
    parser.add_argument("--seconds", type=float, default=3600, help="of wall time, for each reducer on each file")
    options = parser.parse_args()
    ours = [sys.executable, "-m", "spvfuzz", "reduce", "{file}", "-o", "{out}", "--test", "{test}", "--jobs", "1"]
    for pair in options.pairs:
        file, script = map(Path, pair.split("="))
        if file.suffix == ".spv":
            peer = options.spirv_reduce and [
                options.spirv_reduce,
                "{file}",
                "-o",
                "{out}",
                "--step-limit=100000",
                "--",
                "{test}",
            ]
        else:
            peer = options.cvise and [options.cvise, "--n", "1", "--tidy", "{test}", "{file}"]
        print(f"{file.name}: size {size(files.load(file))}")
        for name, words in [("spvfuzz", ours), *([(Path(peer[0]).name, peer)] if peer else [])]:
            print(f"  {name:14}{measure(words, file, script, options.seconds)}", flush=True)


if __name__ == "__main__":
    main()
