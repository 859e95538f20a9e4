"""The `name:key=value,key=value` notation of solvers and problems.

Options are the fields of a dataclass. Their annotations give the type, and through
`msgspec.Meta` the range and the help text.
"""

import dataclasses
import math
import re
import typing
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from routebench.errors import InputError, unknown_name

Options = TypeVar("Options")

_MULTIPLIERS = {"k": 1e3, "m": 1e6}


def split_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Splits `name:key=value,...` into the name and the options, still as text."""
    name, _, tail = spec.partition(":")
    return name.strip(), split_options(tail, spec)


def split_options(text: str, spec: str) -> dict[str, str]:
    options: dict[str, str] = {}
    # Only a comma before another `key=` separates, so that a path may hold commas.
    for item in re.split(r",(?=\s*[\w-]+\s*=)", text) if text.strip() else []:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals or not value:
            raise InputError(f"In {spec!r}: write options as name:key=value,key=value.")
        if key in options:
            raise InputError(f"In {spec!r}: the option {key} is given twice.")
        options[key] = value
    return options


def build_options(kind: type[Options], owner: str, texts: dict[str, str]) -> Options:
    """Makes the dataclass `kind` from options typed by a user; `owner` is named in errors."""
    annotations = option_annotations(kind)
    values = {}
    for typed_key, text in texts.items():
        key = typed_key.replace("-", "_")
        if key not in annotations:
            raise unknown_name(f"{owner} option", typed_key, annotations)
        values[key] = _convert(text, annotations[key], f"{owner} option {key}")
    return kind(**values)


def option_names(kind: Any) -> list[str]:
    return [field.name for field in _option_fields(kind)]


def option_annotations(kind: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(kind, include_extras=True)
    return {field.name: hints[field.name] for field in _option_fields(kind)}


def option_help(kind: Any) -> list[tuple[str, Any, str]]:
    """The name, default and description of each option."""
    annotations = option_annotations(kind)
    return [
        (field.name, field.default, _schema(annotations[field.name]).get("description", ""))
        for field in _option_fields(kind)
    ]


def format_spec(name: str, options: Any) -> str:
    """The name with the options that differ from their defaults."""
    changed = [
        f"{field.name}={_as_typed(value)}"
        for field in _option_fields(options)
        if (value := getattr(options, field.name)) != field.default
    ]
    return f"{name}:{','.join(changed)}" if changed else name


def _as_typed(value: Any) -> str:
    if isinstance(value, bool | float):
        return str(value).lower().removesuffix(".0")
    return str(value)


def _option_fields(kind: Any) -> list[dataclasses.Field]:
    return [field for field in dataclasses.fields(kind) if field.metadata.get("option", True)]


def _schema(annotation: Any) -> dict[str, Any]:
    """The JSON schema of an annotation, less the `None` that only stands for "not given"."""
    schema = msgspec.json.schema(annotation, schema_hook=lambda _: {"type": "path"})
    (choice,) = [kind for kind in schema.get("anyOf", [schema]) if kind.get("type") != "null"]
    return {**schema, **choice}


def _convert(text: str, annotation: Any, what: str) -> Any:
    schema = _schema(annotation)
    if schema.get("type") == "path":
        return Path(text).expanduser().absolute()  # workers run in another folder
    if "enum" in schema and text not in schema["enum"]:
        raise unknown_name(f"value of {what}:", text, schema["enum"])
    try:
        is_number = schema.get("type") in ("integer", "number")
        return msgspec.convert(_number(text) if is_number else text, annotation, strict=False)
    except (ValueError, msgspec.ValidationError):
        raise InputError(f"The {what} must be {_expected(schema)}, not {text!r}.") from None


def _number(text: str) -> float:
    """Reads 10000, 10_000, 1e4 and 10K alike."""
    multiplier = _MULTIPLIERS.get(text[-1].lower())
    number = float(text[:-1]) * multiplier if multiplier else float(text)
    if not math.isfinite(number):
        raise ValueError(text)
    return int(number) if number.is_integer() else number


def _expected(schema: dict[str, Any]) -> str:
    nouns = {"integer": "a whole number", "number": "a number", "boolean": "true or false"}
    limits = {"minimum": "at least", "exclusiveMinimum": "above", "maximum": "at most"}
    bounds = [f"{words} {schema[key]:,}" for key, words in limits.items() if key in schema]
    noun = nouns.get(schema.get("type", ""), "text")
    return f"{noun} ({' and '.join(bounds)})" if bounds else noun
