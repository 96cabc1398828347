"""Exits 1 if a listing has the code that a file of checks describes.

    python match_code.py LISTING CHECKS

The checks mean what they do to `FileCheck --match-full-lines`: `{{regex}}`, `[[name:regex]]`, `[[name]]`, -NEXT, -NOT.
"""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

_PART = re.compile(r"\{\{(.*?)\}\}|\[\[(\w+):(.*?)\]\]|\[\[(\w+)\]\]|(.)")


def _regex(check: str, known: dict[str, str]) -> re.Pattern[str]:
    def part(found: re.Match[str]) -> str:
        regex, name, body, use, letter = found.groups()
        return f"(?:{regex})" if regex else f"(?P<{name}>{body})" if name else re.escape(letter or known[use])

    return re.compile(_PART.sub(part, check))


def matches(listing: str, checks: Iterable[str]) -> bool:
    lines = [" ".join(line.split()) for line in listing.split("\n")]
    known: dict[str, str] = {}
    start, barred = 0, []
    for check in checks:
        directive, _, text = check.partition(": ")
        pattern = _regex(text.strip(), known)
        if directive.endswith("-NOT"):
            barred.append(pattern)
            continue
        for at in range(start, min(start + 1, len(lines)) if directive.endswith("-NEXT") else len(lines)):
            if found := pattern.fullmatch(lines[at]):
                break
            if any(each.search(lines[at]) for each in barred):
                return False
        else:
            return False
        known |= found.groupdict()
        start, barred = at + 1, []
    return True


if __name__ == "__main__":
    listing, checks = (Path(name).read_text(errors="replace") for name in sys.argv[1:])
    sys.exit("the output has code that is known to be wrong" if matches(listing, checks.splitlines()) else 0)
