"""Multistage problems, where decisions are made before all is known."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from routebench.problems.instance import Infeasible

State = TypeVar("State")


class Episode(ABC, Generic[State]):
    """An instance with a scenario drawn in advance. Its solution is the list of decisions.

    A state is immutable and holds what is known at that stage, and nothing that leads back to the
    episode: it is all that a policy is given.
    """

    @abstractmethod
    def start(self) -> State: ...

    @abstractmethod
    def step(self, state: State, decision: Any) -> State | None:
        """The next state, or None at the end. Raises `Infeasible` for a forbidden decision."""

    def replay(self, decisions: Iterable[Any]) -> None:
        """Raises `Infeasible` unless the decisions lead exactly to the end."""
        state: State | None = self.start()
        for decision in decisions:
            if state is None:
                raise Infeasible("there are decisions after the end of the episode")
            state = self.step(state, decision)
        if state is not None:
            raise Infeasible("the decisions stop before the end of the episode")
