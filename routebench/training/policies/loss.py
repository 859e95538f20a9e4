"""The perturbed Fenchel-Young loss (Berthet et al. 2020)."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

# From scores (perturbations, states, items) to the best choice for each, as 0 or 1, and to what
# that choice is worth beside its scores (perturbations, states), such as minus its routing cost.
Maximiser = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | float]]


def fenchel_young_loss(
    scores: Tensor, targets: Tensor, maximise: Maximiser, noise: np.ndarray
) -> Tensor:
    """The mean over states of `E[max_u (scores + noise)·u + h(u)] - scores·target`.

    Its gradient is the mean perturbed choice less the target, which may be fractional. The
    constant `h(target)` is left out. `noise` is (perturbations, states, items), already scaled.
    """
    perturbed = scores + torch.from_numpy(noise).to(scores)
    choices, worth = maximise(perturbed.detach().numpy())
    best = (perturbed * torch.from_numpy(choices).to(scores)).sum(-1) + torch.as_tensor(worth)
    return (best.mean(0) - (scores * targets).sum(-1)).mean()
