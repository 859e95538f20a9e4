"""`routebench train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from routebench import defaults
from routebench.cli.common import ResultsFolder, Workers, resumable, typed_command
from routebench.training.am_recipe import BaselineName, Device, Model, Precision, Recipe, Schedule

app = typer.Typer(no_args_is_help=True, help="Train a learned solver and save its weights.")

Problem = Annotated[str, typer.Option(metavar="NAME", help="A family and size: vrp100.")]
Output = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="[default: weights/<solver>-<problem>.safetensors]"),
]


@app.command()
def dpdp(
    problem: Problem,
    labels: Annotated[int, typer.Option(metavar="N", help="Instances to label.")] = 12_000,
    label_time: Annotated[
        float, typer.Option(metavar="SECONDS", help="HGS's CPU time for each label.")
    ] = 0.15,
    steps: Annotated[int, typer.Option(metavar="N", help="Steps of 8 instances.")] = 16_000,
    seed: Annotated[
        int, typer.Option(metavar="N", help="For the labels and the network.")
    ] = defaults.SEED,
    output: Output = None,
    workers: Workers = None,
    results: ResultsFolder = defaults.RESULTS,
) -> None:
    """Train DPDP's heatmap network on solutions by HGS.

    After an interruption the same command resumes. The defaults are those of the shipped weights.
    """
    with resumable():
        from routebench.training.dpdp import Recipe, train_dpdp

        recipe = Recipe(problem, labels, label_time, steps, seed)
        path = train_dpdp(recipe, output, results, workers, typed_command())
    _show_use("dpdp", path, problem)


@app.command()
def am(
    problem: Problem,
    model: Annotated[Model, typer.Option(help="pointer is for TSP only.")] = Recipe.model,
    baseline: Annotated[BaselineName, typer.Option(help="shared is POMO's.")] = Recipe.baseline,
    steps: Annotated[int, typer.Option(metavar="N", help="Gradient steps.")] = Recipe.steps,
    batch_size: Annotated[
        int, typer.Option(metavar="N", help="Fresh instances a step.")
    ] = Recipe.batch_size,
    rollouts: Annotated[
        int, typer.Option(metavar="N", help="Of each instance, with the shared baseline.")
    ] = Recipe.rollouts,
    epoch_steps: Annotated[
        int, typer.Option(metavar="N", help="Steps between validations and baseline tests.")
    ] = Recipe.epoch_steps,
    learning_rate: Annotated[
        float, typer.Option(metavar="RATE", help="Adam's, at its highest.")
    ] = Recipe.learning_rate,
    schedule: Annotated[
        Schedule, typer.Option(help="decay falls to zero over the last 70% of the steps.")
    ] = Recipe.schedule,
    precision: Annotated[
        Precision, typer.Option(help="auto is bfloat16 where the processor has it.")
    ] = Recipe.precision,
    device: Annotated[Device, typer.Option(help="Where to train.")] = Recipe.device,
    seed: Annotated[
        int, typer.Option(metavar="N", help="For the instances and the network.")
    ] = Recipe.seed,
    output: Output = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Threads.  [default: all cores, up to 8]")
    ] = None,
    results: ResultsFolder = defaults.RESULTS,
) -> None:
    """Train the attention model, or a pointer network, with REINFORCE.

    After an interruption the same command resumes. A learning curve is saved beside the weights.
    """
    with resumable():
        from routebench.training.am import train_am

        recipe = Recipe(
            problem,
            model,
            baseline,
            steps,
            batch_size,
            rollouts,
            epoch_steps,
            learning_rate,
            schedule,
            precision,
            device,
            seed,
        )
        path = train_am(recipe, output, results, workers)
    _show_use("am", path, problem)


def _show_use(solver: str, path: Path, problem: str) -> None:
    use = ["routebench", "run", "--solver", f"{solver}:checkpoint={path}", "--problem", problem]
    print(f"Saved {path}. Use it with:\n  {shlex.join(use)}")
