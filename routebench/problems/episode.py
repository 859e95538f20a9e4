"""Multistage problems, where decisions are made before all is known."""

from abc import abstractmethod
from typing import Any, ClassVar, Generic, TypeVar

from routebench.problems.instance import BaseInstance, Infeasible

State = TypeVar("State")


class Episode(BaseInstance, Generic[State]):
    """An instance with a scenario drawn in advance. Its solution is the list of decisions.

    A state is immutable and holds what is known at that stage, and nothing that leads back to the
    episode: it is all that a policy is given.
    """

    # Where the time limit is for each stage, what one is called. Its states have a `number`.
    stage_name: ClassVar[str | None] = None

    @abstractmethod
    def start(self) -> State: ...

    @abstractmethod
    def step(self, state: State, decision: Any) -> State | None:
        """The next state, or None at the end. Raises `Infeasible` for a forbidden decision."""

    def replay(self, decisions: Any) -> list[State]:
        """The state of each decision. Raises `Infeasible` unless they lead exactly to the end."""
        if not isinstance(decisions, list):
            raise Infeasible(f"the solution is not a list of decisions: {decisions!r:.60}")
        states: list[State] = []
        state: State | None = self.start()
        for decision in decisions:
            if state is None:
                raise Infeasible("there are decisions after the end of the episode")
            states.append(state)
            state = self.step(state, decision)
        if state is not None:
            raise Infeasible("the decisions stop before the end of the episode")
        return states
