"""What all plots share: panels, the look of a row, and saving."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from routebench.errors import InputError
from routebench.report.formats import printable
from routebench.report.summary import Row, Tables

FORMATS = ("png", "svg", "pdf")
MAX_PANELS = 36
_STYLE: Any = {
    "text.parse_math": False,  # a name with dollar signs stays text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "0.9",
    "axes.axisbelow": True,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "svg.hashsalt": "routebench",
}
_MARKERS = "osD^vP*X<>"
_LINES = ("-", "--", "-.", ":")
_LONGEST_NAME = 60


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        yield


def panels(count: int, width: float, height: float, across: int = 2) -> tuple[Figure, list[Any]]:
    if count > MAX_PANELS:
        raise InputError(f"That is {count} panels, and {MAX_PANELS} fit. Choose with --problem.")
    columns = min(count, across)
    rows = math.ceil(count / columns)
    figure = Figure((width * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, k + 1) for k in range(count)]


def looks(rows: list[Row], tables: Tables) -> list[dict[str, Any]]:
    """A colour for each solver in the figure, and a marker and line for each of its rows."""
    palette = [*matplotlib.color_sequences["tab10"], *matplotlib.color_sequences["tab20b"]]
    families = sorted({row.family or row.label for row in chain(*tables.values())})
    seen: dict[str, int] = {}
    styles = []
    for row in rows:
        family = row.family or row.label
        variant = seen[family] = seen.get(family, -1) + 1
        styles.append(
            {
                "color": palette[families.index(family) % len(palette)],
                "marker": _MARKERS[variant % len(_MARKERS)],
                "linestyle": _LINES[variant % len(_LINES)],
            }
        )
    return styles


def name(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _LONGEST_NAME else f"{text[:35]}...{text[-22:]}"


def legend(axes: Any, entries: list[tuple[Any, str]]) -> None:
    if entries:
        handles, texts = zip(*entries, strict=True)
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        axes.legend(handles, list(map(name, texts)), frameon=False, fontsize=8, **place)


def plain_numbers(axis: Any) -> None:
    """On a logarithmic axis, whose usual labels are mathematical text."""
    low, high = axis.get_view_interval()
    if axis.get_scale() == "log" and high < 100 * low:  # which may hold no power of ten
        is_narrow = high < 4 * low
        axis.set_major_locator(MaxNLocator(5) if is_narrow else LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def rendered(figure: Figure, format: str) -> bytes:
    buffer = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    figure.savefig(buffer, format=format, dpi=150, metadata=undated)
    return buffer.getvalue()
