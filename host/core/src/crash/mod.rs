//! Tells which plugin ended a process, from outside that process.
//!
//! A parent makes a [`CrashRecord`] and starts a child. The child calls [`CrashRecord::keep`], after which
//! each of its runs marks every call into a plugin in memory that the two share. If the child dies or hangs,
//! the parent calls [`CrashRecord::tidy`] and [`CrashRecord::report`].
//!
//! No signal handler is needed. One that calls [`blame_this_thread`] only settles which call it was when
//! several threads were in plugins at once.

mod board;
mod notes;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{io, process, thread};

use board::{Board, Slot};

use crate::report::end_task;
pub use board::{Commit, Method, Trail};
pub use notes::{Note, keep_out, keeping_counts, note, note_driver};

use crate::error::Error;
use crate::os;
pub use crate::os::{Death, has_fatal_limit};
use crate::report::Report;

/// How long a dying process waits for a commit on another thread, in milliseconds.
const COMMIT_PATIENCE: u32 = 5000;

static KEPT: OnceLock<CrashRecord> = OnceLock::new();
/// The process that keeps it. One that a plugin forks from that shares the record, and may end as it likes.
static KEEPER: AtomicU32 = AtomicU32::new(0);

fn kept_board() -> Option<&'static Board> {
    KEPT.get().map(CrashRecord::board)
}

/// What a process was doing, kept where its parent can read it afterwards.
#[derive(Clone)]
pub struct CrashRecord(Arc<Parts>);

struct Parts {
    board: os::SharedMemory,
    file: File,
    /// Where the notes start in the file, which may have the board before them.
    notes_start: u64,
}

impl CrashRecord {
    /// An empty record for a forked child. Its board is in no file, and so does not count against `ulimit -f`.
    pub fn new() -> io::Result<Self> {
        let board = os::SharedMemory::map(None, size_of::<Board>())?;
        Ok(Self(Arc::new(Parts { board, file: os::memory_file()?, notes_start: 0 })))
    }

    /// A record that lies wholly in `file`, for a child that is another program. An empty file is an empty record.
    pub fn from_file(file: File) -> io::Result<Self> {
        let notes_start = size_of::<Board>() as u64;
        if file.metadata()?.len() < notes_start {
            os::set_length(&file, size_of::<Board>())?;
        }
        let board = os::SharedMemory::map(Some(&file), size_of::<Board>())?;
        Ok(Self(Arc::new(Parts { board, file, notes_start })))
    }

    /// The file that holds its notes.
    pub fn file(&self) -> &File {
        &self.0.file
    }

    fn board(&self) -> &Board {
        // SAFETY: the memory is large enough, aligned and lives as long as `self`. Any bytes are a board.
        unsafe { self.0.board.start().cast().as_ref() }
    }

    /// Has this process record its runs here. Call it once, before the first.
    pub fn keep(&self) {
        KEEPER.store(process::id(), SeqCst);
        KEPT.get_or_init(|| self.clone());
    }

    /// Whether the process got as far as [`note_the_end`].
    pub fn is_over(&self) -> bool {
        self.board().is_over.load(SeqCst)
    }

    /// Once the process has gone: deletes its temporary files, and undoes its open appends and SQLite transactions.
    pub fn tidy(&self, recover_database: fn(&std::path::Path, bool)) {
        for note in self.notes() {
            match note {
                // It is gone already if it was finished.
                Note::TemporaryFile(path) => _ = fs::remove_file(path),
                Note::Append(path) => crate::files::tidy_append(path.as_ref()),
                Note::Sqlite { path, is_new } => recover_database(path.as_ref(), is_new),
                _ => {}
            }
        }
    }

    /// The report of the run that was cut short. The last task's counts are those of its last commit.
    pub fn report(&self, error: Error) -> Report {
        let (mut tasks, open) = self.tasks();
        let Some(mut task) = open else { return Report { tasks, ..Report::failed(error) } };
        let status = error.status();
        end_task(&mut task, Some(error));
        tasks.push(task);
        Report { status, tasks, ..Report::default() }
    }

