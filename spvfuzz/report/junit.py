"""Writes JUnit XML, as CI systems read it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from xml.etree import ElementTree

# What XML 1.0 cannot hold even as a character reference (section 2.2), and the controls that it discourages.
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Check:
    """One test case. It passed unless it has a failure, an error or a reason for being skipped; each is one line."""

    name: str
    group: str  # JUnit's class name
    failure: str | None = None
    error: str | None = None
    skipped: str | None = None
    text: str = ""
    seconds: float = 0.0


def _legal(text: str) -> str:
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], text)


def document(suite: str, checks: Iterable[Check]) -> bytes:
    """One test suite in UTF-8."""
    root = ElementTree.Element("testsuites")
    element = ElementTree.SubElement(root, "testsuite", name=_legal(suite))
    totals = {"tests": 0, "failures": 0, "errors": 0, "skipped": 0}
    for check in checks:
        totals["tests"] += 1
        names = {"name": _legal(check.name), "classname": _legal(check.group), "time": f"{check.seconds:.3f}"}
        case = ElementTree.SubElement(element, "testcase", names)
        for tag, total, message in (
            ("failure", "failures", check.failure),
            ("error", "errors", check.error),
            ("skipped", "skipped", check.skipped),
        ):
            if message is not None:
                totals[total] += 1
                ElementTree.SubElement(case, tag, message=_legal(message)).text = _legal(check.text)
                break
        else:
            if check.text:
                ElementTree.SubElement(case, "system-out").text = _legal(check.text)
    for each in (root, element):
        each.attrib.update({name: str(count) for name, count in totals.items()})
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"
