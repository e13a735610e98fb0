"""The arguments that all calls share, checked and put as the native module takes them."""

import json
import logging
import os
import sys
import threading
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Protocol, TypedDict
from uuid import UUID

from ._native import Batch
from ._report import LogLine, Progress, RowError, make
from ._rows import Spool

logger = logging.getLogger("dtspump")
logger.addHandler(logging.NullHandler())


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self) -> tuple[object, object]: ...


Source = ArrowStream | ArrowArray
Destination = Spool | Callable[[Batch], object]
Value = bool | int | float | Decimal | str | bytes | date | time | UUID | os.PathLike[str] | None


class Options(TypedDict, total=False):
    variables: Mapping[str, Value] | None
    threads: int | None
    on_error: Callable[[RowError], object] | None
    on_log: Callable[[LogLine], object] | None
    on_progress: Callable[[Progress], object] | None
    cancel: threading.Event | None
    isolate: bool
    time_limit: float | None


@dataclass
class Listener:
    """The native module calls this with each event, as JSON."""

    options: Options

    def row_failed(self, event: str) -> None:
        if callback := self.options.get("on_error"):
            error = json.loads(event)
            callback(make(RowError, error | {"values": dict(error["values"] or ())}))

    def log(self, event: str) -> None:
        (self.options.get("on_log") or to_logger)(make(LogLine, json.loads(event)))

    def progress(self, event: str) -> None:
        if callback := self.options.get("on_progress"):
            callback(make(Progress, json.loads(event)))

    def is_cancelled(self) -> bool:
        event = self.options.get("cancel")
        return event is not None and event.is_set()


def to_logger(line: LogLine) -> None:
    place = [f"row {line.row}: "] if line.row else []
    place += [f"transform {line.transform}: "] if line.transform else []
    logger.log(getattr(logging, line.level.upper()), "%s%s", "".join(place), line.text)


class Sink:
    """The native module calls this with a destination's columns, rows and end."""

    def __init__(self, destination: Destination) -> None:
        if not isinstance(destination, Spool) and not callable(destination):
            kind = type(destination).__name__
            raise TypeError(f"a {kind} cannot take rows; give a dtspump.Spool or a function of a batch")
        self.spool = destination if isinstance(destination, Spool) else None
        self.take = destination._write if isinstance(destination, Spool) else destination
        self.rows = 0

    def prepare(self, columns: Batch) -> None:
        if self.spool:
            self.spool._prepare(columns)

    def write(self, batch: Batch) -> None:
        self.rows += len(batch)
        self.take(batch)

    def narrow(self, columns: Batch) -> None:
        if self.spool:
            self.spool._narrow(columns)

    def finish(self) -> None:
        if self.spool:
            self.spool._finish()


@dataclass
class Plan:
    """One job. `Plan` in src/job.rs reads its attributes."""

    options: Options
    path: str
    """The package's file, or where its text is taken to be."""
    text: str | None
    is_generated: bool = False
    task: str | None = None
    start: str = "fresh"
    retry: str | os.PathLike[str] | None = None
    sources: dict[str, Source] = field(default_factory=dict)
    destinations: dict[str, Sink] = field(default_factory=dict)
    rejects: dict[str, Sink] = field(default_factory=dict)

    def __post_init__(self) -> None:
        options = self.options
        for unknown in options.keys() - Options.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {unknown!r}")
        if self.start not in ("fresh", "resume", "restart"):
            raise ValueError(f"start is {self.start!r}; give 'fresh', 'resume' or 'restart'")
        if self.retry is not None and self.start != "fresh":
            raise ValueError(f"a retry cannot also {self.start}; leave out one of them")
        self.threads = options.get("threads")
        if self.threads is not None and self.threads < 1:
            raise ValueError(f"threads is {self.threads}; give 1 or more, or None for one a core")
        for source in self.sources.values():
            check_source(source)
        self.table_lengths = {name: table_length(source) for name, source in self.sources.items()}
        variables = options.get("variables") or {}
        self.variables = [(name, *type_and_text(name, value)) for name, value in variables.items()]
        self.listener = Listener(options)
        self.wants_errors = options.get("on_error") is not None
        seconds = options.get("time_limit")
        self.command = own_command() if options.get("isolate", seconds is not None) else None
        if seconds is not None and self.command is None:
            raise ValueError("only an isolated run can be held to a time_limit; leave out isolate=False")
        if seconds is not None and not 0 < seconds < 1e9:
            raise ValueError(
                f"time_limit is {seconds}; give a number of seconds above 0, or None for no limit"
            )
        self.time_limit = None if seconds is None else timedelta(seconds=seconds)


def own_command() -> tuple[str, list[str]]:
    """Starts this very copy's native module alone, since the rest takes five times as long to import."""
    # Python's own handler would turn a Ctrl-C, which the command has dealt with, into a traceback at the end.
    code = (
        "import _signal, sys; _signal.signal(_signal.SIGINT, _signal.SIG_DFL); "
        "sys.path.append(sys.argv.pop(1)); import _native; sys.exit(_native.main(sys.argv))"
    )
    return sys.executable, ["-P", "-S", "-c", code, os.path.dirname(__file__)]


def check_source(source: object) -> None:
    if not hasattr(source, "__arrow_c_stream__") and not hasattr(source, "__arrow_c_array__"):
        raise TypeError(
            f"a {type(source).__name__} is not Arrow data; give an object with __arrow_c_stream__ or "
            "__arrow_c_array__, such as a pyarrow table or reader, a Polars DataFrame, "
            "a LazyFrame's collect_batches() or a DuckDB relation"
        )


def table_length(data: object) -> int | None:
    """None for a stream. A DuckDB relation has a length too, but would run its query for it."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    return len(data) if isinstance(data, Sized) and libraries & {"pandas", "polars", "pyarrow"} else None


def type_and_text(name: str, value: object) -> tuple[str, str | None]:
    match value:
        case None | str():
            return "text", value
        case bool():
            return "bool", str(value)
        case Integral():
            return "int64" if int(value) < 1 << 63 else "uint64", str(int(value))
        case Real():
            return "float64", repr(float(value))
        case Decimal():
            text = format(value, "f")
            return f"decimal(38,{len(text.partition('.')[2])})", text
        case bytes():
            return "binary", value.hex()
        case datetime():
            return "timestamp" if value.utcoffset() is None else "timestamptz", value.isoformat()
        case date():
            return "date", value.isoformat()
        case time():
            return "time", value.isoformat()
        case UUID():
            return "uuid", str(value)
        case os.PathLike():
            return "text", os.fsdecode(value)
    raise TypeError(f"variable {name!r} cannot hold a {type(value).__name__}; give one plain value")
