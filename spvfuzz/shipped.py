"""The data folders that ship with spvfuzz: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path
from typing import Literal


def shipped(folder: Literal["campaigns", "corpora", "reducers"]) -> Path:
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder
