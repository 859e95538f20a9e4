"""What the runner adds to a solve, what a second worker gains, and `table` on a large store.

python benchmarks/harness.py
"""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import msgspec
from measuring import ROUTEBENCH, timed

import routebench
from routebench.runner.store import read_results
from routebench.solvers import Solver

SOLVES, ROWS = 10_000, 100


@dataclass(frozen=True)
class Trivial(Solver):
    name = "trivial"
    problems = ("tsp", "cvrp")

    def solve(self, instance, context):
        nodes = list(range(instance.nodes))
        return nodes if instance.kind == "tsp" else [[node] for node in nodes[1:]]


def seconds_of(solver, problem, limit, workers):
    """From the first solve's end to the last's, which leaves out the start of the workers."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        routebench.run(
            solver, problem, limit=limit, workers=workers, results=folder, progress=False
        )
        whole, solves = time.perf_counter() - start, read_results(Path(folder)).solves
    ends = [solve.finished for solve in solves]
    return whole, max(ends) - min(ends), sum(solve.wall_time for solve in solves)


def large_store(folder):
    """A hundred rows of the whole vrp100 set, with times split as DPDP's are."""
    from harness import Trivial

    routebench.run(Trivial(), "vrp100", limit="all", results=folder / "seed", progress=False)
    found, encoder = read_results(folder / "seed"), msgspec.json.Encoder()
    (folder / "results").mkdir()
    for row in range(ROWS):
        for solve in found.solves:
            solve.configuration, solve.solver = f"{row:016x}", f"trivial:row={row}"
            solve.details = {"network_time": solve.wall_time, "search_time": solve.cpu_time}
        lines = encoder.encode_lines([*found.runs.values(), *found.solves])
        (folder / "results" / f"run-{row}.jsonl").write_bytes(lines)


def main():
    from harness import Trivial  # under a name that workers can import

    whole, solving, inside = seconds_of(Trivial(), "tsp20", SOLVES, workers=1)
    print(
        f"The runner adds {1e3 * (solving - inside) / SOLVES:.3f} ms a solve, or "
        f"{1e3 * (whole - inside) / SOLVES:.3f} ms with loading, start-up and the DataFrame."
    )
    for solver, problem, count in (("hgs:iterations=100", "vrp50", 100), ("dpdp", "vrp100", 100)):
        one, two = (seconds_of(solver, problem, count, workers) for workers in (1, 2))
        print(
            f"Two workers are {one[1] / two[1]:.2f} times as fast as one: {solver} on {problem}. "
            f"Side by side, the solves themselves take {two[2] / one[2]:.2f} times as long."
        )
    with tempfile.TemporaryDirectory() as name:
        large_store(Path(name))
        for store, count in (("seed", SOLVES), ("results", SOLVES * ROWS)):
            seconds, megabytes = timed([*ROUTEBENCH, "table", "--results", store], name)
            print(f"table on {count:,} solves: {seconds:.2f} s, {megabytes:.0f} MB.")


if __name__ == "__main__":
    main()
