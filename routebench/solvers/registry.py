"""The built-in solvers by name."""

from routebench.errors import unknown_name
from routebench.options import split_spec
from routebench.solvers.attention.solver import AM
from routebench.solvers.classical import constructions
from routebench.solvers.classical.concorde import Concorde
from routebench.solvers.classical.exact.gurobi import Gurobi
from routebench.solvers.classical.exact.solver import Exact
from routebench.solvers.classical.hgs import HGS
from routebench.solvers.classical.ils import ILS
from routebench.solvers.classical.lkh import LKH
from routebench.solvers.classical.ortools_routing import ORTools
from routebench.solvers.classical.pyvrp_search import PyVRP
from routebench.solvers.classical.tsiligirides import Tsiligirides
from routebench.solvers.dpdp.solver import DPDP
from routebench.solvers.interface import Solver
from routebench.solvers.policies.hindsight import Hindsight
from routebench.solvers.policies.reopt import Reopt

_BUILT_IN: tuple[type[Solver], ...] = (
    DPDP,
    AM,
    HGS,
    Concorde,
    LKH,
    ORTools,
    PyVRP,
    Gurobi,
    Exact,
    ILS,
    constructions.NearestNeighbor,
    constructions.NearestInsertion,
    constructions.RandomInsertion,
    constructions.FarthestInsertion,
    constructions.Savings,
    constructions.Sweep,
    Tsiligirides,
    Reopt,
    Hindsight,
)
SOLVERS = {solver.name: solver for solver in _BUILT_IN}


def make_solver(spec: str) -> Solver:
    """Makes a solver from text such as `dpdp:beam=100000`."""
    name, options = split_spec(spec)
    if name.lower() not in SOLVERS:
        raise unknown_name("solver", name, SOLVERS)
    return SOLVERS[name.lower()].from_options(options)
