import getpass
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import routebench
from routebench import InputError

COLUMNS = ["instance", "status", "cost", "solution", "attempts"]


def test_shards_are_fixed_before_finished_work_is_left_out():
    routebench.run("savings", "vrp10", limit=2)
    parts = [routebench.run("savings", "vrp10", limit=7, shard=f"{i}/3") for i in (1, 2, 3)]
    assert [part.instance.tolist() for part in parts] == [["0", "3", "6"], ["1", "4"], ["2", "5"]]
    assert routebench.run("savings", "vrp10", limit=7, shard="0/3").equals(parts[2])
    assert sum(path.read_text().count('"solve"') for path in Path("results").iterdir()) == 7
    with pytest.raises(InputError, match="i/N"):
        routebench.run("savings", "vrp10", shard="4/3")


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def slurm(program, monkeypatch):
    """A real cluster of one node, on loopback."""
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
    daemons = [program(name) for name in ("munged", "slurmctld", "slurmd")]
    with tempfile.TemporaryDirectory(
        ignore_cleanup_errors=True
    ) as name:  # a socket's path is short
        home, user = Path(name), getpass.getuser()
        home.chmod(0o755)
        (home / "key").write_bytes(os.urandom(64))
        (home / "key").chmod(0o400)
        settings = f"""
            ClusterName=test SlurmctldHost=localhost(127.0.0.1) SlurmUser={user} SlurmdUser={user}
            SlurmctldPort={free_port()} SlurmdPort={free_port()} AuthInfo=socket={home}/munge
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny MpiDefault=none KillWait=5
            ProctrackType=proctrack/linuxproc TaskPlugin=task/none SlurmdParameters=config_overrides
            JobAcctGatherType=jobacct_gather/none SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU SchedulerParameters=batch_sched_delay=0,sched_interval=1
            StateSaveLocation={home} SlurmdSpoolDir={home}/spool
            SlurmctldPidFile={home}/ctld.pid SlurmdPidFile={home}/d.pid
        """.split()
        settings += ["NodeName=localhost NodeAddr=127.0.0.1 CPUs=2"]
        settings += ["PartitionName=main Nodes=ALL Default=YES State=UP"]
        (home / "slurm.conf").write_text("\n".join(settings))
        monkeypatch.setenv("SLURM_CONF", str(home / "slurm.conf"))
        files = [f"--{kind}-file={home}/{kind}" for kind in ("key", "pid", "log", "seed")]
        options = [
            ["-F", "-f", f"--socket={home}/munge", *files],
            ["-D"],
            ["-D", "-N", "localhost"],
        ]
        running = []
        try:
            for daemon, its_options in zip(daemons, options, strict=True):
                running.append(subprocess.Popen([daemon, *its_options]))
                until((home / "munge").exists)
            until(lambda: "idle" in subprocess.getoutput("sinfo -h"))
            yield
        finally:
            subprocess.run(["scancel", "--name=routebench"], timeout=30)
            for process in reversed(running):
                process.terminate()
                process.wait()


SLOW = """
import time
from dataclasses import dataclass
from pathlib import Path
from routebench.solvers import Solver, make_solver

@dataclass(frozen=True)
class Slow(Solver):
    name, problems = "slow", ("cvrp",)

    def solve(self, instance, context):
        here = Path(__file__).parent
        if instance.digest == (here / "hold").read_text():
            (here / "held").touch()
            time.sleep(100)
        return make_solver("savings").solve(instance, context)
"""


def test_an_array_with_a_cancelled_task_ends_as_a_local_run_does(slurm, cli):
    Path("solvers").mkdir()
    Path("solvers/slow.py").write_text(SLOW)
    Path("solvers/hold").touch()
    command = ["run", "--solver", "slow", "--problem", "vrp10", "--limit", "8"]
    cli(*command, "--results", "local")
    local = routebench.export(results="local")
    Path("solvers/hold").write_text(local.instance_digest[5])

    command += ["--slurm", "--jobs", "2", "--partition", "main", "--minutes", "5"]
    with subprocess.Popen(
        [sys.executable, "-m", "routebench", *command], stderr=subprocess.PIPE, text=True
    ) as waiting:
        array = re.search(r"job (\d+)", waiting.stderr.readline())[1]
        until(Path("solvers/held").exists)
        subprocess.run(["scancel", f"{array}_1"], check=True)
        assert "1 of 2 task(s) did not finish" in waiting.stderr.read()
    assert waiting.returncode == 1
    assert routebench.export().instance.tolist() == list("012346")

    Path("solvers/hold").write_text("")
    assert "8/8" in cli(*command).stdout
    assert routebench.export()[COLUMNS].equals(local[COLUMNS])
    assert sum(path.read_text().count('"solve"') for path in Path("results").glob("run-*")) == 8
    assert "Slurm refused" in cli(*command, "--partition", "nowhere", status=2).stderr
