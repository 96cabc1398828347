"""Decides what to fuzz next: which stream, which seeds, how many bodies a case, and with which features.

Where a campaign is not `timed`, nothing here looks at a clock or at measured CPU, so that it repeats exactly.
"""

import hashlib
import logging
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from spvfuzz.campaign.corpus import Corpus
from spvfuzz.campaign.packing import Packing
from spvfuzz.campaign.steering import Steering
from spvfuzz.campaign.store import Store
from spvfuzz.campaign.streams import Stream
from spvfuzz.campaign.tasks import Batch, Checked, Origin
from spvfuzz.errors import SetupError
from spvfuzz.generate.features import FEATURES, Profile
from spvfuzz.kernel.tree import Dialect
from spvfuzz.tools.driver import Driver, on_gpu

_BATCH, _LARGEST_BATCH = 4, 256  # cases
_HOPELESS = 60  # cases in a row without a verdict, after which a stream is given up
_BODY_SECONDS, _ON_DRIVER = 0.02, 5  # what a body is taken to cost where CPU is not measured, and a factor on that
_CHECKED_FIRST = 32  # corpus files; the rest of a large corpus takes turns with the streams
_SAVE_EVERY = 16  # batches; steering's weights drift with every case
_MEMORY = 20.0  # CPU seconds of a stream for which its news counts; later, a third of all that it has spent
_MOST_BOOST = 4.0  # on a stream's share, up or down
_SLOW, _LEAST_PATIENCE = 4, 3.0  # times what a case usually takes, and seconds
_log = logging.getLogger(__name__)


@dataclass
class _Account:
    stream: Stream
    packing: Packing
    spent: float = 0  # CPU seconds
    turn: float = 0  # the same, divided by the share that it had at the time
    mutating: float = 0  # the part of `spent` that went to mutants
    batches: int = 0
    news: float = 0  # recent new signatures
    recent: float = 0  # and the CPU seconds that they took
    mutant_seconds: float | None = None  # what the last ones took, each
    fruitless: int = 0

    @property
    def rate(self) -> float:
        return (self.news + 1) / (self.recent + _MEMORY / 4)

    def patience(self, usual: float | None) -> float:
        """A slow case is likely to hang, and triage gives it the whole limit. A hang on a GPU is filed unseen."""
        return math.inf if not usual or on_gpu(self.stream.tools) else max(_LEAST_PATIENCE, _SLOW * usual)


