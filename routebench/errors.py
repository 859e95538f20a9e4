"""The error that users see, and the wording of a misspelt name."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad usage or input. The command line prints the message and exits with status 2."""


def unknown_name(what: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among `valid`, with the nearest ones that are."""
    choices = list(valid)
    nearest = difflib.get_close_matches(name.lower(), choices, n=3, cutoff=0.5)
    hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
    listing = f" Valid: {', '.join(choices)}." if choices else " There are none."
    return InputError(f"Unknown {what} {name!r}.{hint}{listing}")
