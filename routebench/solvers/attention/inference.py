"""Solves a batch of instances with a trained network."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from routebench.problems import Instance, Journey, Solution
from routebench.problems.walks import solution_from_walk
from routebench.solvers.attention import decoding, states
from routebench.solvers.attention.batch import Batch
from routebench.solvers.attention.network import Decoder, Network
from routebench.solvers.interface import Context
from routebench.solvers.policies.roll_out import roll_out

if TYPE_CHECKING:
    from routebench.solvers.attention.solver import AM


@torch.inference_mode()
def solve(
    options: "AM", network: Network, instances: list[Any], context: Context
) -> list[Solution]:
    """The instances are of one kind and size."""
    if instances[0].nodes == 1:
        return [solution_from_walk(instance, [0]) for instance in instances]
    if instances[0].kind == "spctsp":
        return list(roll_out(instances, _GreedyPolicy(options, network)))
    batch = Batch(instances, options.device, options.symmetry)
    decoder = _encode(options, network, states.start(batch))
    best = torch.full((len(instances),), torch.inf, dtype=torch.float64)
    solutions: list[Solution] = [[] for _ in instances]
    for choose, rollouts in _rounds(options, instances[0], context.seed):
        state = states.start(batch)
        walks = decoding.construct(decoder, state, choose, rollouts)
        if walks.shape[1] * batch.copies == 1 and best.isinf().all() and not options.has_rounds:
            return list(map(_solution, instances, walks[:, 0].tolist()))  # nothing to rank
        losses, picks = state.losses(walks).view(len(instances), -1).min(1)
        winners = states.take(walks.view(len(instances), -1, walks.shape[2]), picks[:, None])
        for k in (losses.cpu() < best).nonzero()[:, 0].tolist():
            best[k], solutions[k] = losses[k], _solution(instances[k], winners[k, 0].tolist())
            if len(instances) == 1:
                context.report(solutions[0])
        if not context.remaining():
            break
    return solutions


def _rounds(options: "AM", instance: Instance, seed: int) -> Iterator[tuple[decoding.Chooser, int]]:
    """How to choose, and for how many rollouts at once."""
    if options.decode == "beam":
        yield decoding.beam(options.samples), 1
        return
    total, at_once = options.rollouts(instance), options.rollouts_at_once(instance)
    for done in range(0, total, at_once):
        choose: decoding.Chooser = decoding.greedy
        if options.decode == "sample":
            own = int(instance.digest, 16)
            choose = decoding.sampler(seed, own, done, temperature=options.temperature)
        if options.multistart:
            choose = decoding.from_each_start(choose, done)
        yield choose, min(at_once, total - done)


def _encode(options: "AM", network: Network, state: states.State) -> Decoder:
    with torch.autocast(options.device, torch.bfloat16, enabled=options.precision == "bfloat16"):
        return network.encode(state.features())


def _solution(instance: Instance, walk: list[int]) -> Solution:
    if instance.kind == "tsp":
        return walk
    return solution_from_walk(
        instance, [0, *(walk if "vrp" in instance.kind else filter(None, walk))]
    )


class _GreedyPolicy:
    """For SPCTSP. It is built from the first journeys, so it never holds a prize that is hidden."""

    def __init__(self, options: "AM", network: Network) -> None:
        self._options, self._network = options, network
        self._running: tuple[states.PCTSPState, Decoder] | None = None

    def __call__(self, journeys: Sequence[Journey | None]) -> list[int]:
        if self._running is None:
            known = [journey.expected for journey in journeys if journey]
            state = states.PCTSPState(Batch(known, self._options.device))
            self._running = state, _encode(self._options, self._network, state)
        state, decoder = self._running
        collected = [[journey.collected if journey else 0.0] for journey in journeys]
        state.collected = state.collected.new_tensor(collected)
        nodes: Tensor = decoding.greedy(decoder.logits(state.view())).nodes
        state.visit(nodes)
        return nodes[:, 0].tolist()
