"""Solvers that misbehave on purpose, for the tests of the runner."""

import ctypes
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from routebench.datasets import load_problem
from routebench.solvers import NoSolution, Solver

PROBLEM = "vrp7"
VICTIM = load_problem(PROBLEM, 1, 1).cases[0].instance.digest


def one_each(instance):
    return [[customer] for customer in range(1, instance.nodes)]


def one_pair(instance):
    return [[1, 2], *one_each(instance)[2:]]


def hang_holding_the_lock():
    ctypes.PyDLL(None).sleep(600)


@dataclass(frozen=True)
class Troublemaker(Solver):
    """Commits `fault` on instance 1 of `PROBLEM`, unless the file `cure` exists."""

    fault: str = "none"
    cure: str = ""
    memory: int = 0
    pause: float = 0.0
    log: str = ""  # a file that gets a line for each solve

    name = "troublemaker"
    problems = ("cvrp",)

    def setup(self, threads):
        if self.fault == "slow_setup":
            time.sleep(1.5)
        if self.fault == "broken_setup":
            raise RuntimeError("no licence")

    def peak_bytes(self, instance):
        return self.memory

    def unsupported(self, instance):
        if self.fault == "decline" and instance.digest == VICTIM:
            return "not this one"
        return super().unsupported(instance)

    def solve(self, instance, context):
        time.sleep(self.pause)
        if self.log:
            with Path(self.log).open("a") as log:
                print(instance.digest, file=log)
        if instance.digest == VICTIM and not (self.cure and Path(self.cure).exists()):
            return self._misbehave(instance, context) or one_each(instance)
        return one_each(instance)

    def _misbehave(self, instance, context):
        match self.fault:
            case "hang":
                hang_holding_the_lock()
            case "spin":
                while True:
                    pass
            case "hang_with_child":
                child = subprocess.Popen(["sleep", "600"])
                Path(f"{self.log}.pids").write_text(f"{os.getpid()} {child.pid} {Path.cwd()}")
                hang_holding_the_lock()
            case "hang_with_incumbents":
                for incumbent in (one_each(instance), one_pair(instance), [[1]]):
                    context.report(incumbent)
                hang_holding_the_lock()
            case "report_for_ever":
                while True:
                    context.report(one_each(instance))
                    time.sleep(0.001)
            case "busy_child":
                busy = "import time\nwhile time.process_time() < 0.3: pass"
                subprocess.run([sys.executable, "-c", busy], check=True)
            case "segfault":
                ctypes.string_at(0)
            case "exit":
                print("out of licences")
                os._exit(0)
            case "raise":
                raise KeyError("depot")
            case "give_up" | "run_out":
                time.sleep(context.remaining() if self.fault == "run_out" else 0)
                raise NoSolution("found nothing")
            case "skip_customer":
                return one_each(instance)[1:]
            case "garbage":
                return {"cost": 0}
            case "numpy":
                return list(np.array(one_each(instance)))
            case "move_customers":
                instance.distances.points.setflags(write=True)
                instance.distances.points[:] = 0
        return None


@dataclass(frozen=True)
class Batched(Solver):
    name = "batched"
    problems = ("cvrp",)

    def batch_size(self, instance):
        return 4

    def solve_batch(self, instances, context):
        context.details["network_time"] = 8.0
        return [one_each(instance) for instance in instances]
