"""The `pytest` format: a test that holds the case and has spvfuzz judge it."""

from spvfuzz.cases import files
from spvfuzz.export.material import Fixture, Material

_TEST = '''"""It takes the route in the case's header. For another release, or a build of your own:

pytest --spvfuzz-latest
pytest --spvfuzz-route NAME@VERSION,...
pytest --spvfuzz-tool NAME=PATH
"""

import spvfuzz

CASE = {case}


def test_{name}(spvfuzz_check):
    spvfuzz_check(spvfuzz.parse(CASE, "{suffix}"))
'''


def _literal(text: str) -> str:
    """Line for line, with every backslash, quote and control character escaped."""
    escaped = "".join(each if each == "\n" else each.encode("unicode_escape").decode() for each in text)
    return '"""\\\n' + escaped.replace('"""', r"\"\"\"") + '"""'


def write(material: Material) -> Fixture:
    case = material.found.saved if material.found else material.case
    test = _TEST.format(
        case=_literal(files.render(case)),
        name=material.name.replace("-", "_"),
        suffix=case.language.value,
    )
    # Python would take a coding declaration from the first two lines.
    comment = ["A regression test, written by spvfuzz export.", "", *material.about]
    return Fixture("".join(f"# {line}".rstrip() + "\n" for line in comment) + test, ".py")