class Scheduler:
    def __init__(
        self, store: Store, streams: Sequence[Stream], corpus: Corpus, mutants: float, seed: int, timed: bool
    ) -> None:
        self._store, self._seed, self._timed = store, seed, timed
        self._accounts: dict[str, _Account] = {}
        for stream in streams:
            self.add(stream)
        self._steering = Steering(store.get("weights", {}))
        self._corpus, self._mutants, self._turns = corpus, mutants, 0
        self._signatures: set[str] = set()

    def add(self, stream: Stream) -> None:
        """One that a new worker brings. It has no turns to catch up on."""
        turn = min((account.turn for account in self._accounts.values()), default=0)
        self._accounts[stream.key] = _Account(stream, Packing(stream.bodies, stream.most_bodies), turn=turn)

    def next_batch(
        self,
        most_bodies: float,
        deadline: float,
        running: Sequence[Batch],
        among: Collection[str] | None = None,
        seconds: float = 0,
    ) -> Batch | None:
        """Its seeds are on disk as taken before it is handed out, so that none is ever run twice.

        It is of one of the streams `among`, or None if none of those is left. It takes about `seconds` of CPU.
        """
        accounts = [account for key, account in self._accounts.items() if among is None or key in among]
        if not accounts:
            return None
        self._turns += 1
        if self._turns % _SAVE_EVERY == 0:
            self._store.put("weights", self._steering.weights)
        if self._corpus.unchecked and (self._turns <= _CHECKED_FIRST or self._turns % _BATCH):
            return Batch(None, (Origin(self._corpus.unchecked.pop()),), deadline)
        busy = Counter(batch.stream for batch in running) if self._timed else Counter()

        def turn(account: _Account) -> float:
            usual = (account.turn + 1 / account.stream.share) / (account.batches + 1)
            return account.turn + busy[account.stream.key] * usual

        account = min(accounts, key=turn)
        stream = account.stream
        mutating = account.mutating < self._mutants * account.spent or self._mutants == 1
        mutating &= isinstance(stream.language, Dialect)
        bodies = 1 if mutating else account.packing.choose() if "bodies" in stream.adapt else stream.bodies
        each = account.mutant_seconds if mutating else account.packing.seconds(bodies)
        count = min(max(1, round(seconds / each)), _LARGEST_BATCH) if seconds and each else _BATCH
        origins = self._origins(stream, count, bodies, most_bodies)
        if not self._timed:
            on_driver = any(isinstance(tool, Driver) for tool in stream.tools)
            weight = len(origins) * (stream.bodies if mutating else bodies) * (_ON_DRIVER if on_driver else 1)
            self._spend(account, weight * _BODY_SECONDS, mutating)
        if mutating:
            return Batch(stream.key, tuple(self._mutated(origins)), deadline)
        return Batch(stream.key, tuple(origins), deadline, account.patience(each))

    def _profile(self, stream: Stream) -> Profile:
        if "features" not in stream.adapt:
            return stream.profile
        steered = self._steering.weights_for(stream.specs, stream.language)
        weights = dict(stream.profile.weights)
        weights.update((name, weights.get(name, 1) * weight) for name, weight in steered.items() if name in FEATURES)
        rarer = {name: weight for name, weight in steered.items() if name not in FEATURES}
        return replace(stream.profile, weights=weights, rarer=rarer)

    def _origins(self, stream: Stream, count: int, bodies: int, most_bodies: float) -> list[Origin]:
        counter, profile = f"next {self._seed} {stream.key}", self._profile(stream)
        start = self._store.get(counter, 0)
        origins: list[Origin] = []
        while len(origins) < count and most_bodies > 0:
            seed = int.from_bytes(hashlib.sha256(f"{counter} {start + len(origins)}".encode()).digest()[:6])
            origins.append(Origin(None, stream.language, seed, int(min(bodies, most_bodies)), profile))
            most_bodies -= bodies
        self._store.put(counter, start + len(origins))
        self._store.commit()
        return origins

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

    def _spend(self, account: _Account, seconds: float, mutating: bool) -> None:
        """A stream that finds new signatures faster than the others do pays less for its time."""
        boost = 1.0
        if "share" in account.stream.adapt:
            others = self._accounts.values()
            usual = sum(each.rate * each.stream.share for each in others) / sum(each.stream.share for each in others)
            boost = min(max(account.rate / usual, 1 / _MOST_BOOST), _MOST_BOOST)
        account.turn += seconds / (account.stream.share * boost)
        account.spent += seconds
        account.mutating += seconds * mutating
        account.batches += 1
        kept = math.exp(-seconds / max(_MEMORY, account.spent / 3))
        account.news, account.recent = account.news * kept, account.recent * kept + seconds

    def charge(self, batch: Batch, seconds: float) -> None:
        if self._timed and (account := self._accounts.get(batch.stream or "")):
            first, each = batch.origins[0], seconds / len(batch.origins)
            self._spend(account, seconds, bool(first.mutate))
            if first.mutate:
                account.mutant_seconds = each
            else:
                account.packing.charge(first.bodies, each)

    def observe(self, batch: Batch, checked: Checked) -> set[str]:
        """Gives the signatures over which something has now been turned down."""
        origin = checked.origin
        if origin.file and not origin.mutate:
            self._corpus.checked(origin.file)
        if origin.file and checked.unfit:
            self._corpus.skip(origin.file, *checked.unfit)
        account = self._accounts.get(batch.stream or "")
        if account is None:
            return set()
        for hit in checked.hits:
            account.news += hit.bucket not in self._signatures
            self._signatures.add(hit.bucket)
        convicting = self._learn(account, checked) if checked.lesson.bodies else set()
        if checked.routes:
            account.fruitless = 0
        elif not origin.mutate or self._mutants == 1:  # where there are only mutants, they must get verdicts
            self.failed(batch, checked.error or ": ".join(next(iter(checked.declined), ())))
        return convicting

    def _learn(self, account: _Account, checked: Checked) -> set[str]:
        language = account.stream.language
        wrong = [failure.wrong for failure in checked.lesson.failures]
        account.packing.observe(checked.lesson.bodies, stopped=not all(wrong), wrong=any(wrong))
        convictions = self._steering.observe(language, checked.lesson) if "features" in account.stream.adapt else []
        for failure, name in convictions:
            _log.info("for %s on %s, turning down `%s`, after %s", failure.tool, language, name, failure.signature)
            self._store.put("weights", self._steering.weights)
            # Behind a signature that many faults share, each new cause is news.
            account.news += failure.general and bool(checked.hits)
        return {failure.signature for failure, _ in convictions}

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