    /// The transform that was being called, or else was alive, if all such instances are of one.
    pub fn only_suspect(&self) -> Option<String> {
        let is_any_called = self.board().slots().any(|slot| slot.call().is_some());
        let suspects = self.board().slots().filter(|slot| slot.call().is_some() == is_any_called);
        let mut names = BTreeSet::from_iter(suspects.map(Slot::name));
        names.pop_first().filter(|_| names.is_empty())
    }

    /// What else bears on a death, with a line break before each thing.
    fn circumstances(&self, death: Death) -> String {
        let mut lines = String::new();
        if !matches!(death, Death::TimeLimit(_)) {
            for note in self.notes() {
                if let Note::DriverLoaded(name) = note {
                    lines += &format!(
                        "\nthe ODBC driver of {name} runs in the same process, and may be at fault; "
                    );
                    lines += "if this comes back, try another version of it";
                }
            }
            if death.may_be_at_a_limit() && has_fatal_limit() {
                lines += "\nit may have met its limit on memory or processor time, which `ulimit -a` shows";
            }
        }
        if self.board().is_committing.load(SeqCst) {
            lines += "\na commit was under way, so one more batch may have been committed";
        }
        lines
    }

    /// The error that names the transform, the method and the source row, as far as they are known.
    pub fn blame(&self, death: Death) -> Error {
        let (board, verb) = (self.board(), death.as_verb());
        let culprit = board.culprit.load(SeqCst);
        let on_its_thread = |slot: &&Slot| slot.thread() == culprit;
        // A thread that made no transform is one that a plugin started, or one of ours that calls none.
        let is_elsewhere = culprit != 0 && !board.slots().any(|slot| on_its_thread(&slot));
        let suspects = || board.slots().filter(|slot| culprit == 0 || is_elsewhere || on_its_thread(slot));
        let mut calls: Vec<_> = suspects().filter_map(|slot| Some((slot.name(), slot.call()?))).collect();
        calls.sort_by_key(|(_, (_, row))| *row);

        let more = self.circumstances(death);
        let subject = if is_elsewhere { "another thread" } else { "it" };
        match &calls[..] {
            [(transform, (method, row))] => {
                let when = if is_elsewhere { "during" } else { "in" };
                let message = format!("{subject} {verb} {when} {method}{more}");
                Error::Transform { transform: transform.clone(), row: *row, message }
            }
            [] => {
                let row = suspects().filter_map(Slot::last_row).max();
                let near = row.map(|row| format!(", near source row {row}")).unwrap_or_default();
                let names = Vec::from_iter(BTreeSet::from_iter(board.slots().map(Slot::name))).join(", ");
                let advice = if names.is_empty() {
                    String::new()
                } else {
                    format!(
                        "\nlook for spoilt memory, a bad pointer in a cell or a thread of its own in: {names}"
                    )
                };
                Error::Crashed(format!(
                    "the process {verb} outside any call into a plugin{near}{advice}{more}"
                ))
            }
            _ => {
                let line = |(transform, (method, row)): &(String, (&str, Option<u64>))| {
                    format!("\ntransform {transform}{}, in {method}", crate::error::at_row(*row))
                };
                let lines: String = calls.iter().map(line).collect();
                Error::Crashed(format!("a plugin {verb} while these calls were running:{lines}{more}"))
            }
        }
    }
}

/// Records that the calling thread is ending the process, and waits for a commit that is under way. No
/// other commit starts after it. It is safe in a signal handler.
pub fn blame_this_thread() {
    let Some(board) = kept_board().filter(|_| KEEPER.load(SeqCst) == process::id()) else { return };
    let _ = board.culprit.compare_exchange(0, os::thread_id(), SeqCst, SeqCst);
    for _ in (0..COMMIT_PATIENCE).take_while(|_| board.is_committing.load(SeqCst)) {
        thread::sleep(Duration::from_millis(1));
    }
}

/// Records that the process has done its work and reports on it itself, so that its end is no crash.
pub fn note_the_end() {
    kept_board().inspect(|board| board.is_over.store(true, SeqCst));
}
