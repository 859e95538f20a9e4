"""`routebench train am`: check the recipe, run REINFORCE, save the weights."""

from dataclasses import asdict, replace
from pathlib import Path

from routebench.datasets.named_sets import NamedSet
from routebench.errors import InputError
from routebench.paths import require_new
from routebench.runner.progress import say
from routebench.runner.records import digest_of
from routebench.runner.run import MAX_SEED
from routebench.solvers.attention.checkpoints import Card
from routebench.solvers.attention.solver import AM
from routebench.solvers.devices import device_note
from routebench.solvers.weights_file import FORMAT_VERSION
from routebench.training.am_fit import Reinforce
from routebench.training.am_recipe import BaselineName, Device, Model, Recipe
from routebench.training.fitting import require_memory, save_weights, training_family, use_threads

_MAX_SIZE = 1000


def train_am(recipe: Recipe, output: Path | None, results: Path, workers: int | None) -> Path:
    """Returns the path of the weights. The learning curve lies beside them, as CSV."""
    named = training_family(recipe.problem)
    _validate(recipe, named)
    recipe = replace(recipe, problem=named.name)
    output = output or Path("weights") / f"am-{named.family}{named.size}.safetensors"
    require_new(output)
    state_file = results / "training" / f"am-{digest_of([recipe, AM.revision])}.pt"
    curve_file = output.with_suffix(".curve.csv")
    use_threads(workers)
    fit = Reinforce(recipe, named)
    fit.run(state_file, curve_file)

    validation = fit.curve[-1].validation_cost
    provenance = {**asdict(recipe), "validation_cost": validation, **fit.provenance()}
    provenance["hardware"] += device_note(recipe.device)
    card = Card(FORMAT_VERSION, fit.kind, recipe.model.value, provenance)
    save_weights(fit.network.state_dict(), "am", card, output)
    say(f"Greedy on the validation set: {validation:.4f}. The learning curve is {curve_file}.")
    return output


def _validate(recipe: Recipe, named: NamedSet) -> None:
    if not 2 <= named.size <= _MAX_SIZE:
        raise InputError(f"Training takes sizes from 2 to {_MAX_SIZE:,}, not {named.size:,}.")
    (instance,) = named.fresh(1)
    if reason := AM().unsupported(instance):
        raise InputError(f"Cannot train am on {named.name}: {reason}.")
    if recipe.model is Model.pointer and instance.kind != "tsp":
        raise InputError(f"The pointer network is for TSP, not {instance.kind.upper()}.")
    least = {"steps": 1, "batch_size": 1, "epoch_steps": 1, "rollouts": 2, "seed": 0}
    for name, lowest in least.items():
        if not lowest <= getattr(recipe, name) <= MAX_SEED:
            raise InputError(f"--{name.replace('_', '-')} must be from {lowest} to {MAX_SEED:,}.")
    if not 0 < recipe.learning_rate <= 1:
        raise InputError("--learning-rate must be above 0 and at most 1.")
    shared = recipe.baseline is BaselineName.shared
    if not shared and recipe.rollouts != Recipe.rollouts:
        raise InputError("--rollouts needs --baseline shared.")
    if recipe.device is Device.cuda:
        device_note(recipe.device)
        return
    # Kept for the gradient: each node's activations, and each step's scores for each node.
    a_score = 1600 if recipe.model is Model.pointer else 150
    scores = (recipe.rollouts if shared else 1) * instance.nodes * a_score
    require_memory(recipe.batch_size * instance.nodes * (30_000 + scores), "--batch-size")
