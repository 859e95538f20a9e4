import json
import shutil
from pathlib import Path

import pytest
from troublemakers import PROBLEM, Troublemaker

import routebench
from routebench import InputError
from routebench.errors import InputWarning

FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.fixture
def store_file():
    routebench.run(Troublemaker(), PROBLEM, limit=3, workers=1)
    (path,) = Path("results").iterdir()
    return path


def test_a_torn_last_line_is_skipped_and_solved_again(store_file, recwarn):
    store_file.write_bytes(store_file.read_bytes()[:-40])
    assert len(routebench.export()) == 2
    assert not recwarn.list
    assert len(routebench.run(Troublemaker(), PROBLEM, limit=3)) == 3


@pytest.mark.parametrize("damage", [b"\x00\xff\xfe", b'{"type":"solve"}', b"[]"])
def test_a_damaged_line_is_reported_and_the_rest_is_kept(store_file, damage):
    lines = store_file.read_bytes().split(b"\n")
    store_file.write_bytes(b"\n".join([*lines[:2], damage, *lines[3:]]))
    with pytest.warns(InputWarning, match="from line 3"):
        assert routebench.export().instance.tolist() == ["0", "2"]


def test_a_newer_format_is_refused(store_file):
    with store_file.open("a") as file:
        print('{"format": 2, "type": "unheard of"}', file=file)
    with pytest.raises(InputError, match=r"store format 2.*Upgrade"):
        routebench.table()


def test_of_duplicates_the_first_counts_and_not_the_best(store_file):
    before = routebench.export().cost.tolist()
    solve = json.loads(store_file.read_text().splitlines()[1])
    later = solve | {"cost": 0.1, "run": "another", "finished": solve["finished"] + 1}
    Path("results/run-0.jsonl").write_text(json.dumps(later) + "\n")
    assert routebench.export().cost.tolist() == before


def test_stores_merge_by_copying_files(store_file):
    routebench.run(Troublemaker(), PROBLEM, offset=3, limit=2, results="other")
    shutil.copytree("other", "results", dirs_exist_ok=True)
    assert routebench.table().total.tolist() == [5]


def test_a_store_of_format_1_opens_whole():
    """The file was written by release 0.1.0, and must never be regenerated."""
    solves = routebench.export(results=FORMAT_1)
    assert solves.status.tolist() == ["ok", "ok"]
    instances = routebench.datasets.load_problem("vrp100", 0, 2).cases
    for case, (_, solve) in zip(instances, solves.iterrows(), strict=True):
        assert solve.instance_digest == case.instance.digest
        assert solve.cost == pytest.approx(case.instance.cost(solve.solution))
    assert solves.gap.notna().all()
