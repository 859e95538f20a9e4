"""Times our DPDP search beside the authors' (wouterkool/dpdp), on the same heatmaps and core.

    python benchmarks/dpdp_search.py --peer PATH/TO/dpdp --peer-python PATH/TO/python

The peer's interpreter needs torch and torch_scatter. The two take turns on each instance, so
that a change in the machine's load reaches both. Linux only, for the pinning to one core.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

from routebench.datasets import load_problem
from routebench.problems.walks import split_routes
from routebench.runner.machine import hardware
from routebench.solvers.dpdp.checkpoint import SHIPPED_WEIGHTS
from routebench.solvers.dpdp.network import load_network
from routebench.solvers.dpdp.rules import make_rules
from routebench.solvers.dpdp.scores import heat_score
from routebench.solvers.dpdp.search import beam_search

THRESHOLD = 1e-5


def ours(instance, heat, beam):
    start = time.process_time()
    legs = instance.distances.matrix()
    score = heat_score(legs, heat, with_potential=True)
    walk = beam_search(make_rules(instance, legs, score, heat > THRESHOLD), beam).walk
    return time.process_time() - start, instance.cost(split_routes(walk))


def theirs(peer, instance, heat, beam):
    heat = heat.copy()
    # Our search always tries depot edges. Theirs must too, or it can end without a solution.
    heat[0] = heat[:, 0] = heat[0].clip(min=1.01 * THRESHOLD)
    request = {
        "points": instance.distances.points.tolist(),
        "demands": instance.demands[1:].tolist(),
        "capacity": instance.capacity,
        "heat": heat.tolist(),
        "beam": beam,
        "threshold": THRESHOLD,
    }
    print(json.dumps(request), file=peer.stdin, flush=True)
    reply = json.loads(peer.stdout.readline())
    return reply["seconds"], instance.cost(split_routes(reply["walk"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, required=True, help="a checkout of wouterkool/dpdp")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--problem", default="vrp100")
    parser.add_argument("--limit", type=int, default=16)
    parser.add_argument("--beams", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--checkpoint", type=Path, default=SHIPPED_WEIGHTS["cvrp"])
    options = parser.parse_args()

    network = load_network(options.checkpoint)
    instances = [case.instance for case in load_problem(options.problem, 0, options.limit).cases]
    heats = [network.heatmap(instance).heat for instance in instances]
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # the peer inherits it
    with subprocess.Popen(
        [options.peer_python, Path(__file__).with_name("dpdp_peer.py")],
        env={**os.environ, "PYTHONPATH": str(options.peer.resolve()), "OMP_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as peer:
        ours(instances[0], heats[0], 10)
        theirs(peer, instances[0], heats[0], 10)
        print(f"{options.problem}, {len(instances)} instances, one core of {hardware()}")
        print("  beam  ours s  peer s  ratio  ours cost  peer cost  same cost")
        for beam in options.beams:
            rows = [
                (*ours(instance, heat, beam), *theirs(peer, instance, heat, beam))
                for instance, heat in zip(instances, heats, strict=True)
            ]
            our_time, our_cost, peer_time, peer_cost = map(fmean, zip(*rows, strict=True))
            same = sum(abs(row[1] - row[3]) < 1e-6 for row in rows)
            print(
                f"{beam:6} {our_time:7.4f} {peer_time:7.3f} {peer_time / our_time:6.1f} "
                f"{our_cost:10.4f} {peer_cost:10.4f} {same:6}/{len(rows)}"
            )


if __name__ == "__main__":
    main()
