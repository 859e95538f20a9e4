"""The errors that users see, and the wording of a misspelt name."""

import difflib
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """Bad usage or input. The command line prints the message and exits with status 2."""


class SetupFailed(InputError):
    """A solver is there, and broke before its first solve."""


class InputWarning(UserWarning):
    """Part of the input was passed over."""


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=3)


def unknown_name(what: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among `valid`, with the nearest ones that are."""
    choices = list(valid)
    listing = f" Valid: {', '.join(choices)}." if choices else " There are none."
    return InputError(f"Unknown {what} {name!r}.{nearest_hint(name, choices)}{listing}")


def nearest_hint(name: str, valid: Iterable[str]) -> str:
    choices = {choice.lower(): choice for choice in valid}
    nearest = difflib.get_close_matches(name.lower(), choices, n=3, cutoff=0.5)
    return f" Did you mean {' or '.join(choices[match] for match in nearest)}?" if nearest else ""


class AboutNode(Exception):
    """An error whose text may say `{node}`, so that it can be told in a file's numbering."""

    def __init__(self, text: str, node: int = 0) -> None:
        super().__init__(text.replace("{node}", str(node)))
        self.node = node
        self._text = text

    def naming(self, label: str) -> str:
        return self._text.replace("{node}", label)


class BadNode(AboutNode, InputError):
    """One node makes an instance impossible."""
