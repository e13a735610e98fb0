"""Keeps failed rows from vanishing unnoticed."""

import warnings
from dataclasses import dataclass

from ._errors import RejectsWarning
from ._plan import Sink


@dataclass
class Watch:
    """Whether anybody has learnt of the rows that failed."""

    rejects: Sink
    is_seen: bool
    file: str
    line: int

    def warn(self) -> None:
        if self.rejects.rows and not self.is_seen:
            message = f"{self.rejects.rows} of the rows failed, and nothing read .rejects or .report"
            # With no registry, each loss is told, and not just the first at that line.
            warnings.warn_explicit(message, RejectsWarning, self.file, self.line)
