"""Writes Python values as TOML, so that the host's one reader checks them."""

import json
import os
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from numbers import Integral, Real


def toml_value(value: object) -> str:
    """A key whose value is `None` is left out."""
    match value:
        case bool():
            return str(value).lower()
        case str():
            return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
        case Integral():
            return str(int(value))
        case Real():
            return repr(float(value))
        case date() | time():
            return value.isoformat()
        case Decimal():
            return toml_value(format(value, "f"))
        case os.PathLike():
            return toml_value(os.fsdecode(value))
        case Mapping():
            return "{" + ", ".join(toml_pairs(value)) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(toml_value, value)) + "]"
    raise TypeError(
        f"a package cannot hold a {type(value).__name__}; give text, a number, a date, a list or a dict"
    )


def toml_pairs(table: Mapping[str, object]) -> list[str]:
    return [f"{toml_value(key)} = {toml_value(value)}" for key, value in table.items() if value is not None]
