"""A campaign's corpus: which files still wait to be checked, which are unfit, and which to mutate next."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from spvfuzz.campaign.store import Store
from spvfuzz.judge.mutants import UnfitError, dialect_of, load_corpus_file
from spvfuzz.kernel.tree import Dialect
from spvfuzz.shipped import shipped

_C_SUFFIXES = (".cl", ".program_test")
_log = logging.getLogger(__name__)


def _stamp(path: str) -> int | None:
    return Path(path).stat().st_mtime_ns if Path(path).exists() else None


@cache
def _dialect(path: str) -> Dialect | None:
    if path.lower().endswith(_C_SUFFIXES):  # there may be many, and large ones: spare the coordinator reading them
        return Dialect.OPENCL_C
    try:
        return dialect_of(load_corpus_file(path))
    except UnfitError:
        return None


class Corpus:
    def __init__(self, store: Store, given: Sequence[Path], with_seeds: bool) -> None:
        self._store = store
        self._given = list(dict.fromkeys(map(str, given)))
        self._seeds = sorted(map(str, (shipped("corpora") / "seeds").iterdir())) if with_seeds else []
        self.unchecked = [path for path in reversed(self._given) if store.get(f"corpus {path}", None) != _stamp(path)]
        marks = ((path, store.get(f"unfit {path}", (None, ""))) for path in self._given)
        self._unfit: dict[str, str] = {path: kind for path, (stamp, kind) in marks if kind and stamp == _stamp(path)}

    @property
    def skipped(self) -> dict[str, int]:
        """How many of the user's files are not mutated, for each kind of reason."""
        return dict(Counter(self._unfit[path] for path in self._given if path in self._unfit))

    def checked(self, path: str) -> None:
        self._store.put(f"corpus {path}", _stamp(path))

    def skip(self, path: str, kind: str, reason: str) -> None:
        if path not in self._unfit:
            _log.info("skipping %s: %s", path, reason)
            self._unfit[path] = kind
            self._store.put(f"unfit {path}", (_stamp(path), kind))

    def parent(self, language: str, number: int, given: bool) -> str | None:
        """One of the user's files, or of the shipped seeds, that is in this language and not known to be unfit."""
        paths = self._given if given else self._seeds
        start = number % (len(paths) or 1)
        ring = (*paths[start:], *paths[:start])
        return next((path for path in ring if path not in self._unfit and _dialect(path) == language), None)
