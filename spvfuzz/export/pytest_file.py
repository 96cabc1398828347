"""The `pytest` format: a test that holds the case and has spvfuzz judge it."""

from spvfuzz.cases import files
from spvfuzz.export.material import Fixture, Material

_TEST = '''"""It runs the route in the case's header. For another release or build:

pytest --spvfuzz-route {route}
pytest --spvfuzz-tool NAME=PATH
"""

import spvfuzz

CASE = {case}


def test_{name}(spvfuzz_check):
    result = spvfuzz_check(spvfuzz.parse(CASE, "{suffix}"))
    assert result.verdict == "agree", "no route could be judged, which proves nothing"
'''


def _literal(text: str) -> str:
    """Line for line, with every backslash, quote and control character escaped."""
    escaped = "".join(each if each == "\n" else each.encode("unicode_escape").decode() for each in text)
    return '"""\\\n' + escaped.replace('"""', r"\"\"\"") + '"""'


def write(material: Material) -> Fixture:
    case = material.found.saved if material.found else material.case
    test = _TEST.format(
        route="A,B@VERSION",
        case=_literal(files.render(case)),
        name=material.name.replace("-", "_"),
        suffix=case.language.value,
    )
    return Fixture("".join(f"# {line}\n" for line in ["Written by spvfuzz export.", "", *material.about]) + test, ".py")
