"""Takes a witness graph into the report. Its file may come from another machine, so only plain shapes are kept."""

import re
from xml.etree import ElementTree

from markupsafe import Markup

_TAGS = {"marker", "path", "rect", "text"}
_ATTRIBUTES = {"d", "x", "y", "rx", "width", "height", "fill", "stroke", "font-weight", "id", "marker-end"} | {
    *("viewBox", "refX", "refY", "markerWidth", "markerHeight", "orient")
}
_PLAIN = re.compile(r"[\w #.,-]*|url\(#\w+\)")


def _copy(source: ElementTree.Element, target: ElementTree.Element, prefix: str, depth: int = 2) -> None:
    for child in source if depth else ():
        tag = child.tag.rpartition("}")[2]
        if tag in _TAGS:
            kept = {name: value for name, value in child.items() if name in _ATTRIBUTES and _PLAIN.fullmatch(value)}
            # Ids are common to the page, and a marker in a finding that is closed is not drawn.
            kept = {name: prefix * (name == "id") + value.replace("(#", f"(#{prefix}") for name, value in kept.items()}
            copy = ElementTree.SubElement(target, tag, kept)
            copy.text = child.text
            _copy(child, copy, prefix, depth - 1)


def inline(svg: str, prefix: str) -> Markup | None:
    """None if it is no drawing. `prefix` sets its ids apart."""
    try:
        source = ElementTree.fromstring(svg)
        width, height = (int(source.get(name, "")) for name in ("width", "height"))
    except (ElementTree.ParseError, ValueError):
        return None
    root = ElementTree.Element("svg", viewBox=f"0 0 {width} {height}", role="img")
    root.set("aria-label", "The witness: events by thread, and the relations between them")
    root.set("style", f"max-width: {width}px; min-width: {width * 2 // 3}px")
    _copy(source, root, prefix)
    return Markup(ElementTree.tostring(root, "unicode"))
