"""CLSmith's first-line comment, as the launch that its cl_launcher makes of it."""

import math
import re

import numpy as np

from spvfuzz.cases import sizes, values
from spvfuzz.cases.case import Arg, Given, Launch
from spvfuzz.cases.limits import check_data

_COMMENT = re.compile(
    r"[ \t]*//((?:[ \t]*---[a-z_]+\b|[ \t]*(?:-g|-l|--groups|--locals|--atomics)[ \t]+[\d,]+)+)[ \t]*$", re.I | re.M
)
_BUILD_OPTIONS = {
    "---disable_opts": "-cl-opt-disable",
    "---disable_group": "-DNO_GROUP_DIVERGENCE",
    "---disable_fake": "-DNO_FAKE_DIVERGENCE",
    "---disable_atomics": "-DNO_ATOMICS",
}


def read(text: str, given: Given) -> tuple[Launch, tuple[str, ...]] | None:
    """The launch and build options, if the text opens with such a comment. The buffers follow the sizes given."""
    comment = _COMMENT.match(text.lstrip("\n")[:1000])
    if not comment:
        return None
    flags = dict(re.findall(r"(-+[a-z_]+)\s*([\d,]*)", comment[1].lower()))
    stated_global, stated_local = flags.get("-g") or flags.get("--groups"), flags.get("-l") or flags.get("--locals")
    if not stated_global:
        return None
    whole = given.global_size or sizes.parse(stated_global)
    group = given.local_size or sizes.parse(stated_local or "32")
    dimensions = max(len(whole), len(given.local_size or ()))
    whole, group = sizes.fit(whole, dimensions), sizes.fit(group, dimensions)
    if given.global_size and not given.local_size:
        group = tuple(map(math.gcd, whole, group))
    sizes.check(whole, group)
    items = math.prod(whole)
    groups = math.prod(-(-total // each) for total, each in zip(whole, group, strict=True))
    counters = groups * sizes.parse(flags.get("--atomics") or "1")[0]
    check_data(16 * items + 8 * counters)
    # In the order of the kernel's parameters: the flag that adds it, its type, its length, first value and step.
    buffers = (
        ("", "ulong", items, 0, 0),
        ("--atomics", "uint", counters, 0, 0),
        ("--atomics", "uint", counters, 0, 0),
        ("---atomic_reductions", "int", groups, 0, 0),
        ("---emi", "int", 1024, 1024, -1),
        ("---fake_divergence", "int", max(whole), 10, 1),
        ("---inter_thread_comm", "long", items, 1, 0),
    )
    args = [
        Arg("buffer", type_name, values.pack(type_name, first + step * np.arange(max(length, 1))))
        for flag, type_name, length, first, step in buffers
        if not flag or flag in flags
    ]
    options = tuple(option for flag, option in _BUILD_OPTIONS.items() if flag in flags)
    return Launch("entry", whole, group, dict(enumerate(args))), options


def is_kernel(text: str) -> bool:
    """CLSmith builds its atomic sections so that the result does not depend on who enters them."""
    return bool(_COMMENT.match(text.lstrip("\n")[:1000]))
