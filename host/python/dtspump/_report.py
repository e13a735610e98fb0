"""What a run tells its caller."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, TypeVar

Status = Literal["ok", "ok_with_errors", "too_many_errors", "aborted", "cancelled", "failed"]
Record = TypeVar("Record", "TaskReport", "RowError", "LogLine", "Progress")


@dataclass(frozen=True)
class TaskReport:
    """What one task did. Each source row that is read is written, skipped or failed."""

    name: str
    status: Status
    rows_read: int
    rows_written: int
    rows_skipped: int
    rows_failed: int
    rows_recovered: int
    destination_rows: int
    """The rows that were committed."""
    batches: int
    queries: dict[str, dict[str, int]]
    """The `runs` and `rows_affected` of each query."""
    seconds: float
    rejects: Path | None
    """The rejects file, if a row was put there."""
    resumable: bool
    columns: dict[str, str]
    """The destination's columns and their types."""
    dependent_transforms: list[str]
    """The transforms that are not row-independent."""
    inner: dict[str, Any] | None = None
    """The counts and `rejects` of the packages that its transforms ran, if they ran any."""
    kind: Literal["pump", "sql"] = "pump"


@dataclass(frozen=True)
class Report:
    """What a run did. Its counts are the sums over its tasks."""

    status: Status
    tasks: list[TaskReport]
    variables: dict[str, Any]
    """As the run left them, less the secret ones. What JSON has no exact form for is text."""

    @property
    def rows_read(self) -> int:
        return sum(task.rows_read for task in self.tasks)

    @property
    def rows_written(self) -> int:
        return sum(task.rows_written for task in self.tasks)

    @property
    def rows_skipped(self) -> int:
        return sum(task.rows_skipped for task in self.tasks)

    @property
    def rows_failed(self) -> int:
        return sum(task.rows_failed for task in self.tasks)


@dataclass(frozen=True)
class RowError:
    """Why one row failed."""

    row: int
    """From 1."""
    file: str | None
    """The file that has the row, if the source is several."""
    line: int | None
    side: Literal["source", "transform", "destination"]
    transform: str | None
    column: str | None
    value: str | None
    message: str
    values: dict[str, str | None]
    """The source row as text. It is empty if the row could not be read, or a transform withheld it."""
    record: str | None
    """A row that could not be read, as its file has it."""


@dataclass(frozen=True)
class LogLine:
    """A line from a transform, or with no `transform` a choice that the pump made."""

    level: Literal["debug", "info", "warning", "error"]
    transform: str | None
    row: int | None
    text: str


@dataclass(frozen=True)
class Progress:
    """How far a task has come."""

    rows_read: int
    bytes_read: int
    bytes_total: int | None


def make(kind: type[Record], data: dict[str, Any]) -> Record:
    return kind(**{field.name: data[field.name] for field in fields(kind)})


def make_report(data: dict[str, Any]) -> Report:
    def make_task(task: dict[str, Any]) -> TaskReport:
        rejects = task["rejects"] and Path(task["rejects"])
        return make(
            TaskReport, task | task["counts"] | {"rejects": rejects, "columns": dict(task["columns"])}
        )

    return Report(data["status"], list(map(make_task, data["tasks"])), data["variables"])
