"""Tables as LaTeX, with booktabs. What a user typed stays text."""

import re
import unicodedata

from routebench.report.formats import printable
from routebench.report.table import Cells, Table

_SYMBOLS = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a line break they would be its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"{}\textasciigrave{}",
    "±": r"$\pm$",
    "†": r"\dag{}",
}
# What plain pdflatex can set: these letters, and any ASCII letter under one of these accents.
_LETTERS, _ACCENTS = "ßæÆøØłŁœŒ", "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"


def latex(tables: list[Table]) -> str:
    return "\n".join([r"% Needs \usepackage{booktabs,graphicx}.", *map(_table, tables)])


def _table(table: Table) -> str:
    head = []
    if table.groups:
        width, starts = table.group_width, range(2, len(table.header) + 1, table.group_width)
        titles = (rf"\multicolumn{{{width}}}{{c}}{{{escape(title)}}}" for title in table.groups)
        rules = (rf"\cmidrule(lr){{{start}-{start + width - 1}}}" for start in starts)
        head = [" & ".join(["", *titles]) + r" \\", " ".join(rules)]
    blocks = [[*head, _line(table.header)]]
    blocks += [list(map(_line, rows)) for rows in (table.measured, table.published) if rows]
    lines = [
        r"\begin{table}[htbp]",
        rf"\caption{{{escape(table.title)}}}",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        r"\toprule",
        "\n\\midrule\n".join("\n".join(block) for block in blocks),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\smallskip\raggedright\scriptsize",
        *(rf"{escape(note)}\par" for note in table.notes),
        r"\end{table}",
        # In a comment only ^^ is still read, as the code of a character such as a line break.
        *(f"% {printable(command).replace('^', '^ ')}" for command in table.commands),
    ]
    return "\n".join(lines) + "\n"


def _line(cells: Cells) -> str:
    return " & ".join(map(escape, cells)) + r" \\"


def escape(text: str) -> str:
    plain = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"-(?=-)", "-{}", plain)  # two hyphens would become a dash


def _character(char: str) -> str:
    if char in _SYMBOLS:
        return _SYMBOLS[char]
    base, *accents = list(unicodedata.normalize("NFD", char))
    is_accented = base.isascii() and ord(char) < 0x180 and set(accents) <= set(_ACCENTS)
    return char if is_accented or char in _LETTERS else f"(U+{ord(char):04X})"
