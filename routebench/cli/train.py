"""`routebench train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from routebench import defaults
from routebench.cli.common import ResultsFolder, Workers, resumable, typed_command
from routebench.errors import unknown_name


def train(
    solver: Annotated[str, typer.Argument(help="The solver to train: dpdp.")],
    problem: Annotated[str, typer.Option(metavar="NAME", help="A family and size: vrp100.")],
    labels: Annotated[int, typer.Option(metavar="N", help="Instances to label.")] = 12_000,
    label_time: Annotated[
        float, typer.Option(metavar="SECONDS", help="HGS's CPU time for each label.")
    ] = 0.15,
    steps: Annotated[int, typer.Option(metavar="N", help="Steps of 8 instances.")] = 16_000,
    seed: Annotated[
        int, typer.Option(metavar="N", help="For the labels and the network.")
    ] = defaults.SEED,
    output: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="[default: weights/dpdp-<problem>.safetensors]"),
    ] = None,
    workers: Workers = None,
    results: ResultsFolder = defaults.RESULTS,
) -> None:
    """Train a learned solver and save its weights.

    After an interruption the same command resumes. The defaults are those of the shipped weights.
    """
    if solver != "dpdp":
        raise unknown_name("solver to train", solver, ["dpdp"])
    with resumable():
        from routebench.training.dpdp import Recipe, train_dpdp

        recipe = Recipe(problem, labels, label_time, steps, seed)
        path = train_dpdp(recipe, output, results, workers, typed_command())
    use = ["routebench", "run", "--solver", f"dpdp:checkpoint={path}", "--problem", problem]
    print(f"Saved {path}. Use it with:\n  {shlex.join(use)}")
