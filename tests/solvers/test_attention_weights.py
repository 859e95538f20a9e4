import hashlib
import json
import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch

import routebench
from routebench import InputError
from routebench.datasets import load_problem
from routebench.solvers.attention import checkpoints
from routebench.solvers.dpdp.checkpoint import SHIPPED_WEIGHTS

TSP20 = "pretrained/tsp_20/epoch-99.pt"


def first(spec):
    return load_problem(str(spec), 0, 1).cases[0].instance


@pytest.fixture
def server(workspace, monkeypatch):
    """Serves the folder `served` in place of the authors' repository; gives the paths asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    (workspace / "served" / TSP20).parent.mkdir(parents=True)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Handler, directory=workspace / "served")
    ) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(checkpoints, "ADDRESS", f"http://127.0.0.1:{http.server_port}/")
        monkeypatch.delenv("ROUTEBENCH_CHECKPOINTS")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        http.shutdown()


def test_the_digests_are_those_of_the_authors_files(shared):
    golden = json.loads((shared / "golden/attention/checkpoints.json").read_text())
    assert checkpoints.published_digests() == {name: golden[name]["sha256"] for name in golden}


@pytest.mark.parametrize(
    ("problem", "name"),
    [
        ("tsp50", "tsp_50"),
        ("tsp30", "tsp_20"),
        ("tsp1000", "tsp_100"),
        ("vrp10", "cvrp_10"),
        ("sdvrp80", "sdvrp_100"),
        ("op20", "op_dist_20"),
        ("op50:prize=const", "op_const_50"),
        ("op100:prize=unif", "op_unif_100"),
        ("pctsp5", "pctsp_det_20"),
        ("spctsp100", "pctsp_stoch_100"),
    ],
)
def test_an_instance_gets_the_checkpoint_of_its_kind_and_size(problem, name):
    cases = load_problem(problem, 0, 20).cases
    assert {checkpoints.published_name(case.instance) for case in cases} == {name}


def test_oplibs_generations_get_the_matching_prize_type(shared):
    cases = load_problem(str(shared / "instances/oplib")).cases
    types = [checkpoints.published_name(case.instance).split("_")[1] for case in cases]
    assert types == ["const", "unif", "const", "unif", "dist"]


def test_a_checkpoint_is_fetched_once(shared, server):
    shutil.copy(shared / "checkpoints" / TSP20, f"served/{TSP20}")
    for offset in (0, 1):
        assert routebench.run("am", "tsp20", limit=1, offset=offset).status.tolist() == ["ok"]
    assert server == [f"/{TSP20}"]


@pytest.mark.parametrize(("served", "cause"), [(b"other", "sha256 is wrong"), (None, "HTTPError")])
def test_a_failed_download_gives_the_address_and_the_place(server, workspace, served, cause):
    if served:
        Path("served", TSP20).write_bytes(served)
    with pytest.raises(InputError, match=cause) as error:
        routebench.run("am", "tsp20", limit=1)
    place = workspace / "cache/routebench/checkpoints" / TSP20
    assert f"{checkpoints.ADDRESS}{TSP20} and save it as {place}" in str(error.value)
    assert not list(place.parent.iterdir())
    assert not Path("results").exists()


def test_a_published_size_is_never_replaced_by_another(published):
    with pytest.raises(InputError, match="lacks cvrp_10"):
        routebench.run("am", "vrp10", limit=1)


def test_a_changed_file_in_the_folder_is_refused():
    path = Path(os.environ["ROUTEBENCH_CHECKPOINTS"], TSP20)
    path.parent.mkdir(parents=True)
    path.write_bytes(b"other")
    with pytest.raises(InputError, match="sha256 differs"):
        routebench.run("am", "tsp20", limit=1)


def test_the_weights_identify_the_row_and_each_solve_names_its_own(shared, published):
    def digest(name):
        return hashlib.sha256((published / name / "epoch-99.pt").read_bytes()).hexdigest()[:16]

    Path("mixed").mkdir()
    for name in ("berlin52.tsp", "kroA100.tsp"):
        shutil.copy(shared / "instances/tsplib" / name, "mixed")
    solves = routebench.run("am", "mixed")
    assert solves.weights.tolist() == [digest("tsp_50"), digest("tsp_100")]
    assert (solves.gap < 15).all()
    for name in ("tsp_20", "tsp_50"):  # one path, two contents
        shutil.copy(published / name / "epoch-99.pt", "mine.pt")
        assert set(routebench.run("am:checkpoint=mine.pt", "mixed").weights) == {digest(name)}
    assert len(routebench.table()) == 3


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran").absolute(),)


def test_a_training_checkpoint_loads_without_running_its_objects(published):
    saved = torch.load(published / "tsp_20/epoch-99.pt", map_location="cpu", weights_only=True)
    torch.save({**saved, "baseline": {"model": torch.nn.Linear(2, 2)}}, "own.pt")
    solves = routebench.run(["am", "am:checkpoint=own.pt"], "tsp20", limit=1)
    assert solves.cost.nunique() == 1
    torch.save({**saved, "baseline": Trap()}, "trap.pt")
    with pytest.raises(InputError, match="running code"):
        routebench.run("am:checkpoint=trap.pt", "tsp20", limit=1)
    assert not Path("ran").exists()


def test_a_checkpoint_that_does_not_fit_is_refused(published):
    whole = (published / "cvrp_20/epoch-99.pt").read_bytes()
    Path("cut.pt").write_bytes(whole[:100_000])
    Path("empty.pt").touch()
    Path("changed.pt").write_bytes(whole + b" ")
    dpdp = SHIPPED_WEIGHTS["cvrp"]
    causes = {
        ("cut.pt", "vrp20"): "damaged",
        ("empty.pt", "vrp20"): "damaged",
        ("changed.pt", "tsp20"): "not hold an attention model for TSP",
        (published / "cvrp_20/epoch-99.pt", "op20"): "for CVRP, not OP",
        (dpdp, "vrp20"): "routebench train am",
        ("absent.pt", "vrp20"): "no checkpoint file",
    }
    for (path, problem), cause in causes.items():
        with pytest.raises(InputError, match=cause):
            routebench.run(f"am:checkpoint={path}", problem, limit=1)
