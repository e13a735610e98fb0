"""Failures as exceptions that carry their data."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from ._report import Report, make_report

if TYPE_CHECKING:
    from ._rows import Rows


class Error(Exception):
    """A run failed. An attribute is `None` where it is not known."""

    code: str = "internal"
    """`package`, `plugin`, `file`, `database`, `stream`, `transform`, `aborted`, `too_many_errors`,
    `cancelled`, `crashed`, `time_limit` or `internal`."""
    task: str | None = None
    row: int | None = None
    column: str | None = None
    plugin: str | None = None
    rows_committed: int = 0
    report: Report | None = None
    rejects: Rows | None = None
    """From `apply`, the rows that had failed. A pickle leaves them out."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, vars(self) | {"rejects": None}


class PackageError(Error):
    """The package is wrong, or does not fit its files, tables or streams."""

    code = "package"


class PluginError(Error):
    """A plugin did not load or start, or refused its columns."""

    code = "plugin"


class TooManyErrors(Error):
    """More rows failed than `max_errors` allows."""

    code = "too_many_errors"


class Cancelled(Error):
    """The run was cancelled."""

    code = "cancelled"


class Crashed(Error):
    """The process of an isolated run crashed or exited."""

    code = "crashed"


class TimeLimit(Error):
    """An isolated run outlasted its time limit."""

    code = "time_limit"


class RejectsWarning(UserWarning):
    """Rows failed, and nothing kept them or looked at them."""


KINDS = {kind.code: kind for kind in Error.__subclasses__()}


def report_or_raise(report_json: str, rejects: Rows | None = None) -> Report:
    data = json.loads(report_json)
    report, failure = make_report(data), data["failure"]
    if failure is None:
        return report
    error = KINDS.get(failure["code"], Error)(failure.pop("message"))
    vars(error).update(failure, report=report, rejects=rejects)
    raise error
