"""What the host scripts share: the command line, and comparing buffers with what is expected.

Given PROGRAM and LAUNCH.json, a script exits 0 only if each buffer holds what the launch file expects. With no
arguments it serves requests, one JSON line each, on a socket that is its stdin: drivers write to stdout as they please.
"""

import json
import os
import socket
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[bytes, dict[str, Any]], list[dict[str, str]]]  # for each launch, its buffers in hexadecimal
Explain = Callable[[Exception], tuple[str, str] | None]  # the code and the routine, if the error is the driver's


def _failure(error: Exception, explain: Explain) -> dict[str, Any]:
    """The script's own failure must not look like the driver's."""
    code, routine = explain(error) or ("host error", repr(error))
    return {"error": code, "routine": routine}


def serve(run: Run, describe: Callable[[], list[dict[str, Any]]], explain: Explain) -> None:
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


def differences(got: Any, expected: dict[str, Any]) -> list[str]:
    lines = []
    for index, (value, word) in enumerate(zip(got, expected["values"].split(), strict=False)):
        if word == "?":  # it may hold anything
            continue
        wanted = got.dtype.type(word)
        if got.dtype.kind == "f" and np.isfinite(wanted) and (expected["ulps"] or expected["tolerance"]):
            same = abs(float(value) - float(wanted)) <= max(
                expected["ulps"] * np.spacing(abs(wanted)), expected["tolerance"]
            )
        else:
            same = value.tobytes() == wanted.tobytes() or (np.isnan(value) and np.isnan(wanted))
        if not same:
            lines.append(f"element {index}: got {value!s}, expected {word}")
    return lines


def check(run: Run, explain: Explain, program: str, launch_file: str) -> None:
    plan = json.loads(Path(launch_file).read_text())
    try:
        results = run(Path(program).read_bytes(), plan)
    except Exception as error:
        sys.exit("{routine} failed: {error}".format(**_failure(error, explain)))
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


def main(run: Run, describe: Callable[[], list[dict[str, Any]]], explain: Explain) -> None:
    warnings.simplefilter("ignore")
    if sys.argv[1:]:
        check(run, explain, *sys.argv[1:])
    else:
        serve(run, describe, explain)
