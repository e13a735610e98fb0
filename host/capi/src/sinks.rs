//! `dtspump_sinks`, as an observer.

use std::ffi::{c_char, c_int};

use dtspump::{Flow, LogLevel, LogLine, Observer, Progress, RowError, Side};

use crate::border::{Context, Loans, sized};
use crate::call::OK;
use crate::job::{JobHandle, set_up};
use crate::value::Pair;

#[repr(C)]
struct CRowError {
    side: c_int,
    message: *const c_char,
    row: u64,
    line: u64,
    transform: *const c_char,
    column: *const c_char,
    value: *const c_char,
    fields: *const Pair,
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

type Sink<T> = Option<extern "C" fn(Context, *const T) -> c_int>;

#[repr(C)]
struct Sinks {
    size: usize,
    context: Context,
    task_started: Sink<c_char>,
    notice: Sink<c_char>,
    log: Sink<CLogLine>,
    row_failed: Sink<CRowError>,
    progress: Sink<CProgress>,
    tick: Option<extern "C" fn(Context) -> c_int>,
}

fn flow(answer: Option<c_int>) -> Flow {
    if answer.is_none_or(|answer| answer == OK) { Flow::Continue } else { Flow::Stop }
}

impl Sinks {
    fn tell<T>(&self, sink: Sink<T>, event: impl FnOnce(&mut Loans) -> T) -> Flow {
        let mut loans = Loans::default();
        flow(sink.map(|sink| sink(self.context, &event(&mut loans))))
    }

    fn tell_text(&self, sink: Sink<c_char>, text: &str) -> Flow {
        flow(sink.map(|sink| sink(self.context, Loans::default().text(text))))
    }
}

impl Observer for Sinks {
    fn task_started(&mut self, name: &str) -> Flow {
        self.tell_text(self.task_started, name)
    }

    fn notice(&mut self, text: &str) -> Flow {
        self.tell_text(self.notice, text)
    }

    fn log(&mut self, line: &LogLine) -> Flow {
        self.tell(self.log, |loans| CLogLine {
            level: match line.level {
                LogLevel::Debug => 0,
                LogLevel::Info => 1,
                LogLevel::Warning => 2,
                LogLevel::Error => 3,
            },
            text: loans.text(&*line.text),
            transform: loans.text(&*line.transform),
            row: line.row.unwrap_or(0),
        })
    }

    fn row_failed(&mut self, error: &RowError) -> Flow {
        let values = error.failed_row.as_ref().map_or(&[][..], |row| &row.values);
        self.tell(self.row_failed, |loans| CRowError {
            side: match error.side {
                Side::Source => 0,
                Side::Transform => 1,
                Side::Destination => 2,
            },
            message: loans.text(&*error.message),
            row: error.row,
            line: error.line.unwrap_or(0),
            transform: loans.text(error.transform.as_deref()),
            column: loans.text(error.column.as_deref()),
            value: loans.text(error.value.as_deref()),
            fields: loans.fields(values.iter().map(|(name, text)| (name.as_str(), text.as_ref()))),
            field_count: values.len(),
            record: loans.text(error.failed_row.as_ref().and_then(|row| row.record.as_deref())),
        })
    }

    fn progress(&mut self, Progress { rows_read, bytes_read, bytes_total, .. }: Progress) -> Flow {
        self.tell(self.progress, |_| CProgress {
            rows_read,
            bytes_read,
            bytes_total: bytes_total.unwrap_or(0),
        })
    }

    fn tick(&mut self) -> Flow {
        flow(self.tick.map(|tick| tick(self.context)))
    }

    fn wants_rows(&self) -> bool {
        self.row_failed.is_some()
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_job_sinks(job: Option<&JobHandle>, sinks: *const Sinks) {
    // SAFETY: the program keeps to the header.
    set_up(job, "dtspump_job_sinks", |job| Ok(job.observer(unsafe { sized(sinks, "sinks") }?)));
}
