"""The one loop that builds solutions, and the ways in which it can choose."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from routebench.solvers.attention.network import Decoder
from routebench.solvers.attention.states import CLOSED, State, View, take


class Choice(NamedTuple):
    nodes: Tensor  # (rows, rollouts)
    parents: Tensor | None = None  # the rollout that each one continues, if not its own


Chooser = Callable[[Tensor], Choice]  # of masked logits, (rows, rollouts, nodes)


def greedy(logits: Tensor) -> Choice:
    return Choice(logits.argmax(-1))


def sampler(*seeds: int, temperature: float = 1.0) -> Chooser:
    """Draws one number a rollout and step, on the CPU, so the device does not change them."""
    generator = np.random.default_rng(seeds)

    def sample(logits: Tensor) -> Choice:
        running = (logits / temperature).softmax(-1).cumsum(-1, dtype=torch.float64)
        above_zero = torch.from_numpy(1 - generator.random((*logits.shape[:2], 1)))
        targets = above_zero.to(logits.device) * running[..., -1:]
        return Choice(torch.searchsorted(running, targets)[..., 0])

    return sample


def beam(width: int) -> Chooser:
    """Keeps the `width` most probable partial solutions."""
    scores: Tensor | float = 0.0

    def expand(logits: Tensor) -> Choice:
        nonlocal scores
        candidates = (logits.log_softmax(-1) + scores).flatten(1)
        best, picks = candidates.topk(min(width, candidates.shape[1]))
        # With fewer moves than places, the spare places repeat the best move and never win.
        picks = torch.where(best == CLOSED, picks[:, :1], picks)
        scores = best[..., None]
        return Choice(picks % logits.shape[2], picks // logits.shape[2])

    return expand


def from_each_start(choose: Chooser, offset: int = 0) -> Chooser:
    """Rollout k goes to node `offset` + k first, where it may, and then follows `choose`."""
    started = False

    def spread(logits: Tensor) -> Choice:
        nonlocal started
        choice = choose(logits)
        if started:
            return choice
        started = True
        rollouts, nodes = logits.shape[1:]
        starts = (torch.arange(rollouts, device=logits.device) + offset) % nodes
        allowed = logits.gather(2, starts.expand_as(choice.nodes)[..., None])[..., 0] > CLOSED
        return Choice(torch.where(allowed, starts, choice.nodes))

    return spread


@torch.no_grad()
def construct(
    decoder: Decoder,
    state: State,
    choose: Chooser,
    rollouts: int = 1,
    views: list[View] | None = None,
) -> Tensor:
    """Runs a fresh state to its end. Returns (rows, rollouts, steps), and fills `views`."""
    if rollouts > 1:
        state.select(state.current.new_zeros(state.batch.rows, rollouts))
    choices = []
    while not state.finished():
        view = state.view()
        choice = choose(decoder.logits(view))
        if choice.parents is not None:
            state.select(choice.parents)
            decoder.select(choice.parents)
        state.visit(choice.nodes)
        choices.append(choice)
        if views is not None:
            views.append(view)
    return _trace_back(choices)


def log_probabilities(decoder: Decoder, views: list[View], walks: Tensor) -> Tensor:
    """Of each step of `walks`, with gradients. One pass scores all the steps."""
    fields = (
        None if parts[0] is None else torch.cat(parts, 1) for parts in zip(*views, strict=True)
    )
    logits = decoder.replay(View._make(fields), len(views)).unflatten(1, (len(views), -1))
    return logits.transpose(1, 2).log_softmax(-1).gather(3, walks[..., None])[..., 0]


def _trace_back(choices: list[Choice]) -> Tensor:
    steps, ancestors = [], None
    for nodes, parents in reversed(choices):
        steps.append(nodes if ancestors is None else take(nodes, ancestors))
        if parents is not None:
            ancestors = parents if ancestors is None else take(parents, ancestors)
    return torch.stack(steps[::-1], -1)
