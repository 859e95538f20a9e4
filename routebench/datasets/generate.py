"""Writes a set to files."""

from pathlib import Path

from routebench.datasets.files.npz import write_npz
from routebench.datasets.files.writer import SUFFIXES, write_tsplib
from routebench.datasets.problem_set import ProblemSet
from routebench.errors import InputError
from routebench.paths import file_name, require_new
from routebench.problems import Instance


def write_set(problem: ProblemSet, output: Path, as_npz: bool) -> None:
    """`output` becomes one npz file, or a folder with a TSPLIB or VRPLIB file an instance."""
    if not isinstance(problem.cases[0].instance, Instance):
        raise InputError(
            f"The episodes of {problem.name} have no file format; its name gives them."
        )
    require_new(output)
    if as_npz:
        write_npz(output, [case.instance for case in problem.cases])
        return
    output.mkdir(exist_ok=True)
    for case in problem.cases:
        write_tsplib(output / (file_name(case.name) + SUFFIXES[case.instance.kind]), case.instance)
