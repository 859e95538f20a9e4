"""Generated regions for dynamic VRPTW, in the manner of grocery deliveries by road.

The ranges follow summary statistics of the competition's training instances.
"""

import numpy as np

from routebench.problems import VRPTW, Distances, TimeWindows

_HOUR = 3600
_FARTHEST = 7000  # seconds from the depot, at which every window can still be met


def draw_region(random: np.random.RandomState, customers: int) -> VRPTW:
    points = _towns(random, customers)
    opens, closes = _slots(random, customers)
    demands = np.rint(random.lognormal(np.log(random.uniform(4.3, 6.2)), 0.45, customers))
    demands = demands.clip(1, 30)
    minutes = np.rint(1.5 + demands * random.uniform(0.8, 1.5, customers)).clip(3, 30)
    closing = random.choice([41_340, 45_000], p=[0.25, 0.75])
    return VRPTW(
        Distances(_road_times(random, points), "explicit", np.rint(10_000 * points)),
        np.append(0, demands),
        random.choice([125, 145, 200], p=[0.1, 0.35, 0.55]),
        TimeWindows(np.append(0, opens), np.append(closing, closes), np.append(0, 60 * minutes)),
    )


def _towns(random: np.random.RandomState, customers: int) -> np.ndarray:
    """The depot, then customers in towns of unequal size and in the country between them."""
    count = random.randint(6, 25)
    shape = np.array([1, random.uniform(0.5, 1)])
    centres, shares = random.uniform(size=(count, 2)) * shape, random.dirichlet(np.ones(count))
    town = random.choice(count, customers, p=shares)
    spread = (0.02 + 0.15 * np.sqrt(shares[town]))[:, None]
    points = centres[town] + spread * random.normal(size=(customers, 2))
    rural = random.uniform(size=(customers, 1)) < 0.15
    points = np.where(rural, random.uniform(size=(customers, 2)) * shape, points)
    return np.vstack((random.uniform(0.15, 0.85, 2) * shape, points)) + 1


def _road_times(random: np.random.RandomState, points: np.ndarray) -> np.ndarray:
    """Long trips are faster, each place takes its own time to reach, and directions differ."""
    nodes = len(points)
    times = Distances(points).matrix() ** random.uniform(0.7, 0.85)
    times *= random.uniform(1250, 3100) / times.mean()
    times *= min(1, _FARTHEST / 1.2 / times[0].max())
    leaving, reaching = random.uniform(0, 60, (2, nodes))
    return np.rint(times * random.uniform(0.98, 1.02, (nodes, nodes)) + leaving[:, None] + reaching)


def _slots(random: np.random.RandomState, customers: int) -> tuple[np.ndarray, np.ndarray]:
    """Hourly slots of about two hours, with some of three and some of half a day."""
    first = random.choice([4800, 5400, 8400, 12_600], p=[0.55, 0.15, 0.15, 0.15])
    count = random.randint(6, 9) if first < 6000 else random.randint(5, 7)
    weights = random.uniform(0.5, 1.5, count) * np.minimum(1, 0.2 * np.arange(count, 0, -1) ** 1.5)
    slot = random.choice(count, customers, p=weights / weights.sum())
    shares = np.array([random.uniform(2, 5), random.uniform(0, 2), random.uniform(0.4, 1.6)])
    kind = random.choice(3, customers, p=shares / shares.sum())
    widths = np.array([random.choice([6900, 7200, 7500, 7800]), 11_400, 24_000 - first // 3])
    opens = first + np.where(kind == 2, _HOUR // 2, _HOUR * slot)
    return opens, np.minimum(opens + widths[kind], 39_000)
