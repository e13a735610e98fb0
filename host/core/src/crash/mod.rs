//! Tells which plugin ended a process, from outside that process.
//!
//! A parent [creates](CrashRecord::create) a record and starts a child. The child opens and
//! [activates](CrashRecord::activate) it, and from then on marks each call into a plugin in memory that the two
//! share. If the child dies or hangs, the parent asks the record whom to [blame](CrashRecord::blame).
//!
//! The record needs no signal handler. The child has one only to settle which call it was, when several threads
//! were in plugins at once.

mod board;
mod notes;

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{io, process, thread};

use board::{Board, Slot};

use crate::report::end_task;
pub use board::{Commit, track_calls};
pub use notes::{Note, keep_out, keeping_counts, note, note_driver};

use crate::error::Error;
use crate::os::{self, ProcessExit, SharedMemory};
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
pub struct CrashRecord {
    memory: SharedMemory,
    /// It holds the notes, after `memory` if that lies in it.
    file: File,
}

impl CrashRecord {
    /// Makes an empty record, in the parent.
    pub fn create() -> io::Result<Self> {
        let file = os::memory_file()?;
        Ok(Self { memory: SharedMemory::create(&file, size_of::<Board>())?, file })
    }

    /// Opens the parent's record in the child, by its [`file`](Self::file) and its [`segment`](Self::segment).
    pub fn open(file: File, segment: Option<i32>) -> io::Result<Self> {
        Ok(Self { memory: SharedMemory::open(&file, size_of::<Board>(), segment)?, file })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn segment(&self) -> Option<i32> {
        self.memory.segment()
    }

    fn notes_start(&self) -> u64 {
        if self.segment().is_some() { 0 } else { size_of::<Board>() as u64 }
    }

    fn board(&self) -> &Board {
        // SAFETY: the memory is large enough, aligned and lives as long as `self`. Any bytes are a board.
        unsafe { self.memory.start().cast().as_ref() }
    }

    /// Has this process record its work here, and which of its threads ends it. Call it once, before that work.
    pub fn activate(self) {
        KEEPER.store(process::id(), SeqCst);
        KEPT.get_or_init(|| self);
        os::call_before_dying(blame_this_thread);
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
    pub fn suspect(&self) -> Option<String> {
        let shown = self.blame(ProcessExit::Unknown).details().plugin.or_else(|| self.only_suspect())?;
        Some(shown.split_once(" (").map_or(&*shown, |(name, _)| name).to_owned())
    }

    fn only_suspect(&self) -> Option<String> {
        let is_any_called = self.board().slots().any(|slot| slot.marker.call().is_some());
        let suspects = self.board().slots().filter(|slot| slot.marker.call().is_some() == is_any_called);
        let mut names = BTreeSet::from_iter(suspects.map(Slot::name));
        names.pop_first().filter(|_| names.is_empty())
    }

    /// What else bears on a death, with a line break before each thing.
    fn circumstances(&self, exit: ProcessExit) -> String {
        let mut lines = String::new();
        if !matches!(exit, ProcessExit::TimeLimit(_)) {
            for note in self.notes() {
                if let Note::DriverLoaded(name) = note {
                    lines += &format!(
                        "\nthe ODBC driver of {name} runs in the same process, and may be at fault; "
                    );
                    lines += "if this comes back, try another version of it";
                }
            }
            if exit.may_be_at_a_limit() && os::has_fatal_limit() {
                lines += "\nit may have met its limit on memory or processor time, which `ulimit -a` shows";
            }
        }
        if self.board().is_committing.load(SeqCst) {
            lines += "\na commit was under way, so one more batch may have been committed";
        }
        lines
    }

    /// The error that names the transform, the method and the source row, as far as they are known.
    pub fn blame(&self, exit: ProcessExit) -> Error {
        let board = self.board();
        let culprit = board.culprit.load(SeqCst);
        let on_its_thread = |slot: &&Slot| slot.thread() == culprit;
        // A thread that made no transform is one that a plugin started, or one of ours that calls none.
        let is_elsewhere = culprit != 0 && !board.slots().any(|slot| on_its_thread(&slot));
        let suspects = || board.slots().filter(|slot| culprit == 0 || is_elsewhere || on_its_thread(slot));
        let mut calls: Vec<_> =
            suspects().filter_map(|slot| Some((slot.name(), slot.marker.call()?))).collect();
        calls.sort_by_key(|(_, (_, row))| *row);

        let more = self.circumstances(exit);
        let subject = if is_elsewhere { "another thread" } else { "it" };
        match &calls[..] {
            [(transform, (method, row))] => {
                let when = if is_elsewhere { "during" } else { "in" };
                let message = format!("{subject} {exit} {when} {method}{more}");
                Error::Transform { transform: transform.clone(), row: *row, message }
            }
            [] => {
                let row = suspects().filter_map(|slot| slot.marker.last_row()).max();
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
                    "the process {exit} outside any call into a plugin{near}{advice}{more}"
                ))
            }
            _ => {
                let line = |(transform, (method, row)): &(String, (&str, Option<u64>))| {
                    format!("\ntransform {transform}{}, in {method}", crate::error::at_row(*row))
                };
                let lines: String = calls.iter().map(line).collect();
                Error::Crashed(format!("a plugin {exit} while these calls were running:{lines}{more}"))
            }
        }
    }
}

/// Records that the calling thread is ending the process, and waits for a commit that is under way. No
/// other commit starts after it. It is safe in a signal handler.
fn blame_this_thread() {
    let Some(board) = kept_board().filter(|_| KEEPER.load(SeqCst) == process::id()) else { return };
    let _ = board.culprit.compare_exchange(0, os::thread_id(), SeqCst, SeqCst);
    for _ in (0..COMMIT_PATIENCE).take_while(|_| board.is_committing.load(SeqCst)) {
        thread::sleep(Duration::from_millis(1));
    }
}
