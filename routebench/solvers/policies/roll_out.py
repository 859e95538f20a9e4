"""The roll-out that turns a policy into a solver. It alone holds the episodes."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from routebench.problems import Episode, Infeasible
from routebench.solvers.interface import Context, Solver, TooLate, as_json, grace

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

    @property
    def sees_future(self) -> bool:
        return (type(self).solve, type(self).solve_batch) != (Policy.solve, Policy.solve_batch)

    def begin(self, context: Context) -> Callable[[Any], Any]:
        """A function from state to decision, for one episode.

        Where the time limit is for each stage, the context's clock restarts with each.
        """
        raise NotImplementedError

    def solve(self, instance: Episode, context: Context) -> list[Any]:
        if instance.stage_name is None:
            decide = self.begin(context)
            return roll_out([instance], lambda states: [_plain(decide(states[0]))])[0]
        limit = context.time_limit and context.time_limit / instance.budgets
        stage = replace(context, time_limit=limit)
        decide = self.begin(stage)

        def timed(states: Sequence[Any]) -> list[Any]:
            stage.started = time.perf_counter()
            decision = decide(states[0])
            seconds = time.perf_counter() - stage.started
            stage.details["slowest_stage"] = max(seconds, stage.details.get("slowest_stage", 0))
            if limit and seconds > limit + grace(limit):
                raise TooLate(
                    f"the decision of {instance.stage_name} {states[0].number} took "
                    f"{seconds:.2f} s, and the limit is {limit:g} s"
                )
            return [_plain(decision)]

        return roll_out([instance], timed)[0]


def _plain(decision: Any) -> Any:
    """As the checker will get it: in lists and numbers of Python's own."""
    return msgspec.json.decode(as_json(decision))
