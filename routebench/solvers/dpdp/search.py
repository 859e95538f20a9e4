"""The beam search over dynamic-programming states: its steps in order, on one thread or several.

A wide beam is cut into shards by visited set, which threads share out. Their number depends on the
width alone, so the number of threads changes no answer.
"""

import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from itertools import accumulate, pairwise, repeat
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from routebench.problems import TSP, Distances
from routebench.solvers.dpdp import kernels
from routebench.solvers.dpdp.kernels import LANES, NO_BOUND, STATE, STEP, Rules
from routebench.solvers.dpdp.rules import make_rules
from routebench.solvers.dpdp.scores import cost_score

_SHARD_STATES = 12_000  # at least; with their hash table they fit a core's own cache
_MAX_SHARDS = 64
_NARROWEST_GUESSED = 32
_DRIFT = 0.7  # of the cutoff's last move, expected again
_MARGIN = 0.35  # a guess lies this many spreads below the expected cutoff

Map = Callable[..., Iterable[Any]]


class Found(NamedTuple):
    walk: list[int] | None  # without its start and end, with a 0 for each refill
    widened: int  # the steps that had to leave the sparse graph


def beam_search(
    rules: Rules,
    width: int,
    threads: int = 1,
    wider: Callable[[], Rules] | None = None,
    seconds: float = math.inf,
) -> Found:
    """The cheapest walk found, or None if the beam dies out, which refills rule out.

    Where no state can move on, that one step is taken under the `wider` rules. The beam narrows
    if at its pace it would take longer than `seconds`.
    """
    with ThreadPoolExecutor(threads - 1) if threads > 1 else nullcontext() as pool:
        beam = _Beam(rules, partial(_shared_map, pool, threads - 1) if pool else map)
        widened, ends = 0, [time.perf_counter()]  # of the steps at this width
        deadline = ends[0] + seconds
        for steps_left in range(len(rules.floor) - 1, 0, -1):
            if seconds < math.inf and (share := _affordable(ends, deadline, steps_left)) < 1:
                width, ends = max(1, int(0.8 * share * width)), ends[-1:]
            if not beam.advance(rules, width):
                if wider is None or not beam.advance(wider(), width):
                    return Found(None, widened)
                widened += 1
            ends.append(time.perf_counter())
    return Found(beam.best_walk(rules), widened)


def _shared_map(
    pool: ThreadPoolExecutor, helpers: int, function: Callable[..., Any], *arguments: Iterable[Any]
) -> list[Any]:
    """Like `pool.map`, but the caller works too, which spares waking a thread for each call."""
    calls = list(enumerate(zip(*arguments, strict=False)))
    waiting, results = iter(calls), [None] * len(calls)

    def work() -> None:
        for number, call in waiting:
            results[number] = function(*call)

    helping = [pool.submit(work) for _ in range(min(helpers, len(calls) - 1))]
    work()
    for helper in helping:
        helper.result()
    return results


def _affordable(ends: list[float], deadline: float, steps_left: int) -> float:
    """The share of the width that time allows. The median ignores a step that lost its core."""
    if len(ends) < 4:
        return 1.0
    a_step = median(later - earlier for earlier, later in pairwise(ends[-4:]))
    return (deadline - ends[-1]) / (a_step * steps_left)


def compile_search() -> None:
    """Compiles the kernels, or loads them from the cache."""
    legs = np.ones((3, 3)) - np.eye(3)
    rules = make_rules(TSP(Distances(legs, "explicit")), legs, cost_score(legs), legs > 0)
    beam = _Beam(rules, map)
    beam.deal(beam.best_extensions(rules, 1), count=1, shards=1)
    beam.advance(rules, 1)


