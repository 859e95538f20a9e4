"""`routebench train dpdp`: label instances with a solver, fit the network, calibrate its heat."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import torch

from routebench.datasets.generators import Split
from routebench.datasets.named_sets import TRAINING_SET_SIZE, NamedSet
from routebench.errors import InputError
from routebench.paths import require_new
from routebench.runner.messages import Settings
from routebench.runner.progress import say
from routebench.runner.records import digest_of
from routebench.runner.run import Execution, run_solvers
from routebench.solvers import Solver, make_solver
from routebench.solvers.dpdp.checkpoint import Architecture, Card, read_card
from routebench.solvers.dpdp.guided import FEWEST_NODES
from routebench.solvers.dpdp.network import HeatmapNetwork, load_network
from routebench.solvers.dpdp.solver import DPDP
from routebench.solvers.weights_file import FORMAT_VERSION, file_digest, short_digest
from routebench.training.dpdp_calibration import Calibrating
from routebench.training.dpdp_fit import Example, Fitting
from routebench.training.fitting import Fit, save_weights, training_family, use_threads

_ARCHITECTURES = {
    "cvrp": Architecture(),
    "tsp": Architecture(layers=8, degree=11),
    "tsptw": Architecture(layers=8, edge_width=24, degree=29),
}
_LABELLERS = {
    "cvrp": "dpdp-plus:beam=1000,iterations=60000",
    "tsp": "dpdp-plus:heat=distance,beam=1,iterations=6000",
    "tsptw": "dpdp:heat=distance,beam=5000",
}
_VALIDATION_INSTANCES = 100
_CONTINUED_RATE = 0.5  # of the learning rate, for weights that are trained already
_STEPS_A_CALIBRATION_STEP = 4


@dataclass(frozen=True)
class Recipe:
    problems: list[str]  # each has an equal share of the labels and steps, and may be repeated
    labels: int
    label_time: float | None  # seconds an instance, and for larger ones for each 100 nodes
    steps: int
    seed: int
    labeller: str | None = None
    start: Path | None = None
    calibration_steps: int | None = None


def train_dpdp(
    recipe: Recipe, output: Path | None, results: Path, workers: int | None, command: str
) -> Path:
    """Returns the path of the weights. Labels and progress are kept under `results`."""
    families = list(map(training_family, recipe.problems))
    first, kind = families[0], _validated_kind(recipe, families)
    output = output or Path("weights") / f"dpdp-{first.family}{first.size}.safetensors"
    require_new(output)
    torch.manual_seed(recipe.seed)
    network = (
        load_network(recipe.start) if recipe.start else HeatmapNetwork(kind, _ARCHITECTURES[kind])
    )
    provenance: dict[str, Any] = {
        "instances": " ".join(named.with_split("train").name for named in families),
        "steps": recipe.steps,
        "seed": recipe.seed,
    }
    if recipe.start:
        digest = short_digest(file_digest(recipe.start))
        provenance["start"] = {"weights": digest, **read_card(recipe.start).provenance}
    folder = results / "labels"

    def run(fit: Fit) -> dict[str, Any]:
        use_threads(workers)
        identity = digest_of([provenance, network.architecture, DPDP.revision])
        fit.run(folder / f"dpdp-{identity}.pt")
        return fit.provenance()

    measured = {}  # kept apart, as a resumed training has other times
    if recipe.steps:
        labeller = make_solver(recipe.labeller or _LABELLERS[kind])
        execution = Execution(folder, command, workers, retry_failed=True)
        validation, shares = _labelled(recipe, families, labeller, execution)
        provenance |= {
            "labels": sum(map(len, shares)),
            "labeller": f"{labeller.label} ({labeller.backend()})",
            "labeller_weights": labeller.weights_for(validation[0][0], labeller.weights()),
            "label_seconds": recipe.label_time,
        }
        rate = _CONTINUED_RATE if recipe.start else 1
        fitting = Fitting(network, shares, recipe.steps, recipe.seed, rate)
        measured = run(fitting)
        measured["validation_loss"] = loss = round(fitting.validation_loss(validation), 5)
        say(f"Validation loss {loss:.4f} on {len(validation)} instances.")
    if steps := _calibration_steps(recipe):
        provenance["calibration_steps"] = steps
        measured["calibration"] = run(Calibrating(network, families, steps, recipe.seed))

    calibration = network.calibration.ravel().tolist()
    card = Card(FORMAT_VERSION, kind, network.architecture, provenance | measured, calibration)
    save_weights(network.state_dict(), "dpdp", card, output)
    return output


def _labelled(
    recipe: Recipe,
    families: list[NamedSet],
    labeller: Solver,
    execution: Execution,
) -> tuple[list[Example], list[list[Example]]]:
    """The examples for validation, and those of each share of the training."""

    def label(named: NamedSet, split: Split, count: int) -> list[Example]:
        problem = named.with_split(split).load(0, count)
        seconds = recipe.label_time and recipe.label_time * max(1, named.size / 100)
        settings = Settings(recipe.seed, seconds, threads=1)
        labelled = run_solvers([labeller], [problem], [settings], execution)
        examples: list[Any] = [
            (case.instance, msgspec.json.decode(solve.solution))
            for case, solve in zip(problem.cases, labelled.solves, strict=True)
            if solve.status == "ok"
        ]
        if len(examples) < 0.9 * count:
            raise InputError(
                f"{labeller.name} labelled only {len(examples)} of {count} instances. "
                "Raise --label-time, or choose another --labeller."
            )
        if len(examples) < count:
            say(f"{count - len(examples)} of {count} instances got no label and are left out.")
        return examples

    validation = label(families[0], "validation", min(_VALIDATION_INSTANCES, recipe.labels))
    shares = []
    for named, times in Counter(families).items():
        examples = label(named, "train", recipe.labels * times // len(recipe.problems))
        shares += [examples[part::times] or examples for part in range(times)]
    return validation, shares


def _calibration_steps(recipe: Recipe) -> int:
    given = recipe.calibration_steps
    return recipe.steps // _STEPS_A_CALIBRATION_STEP if given is None else given


def _validated_kind(recipe: Recipe, families: list[NamedSet]) -> Any:
    if not len(recipe.problems) <= recipe.labels <= TRAINING_SET_SIZE:
        raise InputError(f"--labels must be from {len(recipe.problems)} to {TRAINING_SET_SIZE:,}.")
    if _calibration_steps(recipe) < 0 <= recipe.steps:
        raise InputError("--calibration-steps must be at least 0.")
    if recipe.steps < (0 if recipe.start and recipe.calibration_steps else 1):
        raise InputError("--steps must be at least 1, or 0 with --start and --calibration-steps.")
    kinds: set[str] = {read_card(recipe.start).problem} if recipe.start else set()
    for named in dict.fromkeys(families):
        (instance,) = named.fresh(1)
        reason = DPDP().unsupported(instance)
        if instance.kind not in _ARCHITECTURES or instance.nodes < FEWEST_NODES:
            reason = f"its networks are for CVRP, TSP and TSPTW of {FEWEST_NODES} nodes or more"
        if reason:
            raise InputError(f"Cannot train dpdp on {named.name}: {reason}.")
        kinds.add(instance.kind)
    if len(kinds) > 1:
        raise InputError(f"One network cannot learn {' and '.join(sorted(map(str.upper, kinds)))}.")
    return kinds.pop()
