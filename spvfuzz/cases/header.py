"""Writes a case's header, so that both spvfuzz and piglit read it."""

import re
import shlex
from collections.abc import Iterator

from spvfuzz.cases import arguments, sizes
from spvfuzz.cases.case import Case, Launch
from spvfuzz.cases.piglit import CLOSE, OPEN

# What would end the line, continue it, or open or close a C comment.
_HAZARD = re.compile(r"%(?=[0-9A-Fa-f]{2})|[\x00-\x1f]|(?<=/)\*|\*(?=/)|\\$")


def lines(case: Case, spill: arguments.Spill | None = None) -> list[str]:
    written = [OPEN, "[config]", *_config(case)]
    for launch in case.launches:
        written += ["", "[test]", *_test(launch, spill)]
    return [*written, CLOSE]


def _addition(key: str, value: str) -> str:
    return f"# spvfuzz: {key}: " + _HAZARD.sub(lambda found: f"%{ord(found[0]):02X}", value)


def _entry(key: str, value: str) -> str:
    """piglit's own spelling where it can hold the value; it also refuses `/` and `%` in a name."""
    unfit = "#" in value or _HAZARD.search(value) or (key == "name" and re.search("[/%]", value))
    return _addition(key, value) if unfit else f"{key}: {value}"


def _option(option: str) -> str:
    """Drivers know double quotes at best, so quote no more than is needed."""
    if option and not re.search(r"""[\s'"\\]""", option):
        return option
    return '"' + re.sub(r'["\\]', r"\\\g<0>", option) + '"'


def _triple(key: str, numbers: tuple[int, ...] | None) -> str:
    return f"{key}: " + (" ".join(map(str, sizes.fit(numbers, 3, 0))) if numbers else "NULL")


def _config(case: Case) -> Iterator[str]:
    yield from (_entry(key, value) for key, value in case.config.items())
    if case.build_options:
        yield _entry("build_options", " ".join(map(_option, case.build_options)))
    if case.expect_build_fail:
        yield "expect_build_fail: true"
    for key, value in (("origin", case.origin), ("target_env", case.target_env), ("route", case.route)):
        if value:
            yield _addition(key, value)
    yield from (_addition("flags", f"{tool}={shlex.join(flags)}") for tool, flags in case.flags.items())
    if case.shows and case.route:
        yield _addition("finding", str(case.shows))
    if not case.launches:
        given = case.given
        if given.kernel:
            yield _entry("kernel_name", given.kernel)
        if shape := given.global_size or given.local_size:
            yield f"dimensions: {len(shape)}"
        stated = {"global_size": given.global_size, "local_size": given.local_size}
        yield from (_triple(key, numbers) for key, numbers in stated.items() if numbers)
        yield from (_addition("spec", f"{spec_id}={value}") for spec_id, value in given.spec.items())


def _test(launch: Launch, spill: arguments.Spill | None) -> Iterator[str]:
    yield from (_entry(key, value) for key, value in (("name", launch.name), ("kernel_name", launch.kernel)) if value)
    yield f"dimensions: {len(launch.global_size)}"
    yield _triple("global_size", launch.global_size)
    yield _triple("local_size", launch.local_size)
    if launch.offset:
        yield _triple("global_offset", launch.offset)
    yield from (_addition("spec", f"{spec_id}={value}") for spec_id, value in sorted(launch.spec.items()))
    inputs = [("arg_in", index, arguments.render_input(arg, spill)) for index, arg in sorted(launch.args.items())]
    outputs = [
        ("arg_out", index, arguments.render_output(out, spill)) for index, out in sorted(launch.expected.items())
    ]
    for key, index, written in inputs + outputs:
        yield f"{key}: {index} {written.text}" if written.plain else _addition(key, f"{index} {written.text}")
        if written.bits_of:
            yield _addition("bits_of", written.bits_of)
