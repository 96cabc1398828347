"""Finds saved cases: in files, plain folders and campaigns' folders."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from spvfuzz.campaign.store import DATABASE, Stored, reading
from spvfuzz.cases.case import Case, Shown
from spvfuzz.cases.files import SUFFIXES
from spvfuzz.errors import InputError
from spvfuzz.judge.files import Request, load_case
from spvfuzz.shipped import shipped

SHIPPED = "regressions"


@dataclass(frozen=True)
class Saved:
    path: Path
    stored: Stored | None = None  # what its campaign knows of it

    def load(self, request: Request) -> Case:
        """With the finding that it was saved for, if its header or its campaign says."""
        case = load_case(self.path, request)
        if self.stored and not case.shows:
            filed = self.stored.filed
            return replace(case, shows=Shown(filed.kind, filed.tool, filed.symptom))
        return case


def _of_campaign(folder: Path) -> list[Saved]:
    with reading(folder) as store:
        return [Saved(folder / "findings" / each.filed.id / each.filed.case_name, each) for each in store.findings()]


def _in_folder(folder: Path) -> Iterator[Saved]:
    for top, folders, names in os.walk(folder):
        here = Path(top)
        if DATABASE in names:
            yield from _of_campaign(here)
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        cases = [
            here / name for name in sorted(names) if not name.startswith(".") and Path(name).suffix.lower() in SUFFIXES
        ]
        # The folder of one finding also holds the inputs of its commands.
        yield from map(Saved, [path for path in cases if path.stem == "case" and _is_a_finding(here)] or cases)


def _is_a_finding(folder: Path) -> bool:
    name = folder.absolute().name
    return len(name) == 8 and set(name) <= set("0123456789abcdef")


def gather(paths: Iterable[Path]) -> list[Saved]:
    """`regressions` is the suite that ships with spvfuzz, unless there is such a path. A missing file fails to load."""
    found: list[Saved] = []
    for given in paths:
        path = shipped("corpora") / SHIPPED if str(given) == SHIPPED and not given.exists() else given
        inside = list(_in_folder(path)) if path.is_dir() else [Saved(path)]
        if not inside and not (path / DATABASE).is_file():
            raise InputError(f"{given} holds no case files")
        found += inside
    return list({saved.path: saved for saved in found}.values())
