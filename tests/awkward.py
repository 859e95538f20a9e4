"""The optima of the awkward instances."""

from functools import cache

from brute_force import best_prize_cost

from routebench.datasets.awkward import PRIZE_KINDS, awkward_instances
from routebench.solvers import Context
from routebench.solvers.classical.enumeration import enumerate_optimum


def optimum(instance):
    """For SPCTSP it is that in hindsight, and for SDVRP there is none."""
    if instance.kind in PRIZE_KINDS:
        return best_prize_cost(instance.hindsight if instance.kind == "spctsp" else instance)
    return (
        None if instance.kind == "sdvrp" else instance.cost(enumerate_optimum(instance, Context()))
    )


@cache
def cases(kind):
    return {name: (one, optimum(one)) for name, one in awkward_instances(kind).items()}
