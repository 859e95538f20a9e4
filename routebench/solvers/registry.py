"""The built-in solvers by name."""

from routebench.errors import unknown_name
from routebench.options import build_options, split_spec
from routebench.solvers.classical.hgs import HGS
from routebench.solvers.dpdp.solver import DPDP
from routebench.solvers.interface import Solver

SOLVERS: dict[str, type[Solver]] = {solver.name: solver for solver in (DPDP, HGS)}


def make_solver(spec: str) -> Solver:
    """Makes a solver from text such as `dpdp:beam=100000`."""
    typed_name, options = split_spec(spec)
    name = typed_name.lower()
    if name not in SOLVERS:
        raise unknown_name("solver", typed_name, SOLVERS)
    return build_options(SOLVERS[name], name, options)
