"""`routebench train imitation|dagger|primal-dual`: check the recipe, learn, save the weights."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import torch

from routebench.datasets.episodes import (
    EPISODE_SETS,
    DispatchSet,
    MaintenanceSet,
    parse_episode_set,
)
from routebench.errors import InputError, unknown_name
from routebench.paths import require_new
from routebench.runner import machine
from routebench.runner.progress import say
from routebench.runner.records import digest_of
from routebench.runner.run import MAX_SEED, MAX_WORKERS
from routebench.runner.store import workspace_of
from routebench.solvers.policies.learned import TRAINING_REVISION
from routebench.solvers.policies.scoring import CARD_KEY, Card
from routebench.solvers.weights_file import FORMAT_VERSION
from routebench.training.fitting import require_memory, require_own_draw, save_weights
from routebench.training.policies.loop import Learning
from routebench.training.policies.maintenance import MaintenanceTask
from routebench.training.policies.recipe import Recipe
from routebench.training.policies.task import Task, Tuning

_MOST = 100_000  # rounds, episodes or steps


def train_policy(recipe: Recipe, output: Path | None, results: Path, workers: int | None) -> Path:
    """Returns the path of the weights. The learning curve lies beside them, as CSV."""
    problem = parse_episode_set(recipe.problem, workspace_of(results))
    if not isinstance(problem, DispatchSet | MaintenanceSet):
        raise unknown_name("multistage problem", recipe.problem, EPISODE_SETS)
    require_own_draw(problem)
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers must be from 1 to {MAX_WORKERS}.")
    output = output or Path("weights") / f"{recipe.learner}-{problem.family}.safetensors"
    require_new(output)
    torch.set_num_threads(1)
    with ThreadPoolExecutor(workers or machine.usable_cores()) as pool:
        task = _task(problem, pool)
        tuning = _tuning(recipe, task.defaults)
        sample = problem.fresh(0)
        a_state = 8 * tuning.widths[0] * sample.nodes  # bytes, as kept and as joined
        require_memory(tuning.rounds * tuning.episodes * sample.budgets * a_state, "--episodes")
        provenance = {"problem": problem.name, "seed": recipe.seed, **asdict(tuning)}
        identity = digest_of([recipe.learner, provenance, sample.digest, TRAINING_REVISION])
        fit = Learning(recipe.learner, problem, task, tuning, recipe.seed)
        curve_file = output.with_suffix(".curve.csv")
        fit.run(results / "training" / f"{recipe.learner}-{identity}.pt", curve_file)

    best = min(fit.curve, key=lambda point: point.validation_cost)
    provenance |= {"best_round": best.step, "validation_cost": best.validation_cost}
    provenance |= fit.provenance()
    tensors = {
        f"{k}.{name}": torch.from_numpy(values)
        for k, layer in enumerate(fit.best_layers)
        for name, values in zip(("weight", "bias"), layer, strict=True)
    }
    card = Card(FORMAT_VERSION, sample.kind, recipe.learner, provenance)  # type: ignore[arg-type]
    save_weights(tensors, CARD_KEY, card, output)
    say(
        f"Kept round {best.step} of {tuning.rounds}, with a validation cost of "
        f"{best.validation_cost:.6g}. The learning curve is {curve_file}."
    )
    return output


def _task(problem: DispatchSet | MaintenanceSet, pool: ThreadPoolExecutor) -> Task:
    if isinstance(problem, MaintenanceSet):
        return MaintenanceTask(problem, pool)
    from routebench.training.policies.dispatch import DispatchTask  # which imports numba

    return DispatchTask(problem, pool)


def _tuning(recipe: Recipe, defaults: Tuning) -> Tuning:
    if not 0 <= recipe.seed <= MAX_SEED:
        raise InputError(f"--seed must be from 0 to {MAX_SEED:,}.")
    given = {k: v for k, v in asdict(recipe).items() if v is not None and hasattr(defaults, k)}
    for name, value in given.items():
        if isinstance(value, int) and not 1 <= value <= _MOST:
            raise InputError(f"--{name} must be from 1 to {_MOST:,}.")
        if isinstance(value, float) and not 0 < value < math.inf:
            raise InputError(f"--{name.replace('_', '-')} must be a number above 0.")
    return replace(defaults, **given)
