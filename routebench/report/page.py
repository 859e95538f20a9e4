"""One HTML page with every table and plot. It loads nothing from elsewhere."""

import base64
from collections.abc import Callable, Iterator
from html import escape
from pathlib import Path
from string import Template

from matplotlib.figure import Figure

from routebench.errors import InputError
from routebench.report.formats import printable
from routebench.report.plots import figures, quality, solutions
from routebench.report.summary import Row, Tables
from routebench.report.table import Cells, Table, build_table

_DRAWN_ROWS = 3  # whose solutions are shown, the best first


def page(tables: Tables, curves: list[Path], workspace: Path) -> str:
    sections = [
        f'<section id="p{k}">{_table(build_table(problem, rows))}'
        f"{''.join(_plots(problem, rows, workspace))}</section>"
        for k, (problem, rows) in enumerate(tables.items())
    ]
    if curves:
        picture = _picture("Learning curves", lambda: quality.learning_curves(curves))
        sections.append(f"<section><h2>Training</h2>{picture}</section>")
    links = (f'<a href="#p{k}">{_text(problem)}</a>' for k, problem in enumerate(tables))
    template = Template(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.substitute(links=" ".join(links), sections="\n".join(sections))


def _table(table: Table) -> str:
    def body(rows: list[Cells], kind: str) -> str:
        lines = (
            f"<tr{' class=failed' * cells[1].startswith('!')}>"
            + "".join(f"<td>{_text(cell)}</td>" for cell in cells)
            + "</tr>"
            for cells in rows
        )
        return f'<tbody class="{kind}">{"".join(lines)}</tbody>'

    header = "".join(f"<th><button>{_text(title)}</button></th>" for title in table.header)
    notes = [f"<li{' class=failed' * one.startswith('!')}>{_text(one)}</li>" for one in table.notes]
    return (
        f"<h2>{_text(table.title)}</h2><table><thead><tr>{header}</tr></thead>"
        f"{body(table.measured, 'measured')}{body(table.published, 'published')}</table>"
        f"<ul>{''.join(notes)}</ul><pre>{'<br>'.join(map(_text, table.commands))}</pre>"
    )


def _plots(problem: str, rows: list[Row], workspace: Path) -> Iterator[str]:
    alone = {problem: rows}
    yield _picture("Gap against time", lambda: quality.gap_against_time(alone))
    if any(solve.incumbents for row in rows for solve in row.solves):
        yield _picture("Anytime curves", lambda: quality.anytime(alone))
    if len(rows) > 1:
        yield _picture("Performance profile", lambda: quality.profile(alone))
    yield _picture("Solutions", lambda: solutions.routes(rows[:_DRAWN_ROWS], None, workspace))


def _picture(title: str, draw: Callable[[], Figure]) -> str:
    try:
        with figures.style():
            data = base64.b64encode(figures.rendered(draw(), "svg")).decode()
    except InputError as error:
        return f"<p>{title} cannot be drawn: {_text(str(error))}</p>"
    return f'<h3>{title}</h3><img alt="{title}" src="data:image/svg+xml;base64,{data}">'


def _text(text: str) -> str:
    return escape(printable(text))
