"""What the prize network is told about each open request.

Driving times are in units of the region's mean trip, and loads in vehicles.
"""

import numpy as np

from routebench.problems import Epoch, Requests
from routebench.problems.dvrptw import EPOCH_SECONDS, departure

COUNT = 31
_FUTURES = 4  # sampled epochs that stand for each one to come
_FAR = 2.0  # in mean trips: as good as no neighbour


def mean_trip(state: Epoch) -> float:
    return float(state.region.durations.mean()) or 1.0


def features(state: Epoch) -> np.ndarray:
    """(open requests, COUNT). The future that it samples is not the episode's."""
    region, waiting, now = state.region, state.waiting, departure(state.number)
    unit, capacity = mean_trip(state), region.static.capacity
    away = (region.durations[0, waiting.places] + region.durations[waiting.places, 0]) / (2 * unit)
    due, left = state.last_epochs(waiting), region.epochs[-1] - state.number
    later = range(state.number + 1, region.epochs.stop)
    random = np.random.default_rng([0, 3, 1])
    future = Requests.joined(region.draw(random, later) for _ in range(_FUTURES))

    to_open, to_future = _separation(state, waiting) / unit, _separation(state, future) / unit
    np.fill_diagonal(to_open, _FAR)
    in_time = future.arrivals <= due[:, None]  # it arrives while this one can still wait
    forced = due == state.number
    columns = [
        away - 1,
        10 * waiting.demands / capacity - 0.4,
        10 * away * waiting.demands / capacity - 0.4,
        waiting.service / unit,
        (waiting.opens - now).clip(min=0) / (3 * EPOCH_SECONDS) - 0.5,
        (waiting.closes - now) / (3 * EPOCH_SECONDS) - 1.5,
        np.log1p(due - state.number) - 1,
        due == state.number + 1,
        due == region.epochs[-1],
        np.log1p(left) - 1.3,
        left == 1,
        np.log(unit / EPOCH_SECONDS) + 0.4,
        10 * waiting.demands.sum() / max(1, len(due)) / capacity - 0.35,
        np.log1p(len(due) / 100) - 0.8,
        np.log1p(forced.sum() / 10) - 0.8,
        np.log1p(in_time.sum(axis=1) / (50 * _FUTURES)) - 1,
        *_nearest(to_open, forced, (1, 3)),
        *_nearest(to_open, ~forced, (1, 3, 8)),
        *_nearest(to_open, due == state.number + 1, (1, 3)),
        *_nearest(to_open, due > due[:, None], (1, 4)),
        *_nearest(to_future, in_time, (2, _FUTURES + 2, 4 * _FUTURES, 12 * _FUTURES)),
        *_nearest(to_future, future.arrivals == state.number + 1, (_FUTURES, 4 * _FUTURES)),
    ]
    return np.stack([np.broadcast_to(one, len(due)) for one in columns], axis=1, dtype=np.float32)


def _separation(state: Epoch, others: Requests) -> np.ndarray:
    """(open requests, others): the drive, and a share of any wait, in the better order."""
    own = Requests._make(column[:, None] for column in state.waiting)

    def going(first: Requests, second: Requests) -> np.ndarray:
        drive = state.region.durations[first.places, second.places]
        wait = (second.opens - first.closes - first.service - drive).clip(min=0)
        is_late = first.opens + first.service + drive > second.closes
        return np.where(is_late, np.inf, drive + 0.1 * wait)

    return np.minimum(going(own, others), going(others, own))


def _nearest(separation: np.ndarray, counted: np.ndarray, ranks: tuple[int, ...]) -> np.ndarray:
    """(ranks, open requests): how far the nearest few of those counted are."""
    distances = np.where(counted, np.minimum(separation, _FAR), _FAR)
    padded = np.pad(distances, ((0, 0), (0, max(ranks))), constant_values=_FAR)
    return 2 * np.sqrt(np.sort(padded, axis=1)[:, np.array(ranks) - 1].T) - 1.2
