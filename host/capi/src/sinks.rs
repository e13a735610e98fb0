//! `dtspump_sinks`, as an observer. The header numbers levels and sides in the order of `LogLevel` and `Side`.

use std::ffi::{c_char, c_int};

use dtspump::{Flow, LogLine, Observer, Progress, RowError};

use crate::border::{CArena, UserData, sized};
use crate::call::OK;
use crate::job::{JobHandle, set_up};
use crate::value::CPair;

#[repr(C)]
struct CRowError {
    side: c_int,
    message: *const c_char,
    row: u64,
    line: u64,
    transform: *const c_char,
    column: *const c_char,
    value: *const c_char,
    fields: *const CPair,
    field_count: usize,
    record: *const c_char,
}

#[repr(C)]
struct CLogLine {
    level: c_int,
    text: *const c_char,
    transform: *const c_char,
    row: u64,
}

#[repr(C)]
struct CProgress {
    rows_read: u64,
    bytes_read: u64,
    bytes_total: u64,
}

type Sink<T> = Option<extern "C" fn(UserData, *const T) -> c_int>;

#[repr(C)]
struct CSinks {
    size: usize,
    context: UserData,
    task_started: Sink<c_char>,
    notice: Sink<c_char>,
    log: Sink<CLogLine>,
    row_failed: Sink<CRowError>,
    progress: Sink<CProgress>,
    tick: Option<extern "C" fn(UserData) -> c_int>,
}

fn flow(code: Option<c_int>) -> Flow {
    if code.is_none_or(|code| code == OK) { Flow::Continue } else { Flow::Stop }
}

impl CSinks {
    fn notify<T>(&self, sink: Sink<T>, event: impl FnOnce(&mut CArena) -> T) -> Flow {
        let mut arena = CArena::default();
        flow(sink.map(|sink| sink(self.context, &event(&mut arena))))
    }

    fn notify_text(&self, sink: Sink<c_char>, text: &str) -> Flow {
        flow(sink.map(|sink| sink(self.context, CArena::default().text(text))))
    }
}

impl Observer for CSinks {
    fn task_started(&mut self, name: &str) -> Flow {
        self.notify_text(self.task_started, name)
    }

    fn notice(&mut self, text: &str) -> Flow {
        self.notify_text(self.notice, text)
    }

    fn log(&mut self, line: &LogLine) -> Flow {
        self.notify(self.log, |arena| CLogLine {
            level: line.level as c_int,
            text: arena.text(&*line.text),
            transform: arena.text(&*line.transform),
            row: line.row.unwrap_or(0),
        })
    }

    fn row_failed(&mut self, error: &RowError) -> Flow {
        let values = error.failed_row.as_ref().map_or(&[][..], |row| &row.values);
        self.notify(self.row_failed, |arena| CRowError {
            side: error.side as c_int,
            message: arena.text(&*error.message),
            row: error.row,
            line: error.line.unwrap_or(0),
            transform: arena.text(error.transform.as_deref()),
            column: arena.text(error.column.as_deref()),
            value: arena.text(error.value.as_deref()),
            fields: arena.fields(values.iter().map(|(name, text)| (name.as_str(), text.as_ref()))),
            field_count: values.len(),
            record: arena.text(error.failed_row.as_ref().and_then(|row| row.record.as_deref())),
        })
    }

    fn progress(&mut self, Progress { rows_read, bytes_read, bytes_total, .. }: Progress) -> Flow {
        let bytes_total = bytes_total.unwrap_or(0);
        self.notify(self.progress, |_| CProgress { rows_read, bytes_read, bytes_total })
    }

    fn tick(&mut self) -> Flow {
        flow(self.tick.map(|tick| tick(self.context)))
    }

    fn wants_rows(&self) -> bool {
        self.row_failed.is_some()
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_job_sinks(job: Option<&JobHandle>, sinks: *const CSinks) {
    // SAFETY: the program keeps to the header.
    set_up(job, "dtspump_job_sinks", |job| Ok(job.observer(unsafe { sized(sinks, "sinks") }?)));
}
