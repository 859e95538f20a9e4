"""What all training shares: a loop that resumes, and saving weights with their provenance."""

import csv
import io
import pickle
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import msgspec
import psutil
import safetensors.torch
import torch

from routebench.datasets.generators import SetOptions
from routebench.datasets.named_sets import NamedSet, parse_named_set
from routebench.errors import InputError
from routebench.paths import require_new, write_whole
from routebench.runner import machine
from routebench.runner.progress import ProgressBar
from routebench.solvers.weights_file import metadata_key

_SAVE_INTERVAL = 20.0  # seconds


class Fit(ABC):
    """A step depends only on its number and on what `state_dict` holds, so resuming is exact."""

    title = "training"

    def __init__(self, steps: int, bfloat16: bool) -> None:
        self.steps, self.bfloat16 = steps, bfloat16
        self.step = 0
        self.seconds = 0.0
        self.curve: list[Any] = []  # of named tuples, where the training keeps one
        self._step_started = 0.0

    @abstractmethod
    def train_step(self) -> str:
        """Takes step number `self.step`, and says how training stands."""

    @abstractmethod
    def state_dict(self) -> dict[str, Any]: ...

    @abstractmethod
    def load_state_dict(self, state: dict[str, Any]) -> None: ...

    def run(self, state_file: Path, curve_file: Path | None = None) -> None:
        """Trains to the last step, continuing from `state_file` if it exists."""
        state_file.parent.mkdir(parents=True, exist_ok=True)
        if state_file.exists():
            self._restore(state_file)
        else:
            if curve_file:
                require_new(curve_file)
            self.save(state_file)  # an unwritable folder should fail before any work is done
        saved, points = time.monotonic(), self._write_curve(curve_file)
        with ProgressBar(self.title, self.steps, self.step, visible=True) as bar:
            while self.step < self.steps:
                bar.advance(self.advance())
                if len(self.curve) > points:
                    points = self._write_curve(curve_file)
                if time.monotonic() - saved > _SAVE_INTERVAL or self.step == self.steps:
                    self.save(state_file)
                    saved = time.monotonic()

    def advance(self) -> str:
        self._step_started = time.perf_counter()
        status = self.train_step()
        self.step += 1
        self.seconds = self.elapsed()
        return status

    def elapsed(self) -> float:
        """Seconds of training so far, asked during a step."""
        return self.seconds + time.perf_counter() - self._step_started

    def save(self, path: Path) -> None:
        state = io.BytesIO()
        torch.save({"step": self.step, "seconds": self.seconds, **self.state_dict()}, state)
        write_whole(path, state.getvalue())

    def provenance(self) -> dict[str, Any]:
        return {
            "precision": "bfloat16" if self.bfloat16 else "float32",
            "training_seconds": round(self.seconds),
            "threads": torch.get_num_threads(),
            "hardware": machine.hardware(),
            "routebench": machine.versions()["routebench"],
            "torch": str(torch.__version__),
            "date": time.strftime("%Y-%m-%d"),
        }

    def _write_curve(self, path: Path | None) -> int:
        if path and self.curve:
            with path.open("w", encoding="utf-8", newline="") as file:
                rows = [self.curve[0]._fields, *self.curve]
                csv.writer(file, lineterminator="\n").writerows(rows)
        return len(self.curve)

    def _restore(self, path: Path) -> None:
        try:
            state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
            self.step, self.seconds = state["step"], state["seconds"]
            self.load_state_dict(state)
        except (RuntimeError, EOFError, LookupError, ValueError, pickle.UnpicklingError):
            raise InputError(f"{path} is damaged. Delete it to train from the start.") from None


def decayed(step: int, steps: int, warm_up: int) -> float:
    """A share of the learning rate: it warms up, holds, and falls to zero over the last 70%."""
    return min((step + 1) / warm_up, 1.0, (1 - step / steps) / 0.7)


def training_family(problem: str) -> NamedSet:
    named = parse_named_set(problem)
    require_own_draw(named.options)
    return named


def require_own_draw(options: SetOptions) -> None:
    if options.split == "validation" or options.seed is not None:
        raise InputError("Training draws instances of its own; give the problem no split or seed.")


def use_threads(workers: int | None) -> None:
    if workers is not None and workers < 1:
        raise InputError("--workers must be at least 1.")
    # More than 8 do not help batches as small as these.
    torch.set_num_threads(workers or min(machine.usable_cores(), 8))


def require_memory(needed: int, option: str) -> None:
    if needed > (total := psutil.virtual_memory().total):
        raise InputError(
            f"Training would need about {needed / 1e9:,.0f} GB of this machine's "
            f"{total / 1e9:,.0f}. Lower {option}."
        )


def has_bfloat16(device: str = "cpu") -> bool:
    """Whether the processor computes in bfloat16; emulating it is slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def save_weights(
    state: dict[str, torch.Tensor], solver: str, card: msgspec.Struct, path: Path
) -> None:
    metadata = {metadata_key(solver): msgspec.json.encode(card).decode()}
    tensors = {name: tensor.cpu() for name, tensor in state.items()}
    write_whole(path, safetensors.torch.save(tensors, metadata))
