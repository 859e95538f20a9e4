"""The roll-out that turns a policy into a solver. It alone holds the episodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from routebench.problems import Episode, Infeasible
from routebench.solvers.interface import Context, Solver

# From the state of each episode, or None where it has ended, to a decision for each. It is called
# once a stage and may remember its earlier calls.
Decide = Callable[[Sequence[Any]], Sequence[Any]]


def roll_out(episodes: Sequence[Episode], decide: Decide) -> list[list[Any]]:
    """Runs the episodes side by side, and returns the decisions of each."""
    states = [episode.start() for episode in episodes]
    decisions: list[list[Any]] = [[] for _ in episodes]
    while any(state is not None for state in states):
        for k, decision in enumerate(decide(tuple(states))):
            if states[k] is not None:
                decisions[k].append(decision)
                try:
                    states[k] = episodes[k].step(states[k], decision)
                except Infeasible:  # the checker meets it again, and names the cause
                    states[k] = None
    return decisions


@dataclass(frozen=True)
class Policy(Solver):
    """A solver that is given the states of one episode, and never the episode."""

    def begin(self, context: Context) -> Callable[[Any], Any]:
        """A function from state to decision, for one episode."""
        raise NotImplementedError

    def solve(self, instance: Episode, context: Context) -> list[Any]:
        decide = self.begin(context)
        return roll_out([instance], lambda states: [decide(states[0])])[0]
