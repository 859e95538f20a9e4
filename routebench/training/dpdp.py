"""`routebench train dpdp`: label instances with HGS, fit the network, save the weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from routebench.datasets.generators import Split
from routebench.datasets.named_sets import TRAINING_SET_SIZE, NamedSet
from routebench.errors import InputError
from routebench.paths import require_new
from routebench.runner.messages import Settings
from routebench.runner.progress import say
from routebench.runner.records import digest_of
from routebench.runner.run import run_solvers
from routebench.solvers.classical.hgs import HGS
from routebench.solvers.dpdp.checkpoint import Architecture, Card
from routebench.solvers.dpdp.solver import DPDP
from routebench.solvers.weights_file import FORMAT_VERSION
from routebench.training.dpdp_fit import BATCH_SIZE, Example, Fitting
from routebench.training.fitting import save_weights, training_family, use_threads

# In a fraction of a second a small population gets much further than HGS's default one.
_LABELLER = HGS(population=6, generation=9)
_VALIDATION_INSTANCES = 100


@dataclass(frozen=True)
class Recipe:
    problem: str
    labels: int
    label_time: float  # CPU seconds an instance
    steps: int
    seed: int


def train_dpdp(
    recipe: Recipe, output: Path | None, results: Path, workers: int | None, command: str
) -> Path:
    """Returns the path of the weights. Labels and progress are kept under `results`."""
    named = _training_family(recipe)
    output = output or Path("weights") / f"dpdp-{named.family}{named.size}.safetensors"
    require_new(output)

    def label(split: Split, count: int) -> list[Example]:
        problem = named.with_split(split).load(0, count)
        settings = Settings(recipe.seed, recipe.label_time, threads=1)
        labelled = run_solvers(
            [_LABELLER], [problem], settings, results / "labels", command, workers, True
        )
        examples: list[Any] = [
            (case.instance, msgspec.json.decode(solve.solution))
            for case, solve in zip(problem.cases, labelled.solves, strict=True)
            if solve.status == "ok"
        ]
        if len(examples) < 0.9 * count:
            raise InputError(
                f"HGS labelled only {len(examples)} of {count} instances. Raise --label-time."
            )
        if len(examples) < count:
            say(f"{count - len(examples)} of {count} instances got no label and are left out.")
        return examples

    validation = label("validation", min(_VALIDATION_INSTANCES, recipe.labels))
    examples = label("train", recipe.labels)

    use_threads(workers)
    fitting = Fitting(examples, recipe.steps, recipe.seed)
    identity = digest_of([named.name, recipe, len(examples), Architecture(), DPDP.revision])
    fitting.run(results / "labels" / f"dpdp-{identity}.pt")

    loss = fitting.validation_loss(validation)
    provenance = {
        "instances": named.with_split("train").name,
        "labels": len(examples),
        "labeller": f"{_LABELLER.label} ({_LABELLER.backend()})",
        "label_seconds": recipe.label_time,
        "steps": recipe.steps,
        "batch_size": BATCH_SIZE,
        "seed": recipe.seed,
        "validation_loss": round(loss, 5),
        **fitting.provenance(),
    }
    card = Card(FORMAT_VERSION, "cvrp", fitting.network.architecture, provenance)
    save_weights(fitting.network, "dpdp", card, output)
    say(f"Validation loss {loss:.4f} on {len(validation)} instances.")
    return output


def _training_family(recipe: Recipe) -> NamedSet:
    named = training_family(recipe.problem)
    if not 1 <= recipe.labels <= TRAINING_SET_SIZE:
        raise InputError(f"--labels must be from 1 to {TRAINING_SET_SIZE:,}.")
    if recipe.steps < 1:
        raise InputError("--steps must be at least 1.")
    if reason := DPDP(beam=1).unsupported(named.with_split("train").load(0, 1).cases[0].instance):
        raise InputError(f"Cannot train dpdp on {named.name}: {reason}.")
    return named
