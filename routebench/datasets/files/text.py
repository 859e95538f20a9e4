"""Numbered lines and numbers, so that every error can name its line."""

import gzip
import zlib
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from routebench.errors import InputError

MAX_FILE_BYTES = 500_000_000
MAX_NODES = 1_000_000
MAX_MATRIX_NODES = 5000

_BLOCK = 1_000_000


class Line(NamedTuple):
    number: int
    text: str

    def error(self, problem: str) -> InputError:
        return InputError(f"line {self.number}: {problem}")


def read_text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            blocks = iter(lambda: file.read(_BLOCK), "")
            text = "".join(islice(blocks, MAX_FILE_BYTES // _BLOCK + 1))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"it is not a whole gzip file ({error}).") from None
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"it is larger than {MAX_FILE_BYTES // 10**6} MB.")
    if "\0" in text:
        raise InputError("it is not UTF-8 text. Save it as plain text or CSV, in UTF-8.")
    return text


def read_lines(path: Path) -> list[Line]:
    """The lines that are neither blank nor `#` comments, stripped."""
    numbered = enumerate(map(str.strip, read_text(path).split("\n")), 1)
    lines = [Line(number, text) for number, text in numbered if text and text[0] != "#"]
    if not lines:
        raise InputError("it is empty.")
    return lines


def numbers(lines: list[Line], exponent: int = 0) -> np.ndarray:
    """Every number on the lines, in order, times 10**exponent with no rounding error."""
    tokens = " ".join(line.text for line in lines).split()
    try:
        if exponent:
            return np.array([float(Decimal(token).scaleb(exponent)) for token in tokens])
        return np.array(tokens, dtype=np.float64)
    except (ValueError, ArithmeticError):
        for line in lines:
            for token in line.text.split():
                if not is_number(token):
                    raise line.error(f"{token[:40]!r} is not a number.") from None
        raise lines[0].error("a number from here on is out of range.") from None


def number_rows(lines: list[Line], columns: str, exponent: int = 0) -> np.ndarray:
    """One row a line. `columns` names what each holds, separated by commas."""
    width = columns.count(",") + 1
    for line in lines:
        if (found := len(line.text.split())) != width:
            raise line.error(f"expected {width} numbers ({columns}), found {found}.")
    return numbers(lines, exponent).reshape(-1, width)


def whole_number(line: Line, text: str, what: str, highest: int) -> int:
    if not (is_number(text) and float(text).is_integer() and 1 <= float(text) <= highest):
        raise line.error(f"{what} must be a whole number from 1 to {highest:,}, not {text[:40]!r}.")
    return int(float(text))


def is_number(token: str) -> bool:
    try:
        float(token)
    except ValueError:
        return False
    return True
