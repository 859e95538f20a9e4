"""Feeds mutated files to every reader: `python tests/fuzzing.py ROUNDS [SEED]`, in an empty folder.

Each input must give a result or an `InputError`, within the caps on time and memory.
"""

import contextlib
import pickle
import random
import re
import resource
import signal
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np

from routebench import InputError
from routebench.datasets import load_problem
from routebench.datasets.files.solutions import read_solution
from routebench.datasets.generate import write_set
from routebench.problems import Infeasible
from routebench.report.summary import summarise
from routebench.report.table import build_table
from routebench.runner import importing, regression
from routebench.runner.experiment import SHIPPED, read_experiment
from routebench.runner.run import new_run
from routebench.runner.store import read_results
from routebench.solvers import make_solver
from routebench.solvers.dpdp.heat import read_heatmaps
from routebench.solvers.policies import learned, scoring

ROOT = Path(__file__).parent.parent
CPU_SECONDS, BYTES = 10, 4 << 30
WORDS = [b"", b"0", b"-1", b"1", b"nan", b"inf", b"-inf", b"1e308", b"1e-320", b"0.5", b"1,5"]
WORDS += [b"9" * 9, b"9" * 23, b"9" * 5000, b"[", b"]", b"[]", b"[" * 5000, b"null", b"true"]
WORDS += [b"\xff", "²".encode(), "٣".encode(), b"EOF", b":", b'"', b"\n"]
SOLOMON = b"""C1\nVEHICLE\nNUMBER CAPACITY\n2 20\nCUSTOMER
CUST NO. XCOORD. YCOORD. DEMAND READY TIME DUE DATE SERVICE TIME
0 40 50 0 0 900 0\n1 45 68 10 12 600 9\n2 45 70 3 25 870 9\n"""


def mutated(data, draw):
    for _ in range(draw.choice([1, 1, 2, 4])):
        tokens = list(re.finditer(rb"[\w.+-]+|.", data, re.S))
        if not tokens:
            break
        start, end = draw.choice(tokens).span()
        other, lines = draw.choice(tokens), data.split(b"\n")
        line = draw.randrange(len(lines))
        data = draw.choice(
            [
                *[data[:start] + draw.choice(WORDS) + data[end:]] * 4,
                data[:start] + other[0] + data[end:],
                data[:start] + bytes([draw.randrange(256)]) + data[start + 1 :],
                data[:start],
                b"\n".join(lines[:line] + lines[line + 1 :]),
                b"\n".join(lines[: line + 1] + lines[line:]),
            ]
        )
    return data


def first(spec):
    return load_problem(spec, 0, 1).cases[0].instance


def pricing(spec):
    instance = first(spec)
    return lambda path: read_solution(path, instance).price(instance)


def as_text(use):
    return lambda path: use(path.read_text(errors="replace"))


def tabled(path):
    for pair in summarise(read_results(path.parent)).items():
        build_table(*pair)


def targets():
    """A file's name, a good content and its reader."""
    for name in ("tsp", "atsp", "vrp", "tsptw", "vrptw", "sdvrp", "op", "pctsp", "spctsp"):
        for output in (Path(name), Path(f"{name}.npz")):
            write_set(load_problem(f"{name}3", 0, 1), output, as_npz=bool(output.suffix))
            (file,) = output.glob("*") if output.is_dir() else [output]
            yield file.name, file.read_bytes(), lambda path: first(str(path))
    write_set(load_problem("vrptw3", 0, 1), Path("static"), as_npz=False)
    yield "a.vrp", Path("static/0.vrp").read_bytes(), lambda path: first(f"dvrptw:file={path}")
    for name, content in {
        "a.txt": SOLOMON,
        "b.txt": b"3\n0 1 2\n1 0 3\n2 3 0\n0 90\n0 40\n5 50\n",
        "a.csv": b"name;x;y;demand;capacity\ndepot;0;0;0;9\na;1,5;2;3;9\nb;4;4;2;9\n",
        "b.csv": b"lat,lon,open,close,service\n52.1,4.3,0,900,0\n52.3,4.9,10,500,5\n",
        "a.pkl": pickle.dumps([([0.1, 0.2], [[0.3, 0.4], [0.5, 0.6]], [1, 2], 9.0)] * 2),
    }.items():
        yield name, content, lambda path: first(str(path))
    yield "a.sol", b"Route #1: 1 2\nRoute #2: 3\nCost 4.5\n", pricing("vrp3")
    yield "a.sol", b"Route #1: 1(2) 2(3)\nRoute #2: 3(1)\n", pricing("sdvrp3")
    yield "a.tour", b"TYPE : TOUR\nTOUR_SECTION\n1\n3\n2\n-1\nEOF\n", pricing("tsp3")
    yield "a.txt", b"0 2 1\n", pricing("spctsp3")
    yield "a.json", b"[[0],[1],[]]", pricing("maintenance:horizon=3")
    yield "a.json", b'{"0":[[1]],"1":[[2]],"2":[]}', pricing("dvrptw:customers=5,candidates=1")

    problem = load_problem("tsp3", 0, 2)
    yield (
        "a.jsonl",
        b'{"instance":0,"solution":[0,1,2],"wall_time":0.5}\n{"instance":"1","solution":[2,1,0]}',
        lambda path: importing.import_solutions(path, "a", problem, 1, new_run("", ""), Path("r")),
    )
    np.savez("heat.npz", heat=np.ones((1, 3, 3)))
    yield (
        "h.npz",
        Path("heat.npz").read_bytes(),
        lambda path: read_heatmaps(path, {0: first("tsp3")}),
    )
    yield "w", (learned.SHIPPED / "dagger.safetensors").read_bytes(), scoring.read_layers
    yield (
        "a.toml",
        (SHIPPED / "dpdp-uchoa.toml").read_bytes(),
        lambda path: read_experiment(str(path)).requests(True, None),
    )
    yield (
        regression.FILE_NAME,
        b'{"format":1,"costs":{"a":{"b":1.5}}}',
        lambda path: regression.read_baseline(path.parent, False),
    )
    yield "run-a.jsonl", next((ROOT / "tests/runner/format_1").iterdir()).read_bytes(), tabled
    yield "spec", b"dpdp:beam=10K,dominance=false,threshold=0.1", as_text(make_solver)
    for spec in (b"vrp9:capacity=20,seed=3", b"maintenance:components=2,wear=0.5,horizon=9"):
        yield "spec", spec, as_text(first)


def give_up(*_):
    raise TimeoutError


def main(rounds, seed=0):
    resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
    signal.signal(signal.SIGVTALRM, give_up)
    warnings.simplefilter("ignore")
    draw, faults, tried = random.Random(seed), {}, 0
    for number, (name, content, read) in enumerate(list(targets())):
        path = Path(f"case{number}", name)
        path.parent.mkdir()
        for _ in range(rounds):
            path.write_bytes(data := mutated(content, draw))
            signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
            tried += 1
            try:
                with contextlib.suppress(InputError, Infeasible):
                    read(path)
            except OSError as error:  # the command line names these, as for too long a path
                if isinstance(error, TimeoutError) or name != "spec":
                    faults[name, "OSError"] = f"{data[:400]}\n{traceback.format_exc(-3)}"
            except Exception:
                where = traceback.format_exc(-3)
                faults[where.splitlines()[1], name] = f"{data[:400]}\n{where[:1500]}"
    print(*faults.values(), f"{tried:,} inputs, {len(faults)} kinds of fault", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
