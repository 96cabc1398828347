"""How a command takes a case file, or a finding's id in a campaign's folder."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spvfuzz.cli import completion
from spvfuzz.errors import InputError

if TYPE_CHECKING:
    from spvfuzz.campaign.store import Stored

Target = Annotated[Path, typer.Argument(metavar="FILE|DIR", help="A case, or a campaign's folder.")]
Id = Annotated[
    str | None,
    typer.Argument(
        metavar="[ID]", help="With DIR: a finding's id, or the start of it.", autocompletion=completion.finding_ids
    ),
]

_USUAL_FOLDER = Path("spvfuzz-out")


@dataclass(frozen=True)
class Subject:
    path: Path  # of the case, whose header holds the route and flags if it is a saved finding
    stored: "Stored | None" = None  # what its campaign knows of it


def named(target: Path, id: str | None = None) -> Subject:
    """From `FILE`, `DIR ID`, the folder of a finding or a variant, or an `ID` in the default folder of `fuzz`."""
    from spvfuzz.campaign.store import DATABASE, reading

    if id is None:
        campaign = target.absolute().parent.parent
        if target.is_dir() and target.absolute().parent.name == "findings" and (campaign / DATABASE).is_file():
            target, id = campaign, target.absolute().name
        elif target.absolute().parent.name == "variants" and (cases := list(target.glob("case.*"))):
            return Subject(cases[0])
        elif (target / DATABASE).is_file():
            raise InputError(f"{target} is a campaign's folder: add a finding's id, from `spvfuzz findings {target}`")
        elif target.is_dir():
            raise InputError(f"{target} is a folder: name a case, or a campaign's folder and a finding's id")
        elif target.exists():
            return Subject(target)
        elif re.fullmatch(r"[0-9a-fA-F]{1,8}", str(target)) and (_USUAL_FOLDER / DATABASE).is_file():
            target, id = _USUAL_FOLDER, str(target)
        else:
            raise InputError(f"{target}: there is no such file")
    with reading(target) as store:
        stored = store.resolve(id)
    return Subject(stored.folder / stored.filed.case_name, stored)
