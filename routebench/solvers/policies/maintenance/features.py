"""What the score network is told about each component."""

import numpy as np

from routebench.problems import Plant

_LAST_STEPS = 2  # near the end, a repair has no time left to pay


def count(plant: Plant) -> int:
    return plant.levels * (plant.levels + _LAST_STEPS)


def features(plant: Plant, steps: np.ndarray | int, levels: np.ndarray) -> np.ndarray:
    """(states, components, features): its level, alone and times each fact about the rest.

    Those are the share of the other components at each worn level, and the nearness of the end.
    """
    own = (levels[..., None] == np.arange(1, plant.levels + 1)).astype(np.float32)
    rest = (own.sum(axis=1, keepdims=True) - own) / max(1, plant.components - 1)
    rest[..., 0] = 1
    ending = np.reshape(plant.horizon - 1 - steps, (-1, 1, 1)) == np.arange(_LAST_STEPS)
    rest = np.concatenate((rest, np.broadcast_to(ending, (*levels.shape, _LAST_STEPS))), axis=2)
    return (own[..., None] * rest[..., None, :]).reshape(*levels.shape, -1)
