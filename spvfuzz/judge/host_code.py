"""Which lines of a SYCL file no kernel can reach. It goes by names alone, and errs towards "a kernel can"."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_TOKEN = re.compile(r"""//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|^[ \t]*#.*|\w+|\S""", re.MULTILINE)
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_KEYWORDS = frozenset(
    """auto bool char class const constexpr double float inline int long short signed static struct template typedef
    typename union unsigned using void volatile __attribute__ ,""".split()  # noqa: SIM905
)
# Declarations that can be used without being named, or that hold names which are not looked for.
_OPAQUE = frozenset(("namespace", "operator", "enum", "extern", "friend"))


@dataclass(frozen=True, eq=False)
class _Declaration:
    lines: range
    declares: frozenset[str]  # and perhaps other names
    mentions: frozenset[str]

    @property
    def marked(self) -> bool:
        marks = {word for word in self.mentions if "sycl" in word.lower()}
        # clang ignores `sycl_kernel` but on a template of two parameters or more.
        return bool(marks) and (marks != {"sycl_kernel"} or {"template", ","} <= self.mentions)


def _declarations(source: str) -> Iterator[_Declaration]:
    outer: set[str] = set()
    every: set[str] = set()
    depth, position, line, first = 0, 0, 1, 0
    for found in _TOKEN.finditer(source):
        token = found[0].strip()
        line, position = line + source.count("\n", position, found.start()), found.start()
        if token.startswith(("//", "/*", "#")):
            continue
        first = first or line
        depth += _DEPTH.get(token, 0)
        if token.isidentifier() or (token, depth) == (",", 0):
            every.add(token)
            # A declarator may stand in parentheses, but only a function with a body has parameters to leave out.
            outer.update([token] * (depth == 0))
        if depth == 0 and token in ";}":
            declares = outer if token == "}" else every
            yield _Declaration(range(first, line + 1), frozenset(declares - _KEYWORDS), frozenset(every))
            outer, every, first = set(), set(), 0


def _closure(start: Iterable[_Declaration], links: dict[str, list[_Declaration]], outward: bool) -> set[_Declaration]:
    found = set(start)
    pending = list(found)
    while pending:
        each = pending.pop()
        for name in each.mentions if outward else each.declares:
            fresh = [other for other in links.pop(name, ()) if other not in found]
            found.update(fresh)
            pending += fresh
    return found


def marks_a_kernel(source: str) -> bool:
    return any(each.marked for each in _declarations(source))


def host_lines(source: str) -> set[int]:
    """Those of declarations that the file's device code cannot reach. Empty if it has no device code."""
    macros = re.findall(r"^[ \t]*#[ \t]*(include|define.*(?:[({\\]|sycl))", source, re.MULTILINE | re.IGNORECASE)
    declarations = list(_declarations(source))
    by_mention: dict[str, list[_Declaration]] = {}
    by_name: dict[str, list[_Declaration]] = {}
    for each in declarations:
        for index, names in ((by_mention, each.mentions), (by_name, each.declares)):
            for name in names:
                index.setdefault(name, []).append(each)
    # Whatever leads to a kernel may hand it a lambda, so it counts as device code too.
    launchers = _closure((each for each in declarations if each.marked), by_mention, outward=False)
    in_macros = set(re.findall(r"\w+", " ".join(re.findall(r"^[ \t]*#[ \t]*define.*", source, re.MULTILINE))))
    hidden = (each for each in declarations if each.mentions & _OPAQUE or each.declares & in_macros)
    device = _closure([*launchers, *hidden], by_name, outward=True)
    host = {line for each in declarations if each not in device for line in each.lines}
    host -= {line for each in device for line in each.lines}
    return host if launchers and not macros else set()
