"""The `routebench` program: its commands, and how errors reach the user."""

import gc
import signal
import sys
import warnings
from typing import Annotated

import typer

from routebench.cli import doctor, files, listing, pictures, results, run, train
from routebench.errors import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # importing rich would double the time of --help
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(run.run)
app.command()(results.table)
app.command()(results.compare)
app.command()(pictures.plot)
app.command()(pictures.report)
app.command()(run.reproduce)
app.command()(results.export)
app.command("import")(results.import_solutions)
app.command("list")(listing.list_names)
app.command()(doctor.doctor)
app.command()(doctor.conform)
app.command()(doctor.regress)
app.command()(files.check)
app.command()(files.generate)
app.add_typer(train.app, name="train")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        print(f"routebench {metadata.version('routebench')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Fair cost, gap and time tables for learned and classical routing solvers.

    Start with: routebench run --solver dpdp --problem vrp100
    """


def main() -> None:
    gc.set_threshold(100_000)  # imports and stores make many objects, and few cycles
    # A scheduler's SIGTERM cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="routebench")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
