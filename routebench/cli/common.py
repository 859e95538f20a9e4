"""What several commands share."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

ResultsFolder = Annotated[Path, typer.Option(metavar="DIR", help="The folder of stored results.")]
Limit = Annotated[str, typer.Option(metavar="N|all", help="How many instances.")]
Offset = Annotated[int, typer.Option(metavar="N", help="Instances to skip first.")]
Workers = Annotated[
    int | None,
    typer.Option(metavar="N", help="Solves at once.  [default: all cores]", show_default=False),
]
Problems = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Only this problem. Repeatable.")
]
Shared = Annotated[
    bool, typer.Option("--shared", help="Use only the instances that all rows were run on.")
]
Reference = Annotated[
    str, typer.Option(metavar="shipped|best|ROW", help="What gaps are measured against.")
]


def typed_command() -> str:
    return shlex.join(["routebench", *sys.argv[1:]])


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("\nInterrupted. Finished work is kept; the same command resumes.", file=sys.stderr)
        raise typer.Exit(130) from None
