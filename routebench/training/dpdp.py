"""`routebench train dpdp`: label instances with HGS, fit the network, save the weights."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import safetensors.torch
import torch

from routebench.datasets.generators import Split
from routebench.datasets.named_sets import TRAINING_SET_SIZE, NamedSet, parse_named_set
from routebench.errors import InputError
from routebench.paths import require_new
from routebench.runner import machine
from routebench.runner.messages import Settings
from routebench.runner.progress import say
from routebench.runner.records import digest_of
from routebench.runner.run import run_solvers
from routebench.solvers.classical.hgs import HGS
from routebench.solvers.dpdp.checkpoint import FORMAT_VERSION, METADATA_KEY, Architecture, Card
from routebench.solvers.dpdp.solver import DPDP
from routebench.training.dpdp_fit import BATCH_SIZE, Example, Fitting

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

    threads = workers or min(machine.usable_cores(), 8)  # more do not help so small a batch
    torch.set_num_threads(threads)
    fitting = Fitting(examples, recipe.steps, recipe.seed)
    identity = digest_of([named.name, recipe, len(examples), Architecture(), DPDP.revision])
    fitting.run(results / "labels" / f"dpdp-{identity}.pt", progress=True)

    loss = fitting.validation_loss(validation)
    provenance = {
        "instances": named.with_split("train").name,
        "labels": len(examples),
        "labeller": f"{_LABELLER.label} ({_LABELLER.backend()})",
        "label_seconds": recipe.label_time,
        "steps": recipe.steps,
        "batch_size": BATCH_SIZE,
        "seed": recipe.seed,
        "precision": "bfloat16" if fitting.bfloat16 else "float32",
        "validation_loss": round(loss, 5),
        "training_seconds": round(fitting.seconds),
        "threads": threads,
        "hardware": machine.hardware(),
        "routebench": machine.versions()["routebench"],
        "torch": str(torch.__version__),
        "date": time.strftime("%Y-%m-%d"),
    }
    card = Card(FORMAT_VERSION, "cvrp", fitting.network.architecture, provenance)
    metadata = {METADATA_KEY: msgspec.json.encode(card).decode()}
    unfinished = output.with_name(f"{output.name}.part")
    unfinished.write_bytes(safetensors.torch.save(fitting.network.state_dict(), metadata))
    unfinished.replace(output)
    say(f"Validation loss {loss:.4f} on {len(validation)} instances.")
    return output


def _training_family(recipe: Recipe) -> NamedSet:
    named = parse_named_set(recipe.problem)
    if named.options.split == "validation" or named.options.seed is not None:
        raise InputError("Training draws instances of its own; give the problem no split or seed.")
    if not 1 <= recipe.labels <= TRAINING_SET_SIZE:
        raise InputError(f"--labels must be from 1 to {TRAINING_SET_SIZE:,}.")
    if recipe.steps < 1:
        raise InputError("--steps must be at least 1.")
    if reason := DPDP(beam=1).unsupported(named.with_split("train").load(0, 1).cases[0].instance):
        raise InputError(f"Cannot train dpdp on {named.name}: {reason}.")
    return named