class _Beam:
    def __init__(self, rules: Rules, mapper: Map) -> None:
        self._map = mapper
        self._node_hashes = np.random.default_rng(0).integers(0, 2**63, len(rules.floor))
        self._node_hashes[0] |= 1  # its multiples then all differ
        self._states = np.zeros(1, STATE)
        self._states["resource"] = rules.floor[0]
        self._count = 1
        self._cutoff = 0  # the lowest score, and what it was a step earlier if the beam was full
        self._cutoff_before: int | None = None
        self._shards = [np.array([0, 1], np.uint32)]  # for each, where its groups start
        self._hashes, self._losses = np.zeros(1, np.int64), rules.first_loss[None].copy()
        self._spare_hashes, self._spare_losses = self._hashes.copy(), self._losses.copy()
        self._outs = [np.empty(0, STATE)] * _MAX_SHARDS
        self._scores = [np.empty(0, np.int32)] * _MAX_SHARDS  # of what was last written to each
        self._dealt = np.empty(0, STATE)
        self._history: list[np.ndarray] = []

    def advance(self, rules: Rules, width: int) -> bool:
        """Takes one step. If there is none to take, it returns False and stays as it is."""
        parts = self.best_extensions(rules, width)
        count = min(width, sum(map(len, parts)))
        if not count:
            return False
        shards = min(_MAX_SHARDS, 1 << max(0, (count // _SHARD_STATES).bit_length() - 1))
        if shards == len(parts) == 1:
            children, spans, firsts = parts[0], [np.array([[0, count]])], [0]
        else:
            spans = self.deal(parts, count, shards)
            children = self._dealt
            firsts = [0, *accumulate(int(np.diff(span).sum()) for span in spans[:-1])]
        # Buffers grow with the beam, so a width that is never reached costs nothing.
        self._cutoff_before = self._cutoff if self._count == width else None
        self._states, self._count = _with_room(self._states, count), count
        hashes, losses = (
            _with_room(self._spare_hashes, count),
            _with_room(self._spare_losses, count),
        )
        old = self._node_hashes, self._hashes, self._losses
        new = hashes, losses, self._states, np.empty(count, STEP)

        def regroup(span: np.ndarray, first: int) -> tuple[np.ndarray, int]:
            return kernels.regroup(rules, children, span, *old, first, *new)

        shard_starts, cutoffs = zip(*self._map(regroup, spans, firsts), strict=True)
        self._shards = [starts for starts in shard_starts if len(starts) > 1]
        self._cutoff = min(cutoffs)
        self._spare_hashes, self._spare_losses = self._hashes, self._losses
        self._hashes, self._losses = hashes, losses
        self._history.append(new[-1])
        return True

    def best_walk(self, rules: Rules) -> list[int] | None:
        states = self._states[: self._count]
        home = rules.moves_into[0, states["node"]]
        totals = states["cost"] + home["cost"]
        totals[states["resource"] + home["use"] > rules.ceiling[0]] = np.inf
        position = int(totals.argmin())
        if totals[position] == np.inf:
            return None
        walk = []
        for steps in reversed(self._history):
            position, node, refill = steps[position].item()
            walk += [node, 0] if refill else [node]
        return walk[::-1]

    def best_extensions(self, rules: Rules, width: int) -> list[np.ndarray]:
        """Extensions from each shard, among which are the `width` best of all.

        The last steps show which score a few more than `width` should beat, so that most are never
        looked at. A guess that proves too high costs time, never an extension.
        """

        def extend(shard: int, bound: int, keep: int) -> np.ndarray:
            starts = self._shards[shard]
            states = int(starts[-1]) - int(starts[0])
            room = 2 * min(keep, states * len(rules.floor)) + states + LANES
            out = self._outs[shard] = _with_room(self._outs[shard], room)
            count = kernels.expand(rules, self._states, self._losses, starts, bound, keep, out)
            # `deal` ranks the scores. Gathering them is quickest now, from this core's cache.
            scores = out["score"][:count]
            self._scores[shard] = scores.copy() if len(self._shards) > 1 else scores
            return out[:count]

        guess = -math.inf
        if self._count == width >= _NARROWEST_GUESSED:
            # Scores thin out exponentially above the cutoff, by a factor e for each spread.
            scores = self._states["score"][: width : width // _NARROWEST_GUESSED].tolist()
            cutoff, before = self._cutoff, self._cutoff_before
            spread = 1 + sum(scores) / len(scores) - cutoff
            drift = 0 if before is None else _DRIFT * (cutoff - before)
            guess = cutoff + drift - _MARGIN * spread
        elif len(self._shards) > 1:
            # Without a bound each shard would keep `width`. One is a fair sample of them all.
            share = 1 + 3 * width // (2 * len(self._shards))
            if len(sample := extend(0, NO_BOUND, share)["score"]) == share:
                guess = int(sample.min()) - 1
                spread = float(sample.mean()) - guess
        for last_try in (False,) * (2 if len(self._shards) == 1 else 5) + (True,):
            bound = NO_BOUND if last_try else int(max(guess, NO_BOUND))
            parts = list(self._map(extend, range(len(self._shards)), repeat(bound), repeat(width)))
            if bound == NO_BOUND or (count := sum(map(len, parts))) >= width:
                break
            guess -= spread * (math.log(width / (1 + count)) + _MARGIN)
        return parts

    def deal(self, parts: list[np.ndarray], count: int, shards: int) -> list[np.ndarray]:
        """Sorts the `count` best into shards. Gives for each its spans of `_dealt`, (parts, 2)."""
        scores = self._scores[: len(parts)]
        ranked = np.concatenate(scores)
        ranked.partition(len(ranked) - count)
        cutoff = int(ranked[-count])
        left = np.count_nonzero(ranked[-count:] == cutoff)  # of equal scores the earlier go on
        ties_before = np.cumsum([0, *(np.count_nonzero(part == cutoff) for part in scores[:-1])])
        self._dealt = _with_room(self._dealt, len(ranked))

        def deal(part: np.ndarray, ties: int, first: int) -> np.ndarray:
            hashes = self._hashes, self._node_hashes
            return kernels.deal(part, cutoff, ties, *hashes, shards, first, self._dealt)

        firsts = accumulate(map(len, parts), initial=0)
        starts = np.array(list(self._map(deal, parts, (left - ties_before).clip(0), firsts)))
        return [starts[:, shard : shard + 2].copy() for shard in range(shards)]


def _with_room(buffer: np.ndarray, rows: int) -> np.ndarray:
    if len(buffer) >= rows:
        return buffer
    return np.empty((rows + rows // 8, *buffer.shape[1:]), buffer.dtype)
