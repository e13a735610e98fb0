"""The package behind `apply`: one task, from a stream to a stream."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, cast

from ._plan import Options, Plan, Source, Value
from ._toml import toml_pairs
from ._transform import Transform, package_keys

SOURCE, DESTINATION = "data", "rows"
MaxErrors = int | Literal["unlimited"]


class TaskKeys(TypedDict, total=False):
    """The keys of a package that bear on such a task. `columns` and `types` are the destination's."""

    select: Sequence[str] | None
    columns: Sequence[str] | None
    types: Mapping[str, str] | None
    copy_rest: bool | None
    connections: Mapping[str, str | os.PathLike[str]] | None
    lookups: Mapping[str, Mapping[str, Value]] | None


class ApplyOptions(TaskKeys, Options, total=False):
    pass


def transform_list(transforms: Transform | Iterable[Transform]) -> list[Transform]:
    listed = [transforms] if isinstance(transforms, Transform | str) else list(transforms)
    for transform in listed:
        if not isinstance(transform, Transform):
            raise TypeError(f"{transform!r} is not a transform; give dtspump.Transform(plugin, columns)")
    return listed


def plan_task(
    source: Source,
    transforms: Transform | Iterable[Transform],
    max_errors: MaxErrors,
    keys: Mapping[str, Any],
) -> Plan:
    task = {
        "name": "apply",
        "source": {"stream": SOURCE, "select": keys.get("select")},
        "destination": {"stream": DESTINATION, "columns": keys.get("columns"), "types": keys.get("types")},
        "transform": list(map(package_keys, transform_list(transforms))),
        "max_errors": max_errors,
        "copy_rest": keys.get("copy_rest"),
        "lookups": keys.get("lookups"),
    }
    text = "\n".join(toml_pairs({"connections": keys.get("connections"), "task": [task]}))
    options = cast(Options, {key: keys[key] for key in keys.keys() - TaskKeys.__optional_keys__})
    return Plan(options, "<apply>", text, is_generated=True, sources={SOURCE: source})
