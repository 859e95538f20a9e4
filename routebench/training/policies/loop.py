"""The one loop of all three learners. A round gathers episodes, labels them, fits and validates."""

from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
import torch
from torch.optim.adam import adam  # the class would import the compiler, which takes a second

from routebench.datasets.episodes import EpisodeSet
from routebench.problems import Episode
from routebench.solvers.policies.scoring import Layers, scores
from routebench.training.fitting import Fit
from routebench.training.policies.loss import fenchel_young_loss
from routebench.training.policies.recipe import Learner, Update
from routebench.training.policies.task import Task, Tuning, padded

_EXPERT_DECAY = 0.5  # DAgger takes the expert's decision this much less often each round
_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0}
_ADAM |= {"amsgrad": False, "maximize": False, "fused": True}
_LAST_RATE = 0.25  # of the learning rate, in the last round


class CurvePoint(NamedTuple):
    step: int  # rounds done
    states: int  # labelled so far
    seconds: float
    validation_cost: float


@dataclass
class Trail:
    """An episode as some policy ran it, with the states in which there was a choice."""

    stream: list[int]
    decisions: list[Any]
    episode: Episode
    states: list[Any]
    features: np.ndarray  # (states, items, features)
    labels: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))


class Learning(Fit):
    """A step of the `Fit` is a round."""

    def __init__(
        self, learner: Learner, problem: EpisodeSet, task: Task, tuning: Tuning, seed: int
    ) -> None:
        super().__init__(tuning.rounds, bfloat16=False)
        self._learner, self._problem, self._task = learner, problem, task
        self._tuning, self._seed = tuning, seed
        self._trails: list[Trail] = []
        self._layers = self.best_layers = _initial_layers(tuning, np.random.default_rng(seed))

    def train_step(self) -> str:
        random = np.random.default_rng([self._seed, self.step])
        streams = [[self._seed, self.step, k] for k in range(self._tuning.episodes)]
        episodes = [self._problem.fresh(*stream) for stream in streams]
        first_own = self._tuning.imitation_rounds if self._learner is Learner.primal_dual else 1
        if self._learner is Learner.imitation or self.step < first_own:
            new = self._imitate(streams, episodes, random)
            data = self._trails = self._trails + new
        elif self._learner is Learner.dagger:
            new = self._aggregate(streams, episodes, random)
            data = self._trails = self._trails + new
        else:
            data = new = self._update_dataset(streams, episodes, random)
            self._decompose(data, random)
        self._fit(data, random)

        cost = self._task.validation_cost(self._layers)
        if all(cost < point.validation_cost for point in self.curve):
            self.best_layers = self._layers
        labelled = sum(len(trail.states) for trail in new)
        labelled += self.curve[-1].states if self.curve else 0
        self.curve.append(CurvePoint(self.step + 1, labelled, round(self.elapsed(), 3), cost))
        return f"validation {cost:.6g}"

    def _imitate(self, streams: list, episodes: list, random: np.random.Generator) -> list[Trail]:
        runs = self._task.hindsight(episodes, _seed(random))
        trails = self._trails_of(streams, episodes, runs)
        for trail in trails:
            by_number = dict(enumerate(trail.decisions, trail.episode.start().number))
            trail.labels = padded([self._task.chosen(s, by_number[s.number]) for s in trail.states])
        return trails

    def _aggregate(self, streams: list, episodes: list, random: np.random.Generator) -> list[Trail]:
        """DAgger: the expert labels each state reached, and sometimes decides in it."""
        task, oracles = self._task, self._task.oracles(episodes, self._tuning.kappa)
        labels: dict[int, list[np.ndarray]] = {k: [] for k in range(len(episodes))}

        def consult(running: list[int], states: list[Any], given: np.ndarray) -> None:
            rows, seed = [k for k, one in enumerate(states) if task.has_choice(one)], _seed(random)
            answers = task.map(lambda k: oracles[running[k]]([states[k]], seed, None)[0], rows)
            for row, label in zip(rows, answers, strict=True):
                labels[running[row]].append(label)
                if random.random() < _EXPERT_DECAY**self.step:
                    given[row, : len(label)] = np.where(label > 0.5, np.inf, -np.inf)

        runs = task.run(episodes, self._layers, _seed(random), consult)
        trails = self._trails_of(streams, episodes, runs)
        for trail in trails:
            trail.labels = padded(labels[trail.stream[-1]])
        return trails

    def _update_dataset(
        self, streams: list, episodes: list, random: np.random.Generator
    ) -> list[Trail]:
        runs = self._task.run(episodes, self._layers, _seed(random))
        new, earlier = self._trails_of(streams, episodes, runs), self._trails
        if self._tuning.update is Update.replacing:
            self._trails = []
            return new

        def drawn(trails: list[Trail], count: int) -> list[Trail]:
            return [trails[k] for k in random.permutation(len(trails))[:count]]

        self._trails = earlier + new
        if self._tuning.update is Update.accumulate:
            return drawn(self._trails, len(new))
        old = drawn(earlier, len(new) // 2)
        return old + new[len(old) :]

    def _decompose(self, trails: list[Trail], random: np.random.Generator) -> None:
        """Each scenario's own best first decision, drawn towards what the network scores."""
        tuning = self._tuning
        oracles = self._task.oracles([trail.episode for trail in trails], tuning.kappa)

        def label(trail: Trail, oracle: Any, own: np.random.Generator) -> None:
            given = scores(self._layers, trail.features)
            noise = tuning.epsilon * own.normal(size=(tuning.label_perturbations, *given.shape))
            trail.labels = oracle(trail.states, _seed(own), given + noise).astype(np.float32)

        self._task.map(label, trails, oracles, random.spawn(len(trails)))

    def _fit(self, trails: list[Trail], random: np.random.Generator) -> None:
        """For primal-dual, this is the coordination."""
        tuning, states = self._tuning, [state for trail in trails for state in trail.states]
        if not states:
            return
        features = torch.from_numpy(_joined([trail.features for trail in trails]))
        labels = torch.from_numpy(_joined([trail.labels for trail in trails]))
        layers: Layers = [
            (torch.tensor(w, requires_grad=True), torch.tensor(b, requires_grad=True))
            for w, b in self._layers
        ]
        weights = [tensor for layer in layers for tensor in layer]
        means, squares = (list(map(torch.zeros_like, weights)) for _ in range(2))
        counts = [torch.zeros(()) for _ in weights]
        rate = tuning.learning_rate * _LAST_RATE ** (self.step / max(1, self.steps - 1))
        for step in range(tuning.steps):
            batch = random.integers(len(states), size=tuning.batch)
            given, rows = scores(layers, features[batch]), batch.tolist()
            noise = tuning.epsilon * random.normal(size=(tuning.perturbations, *given.shape))
            maximise = partial(self._task.maximise, [states[k] for k in rows], seed=_seed(random))
            loss = fenchel_young_loss(given, labels[batch], maximise, noise)
            gradients, now = list(torch.autograd.grad(loss, weights)), 1 - step / tuning.steps
            with torch.no_grad():
                adam(weights, gradients, means, squares, [], counts, lr=rate * now, **_ADAM)
        self._layers = [(w.detach().numpy(), b.detach().numpy()) for w, b in layers]

    def _trails_of(self, streams: list, episodes: list, runs: list) -> list[Trail]:
        trails = []
        for stream, episode, decisions in zip(streams, episodes, runs, strict=True):
            if states := list(filter(self._task.has_choice, episode.replay(decisions))):
                trails.append(
                    Trail(stream, decisions, episode, states, self._task.features(states))
                )
        return trails

    def state_dict(self) -> dict[str, Any]:
        """Episodes are drawn again and replayed, so the file holds only plain data."""
        return {
            "layers": [[tuple(map(torch.tensor, layer)) for layer in one] for one in self._both()],
            "curve": list(map(tuple, self.curve)),
            "streams": [trail.stream for trail in self._trails],
            "decisions": msgspec.json.encode([trail.decisions for trail in self._trails]).decode(),
            "labels": [torch.tensor(trail.labels) for trail in self._trails],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._layers, self.best_layers = (
            [(w.numpy(), b.numpy()) for w, b in one] for one in state["layers"]
        )
        self.curve = list(map(CurvePoint._make, state["curve"]))
        episodes = [self._problem.fresh(*stream) for stream in state["streams"]]
        runs = msgspec.json.decode(state["decisions"])
        self._trails = self._trails_of(state["streams"], episodes, runs)
        for trail, labels in zip(self._trails, state["labels"], strict=True):
            trail.labels = labels.numpy()

    def _both(self) -> tuple[Layers, Layers]:
        return self._layers, self.best_layers


def _initial_layers(tuning: Tuning, random: np.random.Generator) -> Layers:
    """The last layer starts at zero, so that all items score alike."""
    layers = [
        (random.normal(size=(wide, narrow)) * (2 / wide) ** 0.5, np.zeros(narrow))
        for wide, narrow in pairwise(tuning.widths)
    ]
    layers.append((np.zeros((tuning.widths[-1], 1)), np.full(1, tuning.first_score)))
    return [(w.astype(np.float32), b.astype(np.float32)) for w, b in layers]


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    """Concatenates arrays (states, items, ...), padding the items."""
    joined = np.zeros(
        (sum(map(len, arrays)), max(one.shape[1] for one in arrays), *arrays[0].shape[2:]),
        np.float32,
    )
    for one, end in zip(arrays, np.cumsum(list(map(len, arrays))), strict=True):
        joined[end - len(one) : end, : one.shape[1]] = one
    return joined


def _seed(random: np.random.Generator) -> int:
    return int(random.integers(2**31))
