"""The `issue` format: a bug report in Markdown, ready to paste."""

import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version

from spvfuzz.bisect.history import bisect_finding
from spvfuzz.cases import arguments, files
from spvfuzz.cases.case import Language
from spvfuzz.export import rule, script
from spvfuzz.export.material import Fixture, Inexpressible, Material, one_line
from spvfuzz.judge.finding import Kind
from spvfuzz.judge.remains import refine
from spvfuzz.judge.routes import REFERENCE
from spvfuzz.report import bisection

_MOST_CHARACTERS = 65_536  # in the body of an issue on GitHub
_MOST_EVIDENCE = 40  # lines
_FENCES = {".cl": "c", ".clcpp": "cpp", ".cpp": "cpp", ".ll": "llvm", ".mlir": "mlir"}


def _escaped(text: str) -> str:
    """Nothing in it is markup, a mention or a reference to an issue."""
    text = re.sub(r"[\\`*\[\]<>|~$&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return re.sub(r"(?<!\w)@[\w/-]+|#\d+", r"`\g<0>`", text)


def _block(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    printable = re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "?", text)
    return f"{fence}{language}\n{printable.rstrip()}\n{fence}"


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [list(map(_escaped, heads)), ["---"] * len(heads), *(list(map(_escaped, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _title(material: Material) -> str:
    """With what is left of a small case, where the symptom alone would fit many faults."""
    finding = material.finding
    names = refine(material.judge, finding).operations if finding.provisional else ()
    return material.title + (f" with {', '.join(names)}" if names and len(names) <= 4 else "")


def _versions(material: Material) -> Iterator[str]:
    finding = material.finding
    tools = {command.tool.name: command.tool.version for command in material.script.run if command.tool}
    rows = [[name, number + " (at fault)" * (name == finding.tool)] for name, number in tools.items()]
    rows += [["spvfuzz", version("spvfuzz")], ["system", f"{platform.system()} {platform.machine()}"]]
    yield _table(["tool", "version"], rows)
    if len(finding.suspects) > 1:
        yield f"The fault may be in any of these, the likeliest first: {_escaped(', '.join(finding.suspects))}."


def _input(material: Material) -> Iterator[str]:
    yield f"`{material.case_name}`" + "; its header gives the launch and the expected values:" * bool(
        material.case.launches
    )
    case = material.case if material.case.language is Language.LITMUS else replace(material.finding.saved, origin="")
    yield _block(files.render(case), _FENCES.get(material.case.language.value, ""))


def _commands(material: Material) -> Iterator[str]:
    plan = material.script
    *before, last = map(script.bare_line, plan.run)
    yield _block("\n".join([*before, plan.limited(last)]), "sh")
    yield f"Or, with spvfuzz: `spvfuzz run {material.case_name}`."
    if plan.files:
        with suppress(Inexpressible):
            whole = _block(script.write(material, local=False).text, "sh")
            yield f"<details><summary>A script with the other files that these need</summary>\n\n{whole}"
            yield "</details>"


def _expected(material: Material) -> Iterator[str]:
    yield f"Once this is fixed, {_escaped(material.right)}."
    if material.finding.kind is Kind.WRONG_RESULT:
        lines = [
            f"{launch.kernel}, argument {index}: {arguments.render_output(expected).text[:400]}"
            for launch in material.case.launches[:4]
            for index, expected in launch.expected.items()
        ]
        yield from [_block("\n".join(lines))] * bool(lines)


def _actual(material: Material) -> Iterator[str]:
    # Of a path only the last part is of use to a reader elsewhere.
    lines = re.sub(r"(?<![\w/:.])(?:/[\w.+@-]+)+/(?=[\w.+-])", "", material.finding.evidence).splitlines()
    yield _block("\n".join(lines[:_MOST_EVIDENCE] + ["..."] * (len(lines) > _MOST_EVIDENCE)))


def _bisection(material: Material) -> Iterator[str]:
    if material.releases:
        found = bisect_finding(material.judge, material.finding, material.releases, material.jobs)
        yield _table(*bisection.table(found))
        yield "\n".join(f"- {_escaped(line)}" for line in bisection.conclusions(found))


def _rule(material: Material) -> Iterator[str]:
    if material.finding.tool != REFERENCE:
        yield from rule.paragraphs(material)


_SECTIONS = {
    "Versions": _versions,
    "Input": _input,
    "Commands": _commands,
    "Expected": _expected,
    "Actual": _actual,
    "Specification": _rule,
    "Bisection": _bisection,
}


def write(material: Material) -> Fixture:
    parts = [f"# {_escaped(_title(material))}"]
    for heading, section in _SECTIONS.items():
        paragraphs = list(section(material))
        parts += [f"## {heading}", *paragraphs] * bool(paragraphs)
    text = "\n\n".join(parts) + "\n"
    too_long = f"GitHub takes {_MOST_CHARACTERS} characters, so reduce the case first" * (len(text) > _MOST_CHARACTERS)
    return Fixture(text, ".md", too_long or "its first line is the title")
