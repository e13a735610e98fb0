"""A data pump that runs your own native code on every row.

`run` runs a package, and `apply` runs transforms over Arrow data. `dtspump.spark` does that on a cluster.
"""

from ._apply import Result, apply
from ._errors import (
    Cancelled,
    Crashed,
    Error,
    PackageError,
    PluginError,
    RejectsWarning,
    TimeLimit,
    TooManyErrors,
)
from ._native import VERSION as __version__
from ._native import Batch
from ._report import LogLine, Progress, Report, RowError, TaskReport
from ._rows import Rows, Spool
from ._run import check, run
from ._transform import Transform

__all__ = [
    "Batch",
    "Cancelled",
    "Crashed",
    "Error",
    "LogLine",
    "PackageError",
    "PluginError",
    "Progress",
    "RejectsWarning",
    "Report",
    "Result",
    "RowError",
    "Rows",
    "Spool",
    "TaskReport",
    "TimeLimit",
    "TooManyErrors",
    "Transform",
    "__version__",
    "apply",
    "check",
    "run",
]
