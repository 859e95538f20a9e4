"""Solvers by name."""

from routebench.errors import InputError, unknown_name, warn
from routebench.options import split_spec
from routebench.solvers import plugins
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
from routebench.solvers.dpdp.plus import DPDPPlus
from routebench.solvers.dpdp.solver import DPDP
from routebench.solvers.external import External
from routebench.solvers.interface import Solver
from routebench.solvers.policies import learned
from routebench.solvers.policies.dispatch import baselines as dispatch
from routebench.solvers.policies.dispatch.protocol import Protocol
from routebench.solvers.policies.hindsight import Hindsight
from routebench.solvers.policies.maintenance.rules import Threshold
from routebench.solvers.policies.reopt import Reopt

_BUILT_IN: tuple[type[Solver], ...] = (
    DPDP,
    DPDPPlus,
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
    dispatch.Greedy,
    dispatch.Lazy,
    dispatch.Random,
    dispatch.RollingHorizon,
    dispatch.MonteCarlo,
    Threshold,
    learned.Imitation,
    learned.DAgger,
    learned.PrimalDual,
    Hindsight,
    External,
    Protocol,
)
SOLVERS = {solver.name: solver for solver in _BUILT_IN}


def make_solver(spec: str) -> Solver:
    """Makes a solver from text such as `dpdp:beam=100000`."""
    name, options = split_spec(spec)
    if name.lower() in SOLVERS and (file := plugins.file_named(name.lower())):
        raise InputError(f"{name} is a built-in solver. Rename {file} and the solver in it.")
    known = SOLVERS if name.lower() in SOLVERS else all_solvers(until=name.lower())
    if name.lower() not in known:
        raise unknown_name("solver", name, known)
    return known[name.lower()].from_options(options)


def all_solvers(until: str | None = None) -> dict[str, type[Solver]]:
    """With the plug-ins, or as many as it takes to find one name. A broken one gives a warning."""
    found = dict(SOLVERS)
    for source in sorted(plugins.sources(), key=lambda source: source.likely_name != until):
        try:
            for solver in source.load():
                if found.setdefault(solver.name.lower(), solver) is not solver:
                    warn(f"{source.place}: the name {solver.name} is taken; choose another.")
        except InputError as error:
            if source.likely_name == until:
                raise
            warn(str(error))
        if until in found:
            break
    return found
