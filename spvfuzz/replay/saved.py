"""Finds saved cases: in files, plain folders and campaigns' folders."""

import os
import re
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
    optional: bool = False  # nobody has every tool of the shipped suite, so a missing one is no error

    def load(self, request: Request) -> Case:
        """With the finding that it was saved for, if its header or its campaign says."""
        case = load_case(self.path, request)
        if self.stored and not case.shows:
            filed = self.stored.filed
            return replace(case, shows=Shown(filed.kind, filed.tool, filed.symptom))
        return case


def _of_campaign(folder: Path) -> list[Saved]:
    """Each finding, then its variants: a fix that leaves one of them failing has shown it to be another fault."""
    with reading(folder) as store:
        findings = store.findings()
    return [
        Saved(folder / where / filed.id / filed.case_name, each)
        for each in findings
        for where, filed in (("findings", each.filed), *(("variants", variant.filed) for variant in each.variants))
    ]


def _in_folder(folder: Path) -> Iterator[Saved]:
    for top, folders, names in os.walk(folder):
        here = Path(top)
        if DATABASE in names:
            yield from _of_campaign(here)
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Saved(here / name) for name in sorted(names) if is_case(here / name))


def is_case(path: Path) -> bool:
    """Beside its case, the folder of one finding holds the inputs of its commands."""
    beside_a_case = re.fullmatch("[0-9a-f]{8}", path.absolute().parent.name) and any(path.parent.glob("case.*"))
    return (
        path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and (path.stem == "case" or not beside_a_case)
    )


def gather(paths: Iterable[Path]) -> list[Saved]:
    """`regressions` is the suite that ships with spvfuzz, unless there is such a path. A missing file fails to load."""
    found: list[Saved] = []
    for given in paths:
        is_suite = str(given) == SHIPPED and not given.exists()
        path = shipped("corpora") / SHIPPED if is_suite else given
        inside = list(_in_folder(path)) if path.is_dir() else [Saved(path)]
        if not inside and not (path / DATABASE).is_file():
            raise InputError(f"{given} holds no case files")
        found += (replace(saved, optional=is_suite) for saved in inside)
    return list({saved.path: saved for saved in found}.values())
