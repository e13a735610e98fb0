from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import final

from ._plan import Plan

__all__ = ["VERSION", "Batch", "Pull", "check", "export_stream", "find_plugin", "main", "pull", "run"]

VERSION: str

@final
class Batch:
    """Some rows, for any library that takes Arrow data."""

    def __len__(self) -> int: ...
    def __arrow_c_schema__(self) -> object: ...
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]: ...
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...
    def narrowed(self, columns: Batch) -> Batch:
        """Its first columns, under the schema of `columns`."""

    def to_ipc(self) -> bytes:
        """The batch as an Arrow IPC stream."""

    @staticmethod
    def from_ipc(data: bytes) -> Batch:
        """The first batch of an Arrow IPC stream."""

@final
class Pull:
    """A run that moves as its rows are pulled."""

    def columns(self) -> Batch:
        """A batch with no rows."""

    def next(self) -> Batch | str:
        """The next rows, and after the last the report as JSON."""

    def cancel(self) -> None:
        """Stops the run, and waits for that unless another thread is in `next`."""

def run(plan: Plan) -> str:
    """Gives the report as JSON."""

def check(plan: Plan) -> str:
    """Gives the report as JSON."""

def pull(plan: Plan, destination: str) -> Pull | str:
    """Starts a run. One that cannot start gives its report as JSON."""

def export_stream(columns: Batch, batches: Iterator[Batch]) -> object:
    """An Arrow stream capsule, which leaves `batches` alone until its consumer asks for rows."""

def find_plugin(name: str) -> Path | None:
    """The file that a bare name finds on the plugin path."""

def main(arguments: Sequence[str], command: tuple[str, list[str]] | None = None) -> int:
    """Runs the command, which takes the process over. `command` starts its child processes."""
