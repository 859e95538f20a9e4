"""Reads the TSPTW matrix format: the node count, the travel times, then a window a node."""

from routebench.datasets.files.fields import Fields
from routebench.datasets.files.text import MAX_MATRIX_NODES, Line, numbers, whole_number


def looks_like_tsptw_matrix(lines: list[Line]) -> bool:
    return lines[0].text.isdecimal()


def read_tsptw_matrix(lines: list[Line]) -> Fields:
    nodes = whole_number(lines[0], lines[0].text, "the node count", MAX_MATRIX_NODES)
    values = numbers([line for line in lines[1:] if line.text.upper() != "EOF"])
    if len(values) != nodes * (nodes + 2):
        raise lines[-1].error(
            f"the file ends after {len(values):,} numbers, but a TSPTW of {nodes} nodes has "
            f"{nodes**2:,} travel times and {2 * nodes} window ends."
        )
    matrix, windows = values[: nodes**2].reshape(nodes, nodes), values[nodes**2 :].reshape(nodes, 2)
    return Fields(matrix, "explicit", windows=windows)
