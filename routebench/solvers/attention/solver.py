"""The `am` solver: its options, its weights and how much it takes on at once."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from msgspec import Meta

from routebench.errors import InputError
from routebench.problems import Instance, Solution
from routebench.solvers.attention import checkpoints
from routebench.solvers.attention.checkpoints import BUNDLED, Checkpoint
from routebench.solvers.devices import device_note
from routebench.solvers.interface import Context, Need, Solver
from routebench.solvers.weights_file import file_digest, short_digest

if TYPE_CHECKING:
    from routebench.solvers.attention.network import Network

_SAMPLES = 1280
_SYMMETRIES = 8
_ROUND = 1 << 17  # rollouts times nodes of one instance that are decoded together
_CPU_BATCH = 8192  # rollouts times nodes of a batch; a larger one outgrows the cache


@dataclass(frozen=True)
class AM(Solver):
    decode: Annotated[
        Literal["greedy", "sample", "beam"], Meta(description="greedy, sample or beam")
    ] = "greedy"
    samples: Annotated[
        int, Meta(ge=1, le=10**9, description="how many samples, or how wide a beam")
    ] = _SAMPLES
    temperature: Annotated[float, Meta(ge=1e-3, le=1e3, description="of sampling")] = 1.0
    multistart: Annotated[bool, Meta(description="go to each node first, in turn")] = False
    symmetry: Annotated[bool, Meta(description="best of the 8 turns and mirrors")] = False
    checkpoint: Annotated[
        str, Meta(description="published (the authors'), bundled (ours) or a file of either")
    ] = "published"
    device: Annotated[Literal["cpu", "cuda"], Meta(description="cpu or cuda")] = "cpu"
    precision: Annotated[
        Literal["float32", "bfloat16"], Meta(description="of the encoder: float32 or bfloat16")
    ] = "float32"
    memory: Annotated[int, Meta(ge=1, le=10**7, description="MB that a batch may take")] = 700
    # From `prepared`: the checkpoints by `_choice`, and an instance of each to warm up on.
    chosen: dict[str, tuple[Checkpoint, Instance]] = field(
        default_factory=dict, compare=False, repr=False, metadata={"option": False}
    )

    name = "am"
    sees_future = False  # on SPCTSP it decides inside `roll_out`
    summary = "The attention model: greedy, sampled or with a beam"
    problems = ("tsp", "cvrp", "sdvrp", "op", "pctsp", "spctsp")
    packages = ("torch",)
    licence = "MIT, as are the authors' checkpoints"
    max_nodes = 5001
    needs = (Need.POINTS, Need.UNLIMITED_FLEET)

    def __post_init__(self) -> None:
        if self.decode == "greedy" and self.samples != _SAMPLES:
            raise InputError("The am option samples needs decode=sample or decode=beam.")
        if self.decode != "sample" and self.temperature != 1:
            raise InputError("The am option temperature needs decode=sample.")
        if self.decode == "beam" and self.multistart:
            raise InputError("A beam tries every start already; leave out multistart.")
        if self.checkpoint not in ("published", "bundled"):  # workers run in another folder
            path = Path(self.checkpoint).expanduser().absolute()
            object.__setattr__(self, "checkpoint", str(path))

    def offline(self) -> Self:
        return replace(self, checkpoint="bundled") if self.checkpoint == "published" else self

    def identifying_options(self) -> dict[str, Any]:
        options = super().identifying_options()
        del options["checkpoint"]
        return options

    def backend(self) -> str:
        return super().backend() + device_note(self.device)

    def weights(self) -> str:
        if self.checkpoint == "published":
            return short_digest(*checkpoints.published_digests().values())
        return short_digest(*(checkpoint.digest for checkpoint in self._local.values()))

    def weights_for(self, instance: Instance, overall: str | None) -> str:
        return short_digest(self.chosen[self._choice(instance)][0].digest)

    def budget(self, time_limit: float | None) -> str:
        ways = {"sample": f"best of {self.samples:,} samples", "beam": f"beam {self.samples:,}"}
        extras = [" from each start"] * self.multistart + [", in 8 symmetries"] * self.symmetry
        return ways.get(self.decode, "greedy") + "".join(extras)

    def unsupported(self, instance: Instance) -> str | None:
        if reason := super().unsupported(instance):
            return reason
        if instance.kind == "spctsp" and (
            self.has_rounds or self.decode == "beam" or self.symmetry
        ):
            return (
                "the best of several tours would be chosen with hidden prizes; only greedy is fair"
            )
        if self.checkpoint != "published" and self._choice(instance) not in self._local:
            kinds = " and ".join(map(str.upper, self._local))
            return f"its checkpoint is for {kinds}, not {instance.kind.upper()}"
        if (needed := self._bytes(instance) / 1e6) > self.memory:
            return f"one instance takes {needed:,.0f} MB; raise the option memory={self.memory}"
        return None

    def prepared(self, instances: list[Instance], offset: int = 0) -> Self:
        examples = {self._choice(one): one for one in instances if not self.unsupported(one)}
        find = checkpoints.published if self.checkpoint == "published" else self._local.__getitem__
        solver = replace(self, chosen={key: (find(key), one) for key, one in examples.items()})
        if self.checkpoint not in ("published", "bundled"):
            solver._load_networks()  # a file that does not fit should stop the run before it starts
        return solver

    def batch_size(self, instance: Instance) -> int:
        if self.decode == "sample":
            return 1  # sums of floats depend on the shape of a batch, and draws on those sums
        fitting = max(1, self.memory * 10**6 // self._bytes(instance))
        work = self._copies * self.rollouts_at_once(instance) * instance.nodes
        return min(fitting, 1024 if self.device == "cuda" else max(1, _CPU_BATCH // work))

    def peak_bytes(self, instance: Instance) -> int:
        return self.batch_size(instance) * self._bytes(instance)

    def setup(self, threads: int) -> None:
        import torch

        from routebench.solvers.attention.inference import solve

        torch.set_num_threads(threads)
        torch.set_flush_denormal(True)  # tiny attention weights would slow some processors down
        plain = AM(device=self.device, precision=self.precision)
        for key, (_, instance) in self.chosen.items():
            solve(plain, self._networks[key], [instance], Context())

    def solve(self, instance: Instance, context: Context) -> Solution:
        return self.solve_batch([instance], context)[0]

    def solve_batch(self, instances: list[Instance], context: Context) -> list[Solution]:
        from routebench.solvers.attention.inference import solve

        solutions = []
        for key, run in groupby(instances, self._choice):
            group = list(run)
            for part in [[one] for one in group] if self.decode == "sample" else [group]:
                solutions += solve(self, self._networks[key], part, context)
        return solutions

    @property
    def has_rounds(self) -> bool:
        return self.decode == "sample" or self.multistart

    def rollouts(self, instance: Instance) -> int:
        """For each symmetry of the instance."""
        if self.decode == "greedy":
            return instance.nodes if self.multistart else 1
        return self.samples

    def rollouts_at_once(self, instance: Instance) -> int:
        """It ignores the option `memory`, which therefore changes no sample."""
        fitting = max(1, _ROUND // (self._copies * instance.nodes))
        return self.samples if self.decode == "beam" else min(self.rollouts(instance), fitting)

    @property
    def _copies(self) -> int:
        return _SYMMETRIES if self.symmetry else 1

    def _bytes(self, instance: Instance) -> int:
        """For each node: its vectors, its legs where they are needed, and its part of a step."""
        rollouts = self.rollouts_at_once(instance)
        ranks = self._copies * rollouts > 1 or self.has_rounds
        legs = 24 * instance.nodes if ranks or instance.kind == "op" else 0
        return self._copies * instance.nodes * (8000 + legs + 250 * rollouts)

    def _choice(self, instance: Instance) -> str:
        if self.checkpoint == "published":
            return checkpoints.published_name(instance)
        return instance.kind

    @cached_property
    def _local(self) -> dict[str, Checkpoint]:
        """The weights that are on this machine already, by the kinds of problem they may be for."""
        if self.checkpoint == "bundled":
            return {kind: Checkpoint(path, file_digest(path)) for kind, path in BUNDLED.items()}
        checkpoint = Checkpoint(Path(self.checkpoint), file_digest(Path(self.checkpoint)))
        kind = checkpoints.trained_for(checkpoint)
        both = ("pctsp", "spctsp")  # they see the same inputs, so weights serve either
        kinds = both if kind in both else [kind] if kind else self.problems
        return dict.fromkeys(kinds, checkpoint)

    @cached_property
    def _networks(self) -> dict[str, "Network"]:
        return {key: network.to(self.device) for key, network in self._load_networks().items()}

    def _load_networks(self) -> dict[str, "Network"]:
        from routebench.solvers.attention.loading import load_network

        return {
            key: load_network(checkpoint.path, instance.kind)
            for key, (checkpoint, instance) in self.chosen.items()
        }
