"""A run that moves only as its rows are read."""

import threading
import weakref
from collections.abc import Iterator

from . import _native
from ._errors import Cancelled, report_or_raise
from ._native import Batch
from ._plan import Plan
from ._report import Report
from ._rows import Rows, Spool
from ._task import DESTINATION
from ._watch import Watch


class LazyRun(Rows):
    """Its one reader pulls the rows. If the end is needed before that is done, the rest are spooled."""

    def __init__(self, plan: Plan, rejects: Spool, watch: Watch) -> None:
        started = _native.pull(plan, DESTINATION)
        if isinstance(started, str):
            report_or_raise(started)
        assert isinstance(started, _native.Pull)
        self._pull, self._rejects, self._watch = started, rejects, watch
        self._lock = threading.RLock()
        self._rest = Spool()
        self._has_had_reader = self._has_reader = False
        self.report: Report | None = None
        self._failure: BaseException | None = None
        # At exit too, so that no thread is left in a plugin while the process is torn down.
        weakref.finalize(self, started.cancel)

    def _columns(self) -> Batch:
        return self._pull.columns()

    def __iter__(self) -> Iterator[Batch]:
        with self._lock:
            self._raise_failure()
            if self._has_had_reader:
                raise ValueError(
                    "the rows of a lazy result can be read once, and that has begun; "
                    "leave out lazy=True to read them again"
                )
            self._has_had_reader = self._has_reader = self.report is None
        try:
            while (batch := self._next()) is not None:
                yield batch
            yield from self._rest
        finally:
            self._has_reader = False

    def finish(self) -> Report:
        with self._lock:
            try:
                while (batch := self._next()) is not None:
                    if self._has_reader or not self._has_had_reader:
                        self._rest._write(batch)
            except BaseException as failure:
                self._fail(failure)
                raise
            assert self.report is not None
            return self.report

    def close(self) -> None:
        if self.report is None:
            self._fail(Cancelled("the result was closed before its run had ended"))

    def _next(self) -> Batch | None:
        with self._lock:
            self._raise_failure()
            if self.report is not None:
                return None
            try:
                pulled = self._pull.next()
                if isinstance(pulled, Batch):
                    return pulled
                self._rest._finish()
                self.report = report_or_raise(pulled, self._rejects)
                return None
            except BaseException as failure:
                self._watch.is_seen = True
                self._fail(failure)
                raise

    def _fail(self, failure: BaseException) -> None:
        """A batch may have been dropped on the way, so the run cannot be taken up again."""
        if self._failure is None:
            is_error = isinstance(failure, Exception)
            self._failure = failure if is_error else Cancelled("the run was interrupted")
        self._pull.cancel()

    def _raise_failure(self) -> None:
        if self._failure is not None:
            raise self._failure
