"""Reads Solomon's VRPTW format, which Gehring and Homberger's instances share."""

import numpy as np

from routebench.datasets.files.fields import Fields
from routebench.datasets.files.text import Line, is_number, number_rows, whole_number


def looks_like_solomon(lines: list[Line]) -> bool:
    return any(line.text.upper().startswith("VEHICLE") for line in lines[:5])


def read_solomon(lines: list[Line]) -> Fields:
    start = next(k for k, line in enumerate(lines) if line.text.upper().startswith("VEHICLE"))
    body = [line for line in lines[start:] if line.text.upper() != "EOF"]
    # The fleet's line and then the customers' follow their headings, whose wording varies.
    numeric = [k for k, line in enumerate(body) if is_number(line.text.split()[0])]
    if len(numeric) < 2:
        raise lines[-1].error("the file ends before its customers.")
    fleet, customers = body[numeric[0]], body[numeric[1] :]
    capacity = number_rows([fleet], "vehicles, capacity")[0, 1]
    rows = number_rows(customers, "number, x, y, demand, ready time, due date, service time")
    first_number = int(rows[0, 0] == 1)
    if (misplaced := rows[:, 0] != np.arange(len(rows)) + first_number).any():
        position = int(misplaced.argmax())
        raise customers[position].error(f"expected customer number {position + first_number}.")
    return Fields(
        rows[:, 1:3],
        "truncate1",
        demands=rows[:, 3],
        capacity=capacity,
        vehicles=whole_number(fleet, fleet.text.split()[0], "the number of vehicles", 10**9),
        windows=rows[:, 4:6],
        service=rows[:, 6],
        first_number=first_number,
        lines=[line.number for line in customers],
    )
