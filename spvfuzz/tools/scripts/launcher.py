"""What the host scripts share: the command line, and comparing buffers with what is expected.

Given PROGRAM, LAUNCH.json and perhaps a part of a device's name, a script exits 0 if each buffer holds what the launch
file expects, 1 if not, 2 if the driver reports an error, and 125 if it cannot test. With no arguments it serves
requests, one JSON line each, on a socket that is its stdin: drivers write to stdout as they please.
"""

import json
import os
import socket
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[bytes, dict[str, Any]], list[dict[str, str]]]  # for each launch, its buffers in hexadecimal
Describe = Callable[[], list[dict[str, Any]]]
Explain = Callable[[Exception], tuple[str, str] | None]  # the code and the routine, if the error is the driver's


def _failure(error: Exception, explain: Explain) -> dict[str, Any]:
    """The script's own failure must not look like the driver's."""
    code, routine = explain(error) or ("host error", repr(error))
    return {"error": code, "routine": routine}


def serve(run: Run, describe: Describe, explain: Explain) -> None:
    channel = socket.socket(fileno=os.dup(0)).makefile("rwb")
    for line in channel:
        request = json.loads(line)
        answer: dict[str, Any]
        try:
            if "program" in request:
                answer = {"buffers": run(bytes.fromhex(request["program"]), request)}
            else:
                answer = {"devices": describe()}
        except Exception as error:
            answer = _failure(error, explain)
        answer["cpu"] = sum(os.times()[:4])
        channel.write(json.dumps(answer).encode() + b"\n")
        channel.flush()


def _ordinal(number: Any) -> int:
    """Its place among the floats of its width. Ulps are counted as steps, which are shorter below a power of two."""
    steps = int(abs(number).view(f"u{number.itemsize}"))
    return -steps if np.signbit(number) else steps


def differences(got: Any, expected: dict[str, Any]) -> list[str]:
    lines = []
    for index, (value, word) in enumerate(zip(got, expected["values"].split(), strict=False)):
        if word == "?":  # it may hold anything
            continue
        wanted = got.dtype.type(word)
        if got.dtype.kind == "f" and np.isfinite(wanted) and (expected["ulps"] or expected["tolerance"]):
            near = abs(_ordinal(value) - _ordinal(wanted)) <= expected["ulps"] and not np.isnan(value)
            same = near or abs(float(value) - float(wanted)) <= expected["tolerance"]
        else:
            same = value.tobytes() == wanted.tobytes() or (np.isnan(value) and np.isnan(wanted))
        if not same:
            lines.append(f"element {index}: got {value!s}, expected {word}")
    return lines


def forbidden(buffers: dict[str, str], outcomes: dict[str, Any]) -> list[list[int]]:
    """Each buffer has a row for each instance of a concurrent test. Flags in the last tell which ran to their end."""
    rows = [
        np.frombuffer(bytes.fromhex(buffers[index]), outcomes["dtype"]).reshape(outcomes["instances"], -1)
        for index in outcomes["widths"]
    ]
    seen = np.hstack([each[:, :width] for each, width in zip(rows, outcomes["widths"].values(), strict=True)])
    if outcomes["flags"] is not None:
        seen = seen[(rows[-1][:, outcomes["flags"] :] == 1).all(axis=1)]
    return [outcome for outcome in seen.tolist() if outcome not in outcomes["allowed"]]


def choose(describe: Describe, wanted: str) -> int:
    titles = [facts["title"] for facts in describe()]
    for index, title in enumerate(titles):
        if wanted in title:
            print(f"Running on {title}", flush=True)
            return index
    print(f"No device is named {wanted}. There are: {'; '.join(titles) or 'none'}", file=sys.stderr)
    sys.exit(125)


@contextmanager
def heeding(log: dict[str, str] | None) -> Iterator[None]:
    """For a driver that gives up on a kernel, reports success, and says so only in a log that a variable can move."""
    if not log:
        yield
        return
    with tempfile.NamedTemporaryFile("r", errors="replace") as file:
        os.environ[log["variable"]] = file.name
        try:
            yield
        finally:
            print(said := file.read(), end="", file=sys.stderr)
    if log["fatal"] in said:
        sys.exit(2)


def check(run: Run, describe: Describe, explain: Explain, program: str, launch_file: str, *device: str) -> None:
    plan = json.loads(Path(launch_file).read_text())
    try:
        with heeding(plan.get("log")):
            plan["device"] = choose(describe, *device) if device else plan["device"]
            results = run(Path(program).read_bytes(), plan)
    except Exception as error:
        print("{routine} failed: {error}".format(**_failure(error, explain)), file=sys.stderr)
        sys.exit(2 if explain(error) else 125)
    seen = (
        [outcome for buffers in results for outcome in forbidden(buffers, plan["outcomes"])]
        if "outcomes" in plan
        else []
    )
    if seen:
        sys.exit(f"{len(seen)} instances show an outcome that the memory model forbids, such as {seen[0]}")
    wrong = False
    for each, buffers in zip(plan["launches"], results, strict=True):
        for index, data in buffers.items():
            arg = each["args"][index]
            if "expected" in arg:
                lines = differences(np.frombuffer(bytes.fromhex(data), arg["dtype"]), arg["expected"])
                wrong |= bool(lines)
                for line in lines[:8] or ["as expected"]:
                    print(f"{each['kernel']}, argument {index}, {line}")
    sys.exit(wrong)


def main(run: Run, describe: Describe, explain: Explain) -> None:
    warnings.simplefilter("ignore")
    if sys.argv[1:]:
        check(run, describe, explain, *sys.argv[1:])
    else:
        serve(run, describe, explain)
