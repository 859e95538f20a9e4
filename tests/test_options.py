from pathlib import Path

import pytest

from routebench import InputError
from routebench.solvers import make_solver


@pytest.mark.parametrize("beam", ["100000", "1e5", "100K", "100_000", "0.1M"])
def test_numbers_are_read_as_people_type_them(beam):
    assert make_solver(f"dpdp:beam={beam}").label == "dpdp:beam=100000"


def test_a_label_holds_only_what_differs_from_the_defaults():
    assert make_solver("DPDP:threshold=0.001,beam=10000").label == "dpdp:threshold=0.001"


def test_a_path_may_hold_commas_and_is_made_absolute():
    solver = make_solver("dpdp:checkpoint=a, b/w.safetensors,beam=5")
    assert (solver.checkpoint, solver.beam) == (Path.cwd() / "a, b/w.safetensors", 5)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("dpdp:beam=0", "whole number .at least 1"),
        ("dpdp:beam=2.5", "whole number"),
        ("dpdp:beam=10,000", "not '10,000'"),
        ("dpdp:threshold=nan", "must be a number"),
        ("dpdp:beam", "key=value"),
        ("dpdp:beam=", "key=value"),
        ("dpdp:beam=1,beam=2", "given twice"),
    ],
)
def test_bad_values_are_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        make_solver(spec)
