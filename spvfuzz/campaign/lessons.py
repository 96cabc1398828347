"""A worker's part in steering: what a generated case says about the tools that it went through."""

import re
from collections.abc import Mapping, Sequence
from random import Random

from spvfuzz.campaign.steering import Failure, Lesson, counted
from spvfuzz.cases.case import Case
from spvfuzz.generate.cases import Generated
from spvfuzz.generate.ingredients import by_body
from spvfuzz.judge.check import RouteResult
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.signatures import generalise
from spvfuzz.kernel.tree import Kernel
from spvfuzz.tools.tool import Flags, Tool

_DRAWS = 8  # of flags, after which those that are turned down are put up with
_MANGLED = re.compile(r"\b_Z\d+([a-z]+)\w*")  # its first word tells a family of built-in functions


def _named(tool: str, flags: Flags) -> list[str]:
    return [f"flag {tool} {flag}" for flag in flags]


def draw_flags(tool: Tool, rng: Random, case: Case, rarer: Mapping[str, float]) -> Flags:
    for _ in range(_DRAWS):
        flags = tool.random_flags(rng, case)
        if all(rng.random() < rarer[name] for name in _named(tool.name, flags) if name in rarer):
            break
    return flags


def lesson(
    generated: Generated, flags: Mapping[str, Flags], routes: Sequence[RouteResult], slices: Mapping[str, Kernel | None]
) -> Lesson:
    """`slices` has the code behind each finding's wrong output, by its id."""
    bodies = by_body(generated.kernel)
    throughout = tuple(sorted(generated.features.union(*(_named(*pair) for pair in flags.items()))))
    passed: set[str] = set()
    failures: dict[str, Failure] = {}
    for each in routes:
        tools = each.route.specs[: len(each.stages)]
        if not tools or not (each.finding or each.status in ("unsupported", "unchecked")):
            passed.update(tools)
            continue
        passed.update(tools[:-1])
        inside, share = set().union(*bodies), float(len(bodies))
        if each.finding and (part := slices[each.finding.id]):
            inside = by_body(part)[0]
            share = min(1, len(inside) * len(bodies) / sum(map(len, bodies)))
        signature = each.finding.id if each.finding else generalise(_MANGLED.sub(r"\1", each.note))
        general = each.finding is None or each.finding.provisional
        wrong = each.status == Kind.WRONG_RESULT
        failures[tools[-1]] = Failure(tools[-1], signature, throughout, tuple(sorted(inside)), share, general, wrong)
    passed -= failures.keys()
    counts = counted(throughout, bodies) if passed else b""
    return Lesson(tuple(sorted(passed)), tuple(failures.values()), counts, len(bodies))
