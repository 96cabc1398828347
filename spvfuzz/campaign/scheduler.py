"""Decides what to fuzz next: which stream, which seeds, how many bodies a case, and with which features."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from spvfuzz.campaign.corpus import Corpus
from spvfuzz.campaign.steering import Steering
from spvfuzz.campaign.store import Store
from spvfuzz.campaign.streams import Stream
from spvfuzz.campaign.tasks import Batch, Checked, Origin
from spvfuzz.errors import SetupError
from spvfuzz.kernel.tree import Dialect
from spvfuzz.tools.opencl import Driver

_BATCH = 4  # cases
_HOPELESS = 60  # cases in a row without a verdict, after which a stream is given up
_DRIVER_COST = 5  # a body on a driver, in bodies on other tools
_CHECKED_FIRST = 32  # corpus files; the rest of a large corpus takes turns with the streams
_log = logging.getLogger(__name__)


@dataclass
class _Account:
    stream: Stream
    spent: float = 0  # CPU seconds; in a campaign of so many cases, which should repeat exactly, an estimate
    mutating: float = 0  # the part of `spent` that went to mutants
    batches: int = 0
    failing: float = 0  # the recent share of cases that ended in a finding
    fruitless: int = 0


class Scheduler:
    def __init__(
        self, store: Store, streams: Sequence[Stream], corpus: Corpus, mutants: float, seed: int, timed: bool
    ) -> None:
        self._store, self._seed, self._timed = store, seed, timed
        self._accounts = {stream.key: _Account(stream) for stream in streams}
        self._steering = Steering(store.get("weights", {}))
        self._corpus, self._mutants, self._turns = corpus, mutants, 0

    def next_batch(self, most_bodies: float, deadline: float, running: Sequence[Batch]) -> Batch:
        """Its seeds are on disk as taken before it is handed out, so that none is ever run twice."""
        self._turns += 1
        if self._corpus.unchecked and (self._turns <= _CHECKED_FIRST or self._turns % _BATCH):
            return Batch(None, (Origin(self._corpus.unchecked.pop()),), deadline)

        def used(account: _Account) -> float:
            busy = sum(batch.stream == account.stream.key for batch in running) if self._timed else 0
            return (account.spent + busy * (account.spent + 1) / (account.batches + 1)) / account.stream.share

        account = min(self._accounts.values(), key=used)
        stream = account.stream
        weights = self._steering.weights_for([tool.name for tool in stream.tools], stream.language)
        own = stream.profile.weights
        weights = {name: own.get(name, 1) * weights.get(name, 1) for name in {*own, *weights}}
        profile = replace(stream.profile, weights=weights)
        # One failing body hides the others in its compile.
        bodies = max(1, round(stream.bodies * (1 - account.failing)))
        mutating = account.mutating < self._mutants * account.spent or self._mutants == 1
        mutating &= isinstance(stream.language, Dialect)
        bodies = 1 if mutating else bodies
        counter = f"next {self._seed} {stream.key}"
        start = self._store.get(counter, 0)
        origins: list[Origin] = []
        while len(origins) < _BATCH and most_bodies > 0:
            digest = hashlib.sha256(f"{counter} {start + len(origins)}".encode()).digest()
            origins.append(
                Origin(None, stream.language, int.from_bytes(digest[:6]), int(min(bodies, most_bodies)), profile)
            )
            most_bodies -= bodies
        self._store.put(counter, start + len(origins))
        self._store.commit()
        if not self._timed:
            on_driver = any(isinstance(tool, Driver) for tool in stream.tools)
            cost = len(origins) * (stream.bodies if mutating else bodies) * (_DRIVER_COST if on_driver else 1)
            account.spent += cost
            account.mutating += cost * mutating
        return Batch(stream.key, tuple(self._mutated(origins) if mutating else origins), deadline)

    def _mutated(self, origins: list[Origin]) -> list[Origin]:
        """Mutants of one parent, which is mostly one of the user's files, or else a seed or a generated case."""
        first = origins[0]

        def file(number: int) -> str | None:
            number, lot = divmod(number, 12)
            given = self._corpus.parent(first.language, number, given=True) if lot < 9 else None
            return given or (self._corpus.parent(first.language, number, given=False) if lot % 2 else None)

        parent = replace(first, file=file(first.seed))
        return [
            replace(parent, mutate="change" if one.seed % 2 else "preserve", mutant=one.seed, donor=file(one.seed >> 8))
            for one in origins
        ]

    def charge(self, batch: Batch, seconds: float) -> None:
        if self._timed and (account := self._accounts.get(batch.stream or "")):
            account.spent += seconds
            account.mutating += seconds * bool(batch.origins[0].mutate)
            account.batches += 1

    def observe(self, batch: Batch, checked: Checked) -> None:
        origin = checked.origin
        if origin.file and not origin.mutate:
            self._corpus.checked(origin.file)
        if origin.file and checked.unfit:
            self._corpus.skip(origin.file, *checked.unfit)
        account = self._accounts.get(batch.stream or "")
        # Mutants say nothing of the generator's features. Where there are only mutants, they must still get verdicts.
        if account is None or (origin.mutate and self._mutants < 1):
            return
        account.failing += (bool(checked.hits) - account.failing) / 20
        outcomes = [*((hit.tool, hit.bucket) for hit in checked.hits), *checked.declined]
        stream = account.stream
        if turned := self._steering.observe(stream.key, stream.language, checked.features, outcomes):
            _log.info("for %s on %s, turning down the feature %s", turned[0], stream.language, turned[1])
            self._store.put("weights", self._steering.weights)
        if checked.routes:
            account.fruitless = 0
        else:
            self.failed(batch, checked.error or ": ".join(next(iter(checked.declined), ())))

    def failed(self, batch: Batch, reason: str) -> None:
        """Raises SetupError when the last stream has been given up."""
        if account := self._accounts.get(batch.stream or ""):
            account.fruitless += 1
            if account.fruitless >= _HOPELESS:
                message = f"no verdict on the last {_HOPELESS} cases of {batch.stream}: {reason}"
                _log.error("%s", message)
                del self._accounts[account.stream.key]
                if not self._accounts:
                    raise SetupError(message)
