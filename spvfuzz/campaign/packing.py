"""Tunes how many bodies a stream puts into one compile.

Packing spreads a tool's start-up cost, but compile time may grow faster than the code, and one failing body hides the
others: all of them if it stops the tool, and those after it if it is only wrong. The best size is the one that gets the
most bodies judged for the CPU.
"""

import math

_MOST = 32
_START_UP = 4  # in bodies: what a compile is taken to cost until it has been measured
_LONGEST = 1.5  # CPU seconds a case; a size that takes longer is not doubled, lest it come near the time limit
_OUTLIER = 3  # times the expected cost; a hang, or a driver that is loaded again, says nothing about a size
_TRIAL_EVERY = 5  # batches
_MEMORY_OF_COSTS, _MEMORY_OF_FAILURES = 8, 40  # batches, and cases


class Packing:
    def __init__(self, first: int, most: int | None) -> None:
        self._first, self._most = first, most or _MOST
        self._costs: dict[int, tuple[float, int]] = {}  # for each size, recent seconds a case, and its batches
        # Recent means, a case. Small cases come first: they also tell steering more about what fails.
        self._stopped, self._wrong, self._bodies, self._cases = 0.12, 0.0, 1.0, 4
        self._turns = 0

    def observe(self, bodies: int, stopped: bool, wrong: bool = False) -> None:
        self._cases = min(self._cases + 1, _MEMORY_OF_FAILURES)
        self._stopped += (stopped - self._stopped) / self._cases
        self._wrong += (wrong - self._wrong) / self._cases
        self._bodies += (bodies - self._bodies) / self._cases

    def charge(self, bodies: int, seconds: float) -> None:
        """What one case of this size took."""
        mean, count = self._costs.get(bodies, (0, 0))
        seconds = min(seconds, _OUTLIER * (self.seconds(bodies) or seconds))
        # The first batch also pays for starting drivers, so the second replaces it if it is cheaper.
        mean = min(mean, seconds) if count == 1 else mean + (seconds - mean) / min(count + 1, _MEMORY_OF_COSTS)
        self._costs[bodies] = mean, count + 1

    def seconds(self, bodies: int) -> float | None:
        """What a case of this size should take, going by the nearest size that was measured."""
        if not self._costs:
            return None
        near = min(self._costs, key=lambda size: abs(math.log(size / bodies)))
        return self._costs[near][0] * (bodies + _START_UP) / (near + _START_UP)

    def _worth(self, bodies: int) -> float:
        runs, right = ((1 - min(rate, 0.99)) ** (1 / self._bodies) for rate in (self._stopped, self._wrong))  # a body
        judged = runs**bodies * sum(right**before for before in range(bodies)) + (1 - runs**bodies) / 2
        return float(judged) / (self.seconds(bodies) or bodies + _START_UP)

    def choose(self) -> int:
        """Mostly the best size so far; where costs are measured, now and then half or twice that."""
        halves = {self._first >> shift for shift in range(self._first.bit_length())}
        best = max(sorted(halves | self._costs.keys()), key=self._worth)
        self._turns += 1
        if not self._costs or self._turns % _TRIAL_EVERY:
            return best
        if self._turns // _TRIAL_EVERY % 2 and 2 * best <= self._most and (self.seconds(best) or 0) < _LONGEST:
            return 2 * best
        return max(1, best // 2)
