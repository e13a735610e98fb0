"""Runs and checks packages."""

import os
import warnings
from collections.abc import Mapping
from typing import Literal, Unpack

from . import _native
from ._errors import RejectsWarning, report_or_raise
from ._plan import Destination, Options, Plan, Sink, Source
from ._report import Report

Place = str | os.PathLike[str]


def run(
    package: Place,
    *,
    folder: Place | None = None,
    task: str | None = None,
    start: Literal["fresh", "resume", "restart"] = "fresh",
    retry: Place | None = None,
    sources: Mapping[str, Source] | None = None,
    destinations: Mapping[str, Destination] | None = None,
    rejects: Mapping[str, Destination] | None = None,
    **options: Unpack[Options],
) -> Report:
    """Runs a package, and raises `Error` if it fails.

    `package` is a path or, if it has a line break, the text, whose paths start at `folder`. `sources` and
    `destinations` are its streams by name, and `rejects` takes the failed rows of the source of that name.
    """
    plan = Plan(
        options,
        *path_and_text(package, folder),
        task=task,
        start=start,
        retry=retry,
        sources=dict(sources or {}),
        destinations=sinks(destinations),
        rejects=sinks(rejects),
    )
    for name in plan.rejects.keys() - plan.sources.keys():
        raise ValueError(f"rejects names {name!r}, which is not one of the sources")
    report = report_or_raise(_native.run(plan))
    unkept = sum(task.rows_failed for task in report.tasks if task.rejects is None)
    unkept -= sum(sink.rows for sink in plan.rejects.values())
    if unkept > 0 and not plan.wants_errors:
        advice = "name a `rejects` file in the task, or pass on_error"
        warnings.warn(f"{unkept} of the rows failed, and nothing kept them; {advice}", RejectsWarning, 2)
    return report


def check(
    package: Place,
    *,
    folder: Place | None = None,
    task: str | None = None,
    sources: Mapping[str, Source] | None = None,
    destinations: Mapping[str, Destination] | None = None,
    **options: Unpack[Options],
) -> Report:
    """Connects, loads plugins and validates columns as `run` would, and writes nothing.

    Each task's report has its destination's columns, and a `Spool` gets its Arrow schema.
    """
    plan = Plan(
        options,
        *path_and_text(package, folder),
        task=task,
        sources=dict(sources or {}),
        destinations=sinks(destinations),
    )
    return report_or_raise(_native.check(plan))


def path_and_text(package: Place, folder: Place | None) -> tuple[str, str | None]:
    if isinstance(package, str) and "\n" in package:
        return os.path.join(folder or "", "<text>"), package
    if folder is not None:
        raise ValueError("the paths of a package file start at its own folder; leave out `folder`")
    return os.fspath(package), None


def sinks(destinations: Mapping[str, Destination] | None) -> dict[str, Sink]:
    return {name: Sink(destination) for name, destination in (destinations or {}).items()}
