"""`routebench train`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from routebench import defaults
from routebench.cli.common import ResultsFolder, Workers, resumable, typed_command
from routebench.errors import InputError
from routebench.training.am_recipe import BaselineName, Device, Model, Precision, Recipe, Schedule
from routebench.training.policies import recipe as policies

app = typer.Typer(no_args_is_help=True, help="Train a learned solver and save its weights.")

Output = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="[default: weights/<solver>-<problem>.safetensors]"),
]


@app.command()
def dpdp(
    problem: Annotated[
        list[str],
        typer.Option(metavar="NAME", help="A family and size: vrp100. Repeat it to mix several."),
    ],
    labels: Annotated[int, typer.Option(metavar="N", help="Instances to label, in all.")] = 12_000,
    labeller: Annotated[
        str | None, typer.Option(metavar="SOLVER", help="[default: follows the problem]")
    ] = None,
    label_time: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="A time limit for each label, and 100 nodes."),
    ] = None,
    steps: Annotated[int, typer.Option(metavar="N", help="Steps of about 800 nodes.")] = 16_000,
    calibration_steps: Annotated[
        int | None,
        typer.Option(metavar="N", help="Steps that then tune the heat.  [default: --steps / 4]"),
    ] = None,
    start: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Weights to go on from.")
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="For the labels and the network.")
    ] = defaults.SEED,
    output: Output = None,
    workers: Workers = None,
    results: ResultsFolder = defaults.RESULTS,
) -> None:
    """Train DPDP's heatmap network on another solver's solutions.

    After an interruption the same command resumes.
    """
    with resumable():
        from routebench.training.dpdp import Recipe, train_dpdp

        recipe = Recipe(
            problem, labels, label_time, steps, seed, labeller, start, calibration_steps
        )
        path = train_dpdp(recipe, output, results, workers, typed_command())
    _show_use("dpdp", path, problem[0])


@app.command()
def am(
    problem: Annotated[str, typer.Option(metavar="NAME", help="A family and size: tsp20.")],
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


def _policy_command(learner: policies.Learner, summary: str) -> None:
    is_own = learner is policies.Learner.primal_dual

    @app.command(learner, help=f"{summary}\n\nAfter an interruption the same command resumes.")
    def train(
        problem: Annotated[
            str, typer.Option(metavar="NAME", help="maintenance or dvrptw, with any options.")
        ],
        rounds: Annotated[int | None, _tuned("N", "Of labelling and fitting.")] = None,
        episodes: Annotated[int | None, _tuned("N", "Labelled in each round.")] = None,
        steps: Annotated[int | None, _tuned("N", "Gradient steps in each round.")] = None,
        learning_rate: Annotated[float | None, _tuned("RATE", "Adam's, at its highest.")] = None,
        epsilon: Annotated[float | None, _tuned("X", "The size of the perturbations.")] = None,
        kappa: Annotated[
            float | None, _tuned("X", "The pull of the network on the labels.", is_own)
        ] = None,
        update: Annotated[
            policies.Update | None, _tuned(None, "Which episodes a round labels.", is_own)
        ] = None,
        seed: Annotated[
            int, typer.Option(metavar="N", help="For the episodes and the network.")
        ] = defaults.SEED,
        output: Output = None,
        workers: Workers = None,
        results: ResultsFolder = defaults.RESULTS,
    ) -> None:
        if not is_own and (kappa is not None or update):
            raise InputError("--kappa and --update are for primal-dual.")
        with resumable():
            from routebench.training.policies.train import train_policy

            recipe = policies.Recipe(
                learner,
                problem,
                seed,
                rounds,
                episodes,
                steps,
                learning_rate,
                epsilon,
                kappa,
                update,
            )
            path = train_policy(recipe, output, results, workers)
        _show_use(learner, path, problem)


def _tuned(metavar: str | None, text: str, shown: bool = True) -> Any:
    return typer.Option(metavar=metavar, help=f"{text}  [default: by problem]", hidden=not shown)


_policy_command(policies.Learner.imitation, "Train a policy on hindsight's decisions.")
_policy_command(policies.Learner.dagger, "Train a policy on the states that it reaches itself.")
_policy_command(policies.Learner.primal_dual, "Train a policy on coordinated decisions.")


def _show_use(solver: str, path: Path, problem: str) -> None:
    use = ["routebench", "run", "--solver", f"{solver}:checkpoint={path}", "--problem", problem]
    print(f"Saved {path}. Use it with:\n  {shlex.join(use)}")
