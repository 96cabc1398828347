from random import Random
from xml.etree import ElementTree

import pytest

from spvfuzz.campaign.statistics import Counts, Tally
from spvfuzz.report import drawing, features, junit, plots
from spvfuzz.report.highlight import highlighted


def tallies(programs, end_of, seed=1):
    """Of programs that each have about half of forty features."""
    rng, found = Random(seed), {}
    for _ in range(programs):
        names = [f"f{n}" for n in range(40) if rng.random() < 0.5]
        tally = found.setdefault(end_of(names, rng), Tally())
        tally.programs += 1
        tally.features |= {name: tally.features.get(name, 0) + 1 for name in names}
    return found


def marked(**languages):
    cells = features.by_tool(Counts(tools={"tool": languages}))["tool"]
    return {name: cell.status for name, cell in cells.items() if cell.status != "tested"}


@pytest.mark.parametrize("programs", [400, 10_000])
def test_only_the_features_behind_an_ending_are_marked(programs):
    def end_of(names, rng):
        if "f1" in names and rng.random() < 0.4:
            return "unsupported"
        return "failing" if rng.random() < (0.4 if "f2" in names else 0.03) else "passed"

    assert marked(c=tallies(programs, end_of)) == {"f1": "unsupported", "f2": "failing"}


def test_a_shaky_language_does_not_mark_its_features():
    shaky = tallies(500, lambda _, rng: "failing" if rng.random() < 0.5 else "passed")
    assert marked(c={"passed": Tally(5000, {"other": 5000})}, vulkan=shaky) == {}


def test_a_feature_that_never_passed_is_marked():
    assert marked(c={"unsupported": Tally(30, {"all": 30, "rare": 6})}) == {"all": "unsupported"}


def test_axes_are_round():
    plot = plots.over_time({"memory": [(0, 0), (8 * 3600, 7.3e8)]}, 8 * 3600, plots.size)
    assert [label for _, label in plot.x_ticks] == ["0", "2 h", "4 h", "6 h", "8 h"]
    assert [label for _, label in plot.y_ticks] == ["0", "200 MB", "400 MB", "600 MB", "800 MB"]
    assert plot.lines == {"memory": "M0.0 100.0L100.0 8.8"}


@pytest.mark.parametrize("name", ["case.cl", "case.ll", "case.spvasm", "case.litmus", "case.mlir"])
def test_colouring_keeps_the_text(name):
    text = '\n/* a\n<b> */ int x = 1 < 2 & "open\n\n\t; OpIAdd %1 é // c'
    assert "".join(ElementTree.fromstring(f"<p>{highlighted(text, name, ())}</p>").itertext()) == text + "\n"


def test_a_witness_keeps_only_plain_shapes():
    svg = """<svg width="90" height="30" onload="f()"><script>f()</script><a href="x"><text>link</text></a>
        <rect width="9" onclick="f()" fill="url(other.svg)"/><text x="1">a &lt;b></text></svg>"""
    kept = ElementTree.fromstring(drawing.inline(svg, "w-"))
    assert [(child.tag, child.attrib, child.text) for child in kept] == [
        ("rect", {"width": "9"}, None),
        ("text", {"x": "1"}, "a <b>"),
    ]
    assert "onload" not in kept.attrib and drawing.inline("<svg", "w-") is None


def test_junit_holds_any_text():
    text = "".join(map(chr, [*range(256), 0xD800, 0xFFFF]))
    case = ElementTree.fromstring(junit.document(text, [junit.Check(text, text, text, text=text)])).find("*/testcase")
    assert case.get("name").startswith("\\x00\\x01") and case.find("failure").text.endswith("ÿ\\ud800\\uffff")
