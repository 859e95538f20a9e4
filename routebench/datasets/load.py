"""From what a user passes as `--problem` to instances."""

from routebench.datasets.named_sets import parse_named_set
from routebench.datasets.problem_set import ProblemSet


def load_problem(spec: str, offset: int = 0, limit: int | None = None) -> ProblemSet:
    """Loads `limit` instances from position `offset`; all that are left if `limit` is None."""
    return parse_named_set(spec).load(offset, limit)


def problem_name(spec: str) -> str:
    """The name under which results for `spec` are stored."""
    return parse_named_set(spec).name
