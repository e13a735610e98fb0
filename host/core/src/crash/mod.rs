//! Tells which plugin ended a process, from outside that process.
//!
//! A parent [creates](CrashRecord::create) a record and starts a child. The child opens and
//! [activates](CrashRecord::activate) it, and from then on marks each call into a plugin in memory that the two
//! share. If the child dies or hangs, the parent asks the record whom to [blame](CrashRecord::blame).
//!
//! The record needs no signal handler. The child has one only to settle which call it was, when several threads
//! were in plugins at once.

mod notes;
mod shared_state;

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{io, process, thread};

use shared_state::{CallSlot, SharedState};

pub use notes::{CrashNote, keeping_counts, note, note_driver, redact_notes_with};
pub use shared_state::{CommitGuard, track_calls, track_named_calls};

use crate::error::{Error, at_row};
use crate::os::{self, ProcessExit, SharedMemory};
use crate::report::{Report, end_task};

/// How long a dying process waits for a commit on another thread, in milliseconds.
const COMMIT_WAIT_MS: u32 = 5000;

static ACTIVE_RECORD: OnceLock<CrashRecord> = OnceLock::new();
/// The process that activated the record. One that a plugin forks from it shares the record, and may end as it likes.
static OWNER_PROCESS: AtomicU32 = AtomicU32::new(0);

fn active_state() -> Option<&'static SharedState> {
    ACTIVE_RECORD.get().map(CrashRecord::state)
}

/// What a process was doing, kept where its parent can read it afterwards.
pub struct CrashRecord {
    memory: SharedMemory,
    /// The file that holds the notes, after `memory` if that lies in it.
    pub file: File,
}

impl CrashRecord {
    /// Makes an empty record, in the parent.
    pub fn create() -> io::Result<Self> {
        let file = os::memory_file()?;
        Ok(Self { memory: SharedMemory::create(&file, size_of::<SharedState>())?, file })
    }

    /// Opens the parent's record in the child, by its [`file`](Self::file) and its [`segment`](Self::segment).
    pub fn open(file: File, segment: Option<i32>) -> io::Result<Self> {
        Ok(Self { memory: SharedMemory::open(&file, size_of::<SharedState>(), segment)?, file })
    }

    pub fn segment(&self) -> Option<i32> {
        self.memory.segment
    }

    fn notes_start(&self) -> u64 {
        if self.segment().is_some() { 0 } else { size_of::<SharedState>() as u64 }
    }

    fn state(&self) -> &SharedState {
        // SAFETY: the memory is large enough, aligned and lives as long as `self`. Any bytes are valid in it.
        unsafe { self.memory.start().cast().as_ref() }
    }

    /// Has this process record its work here, and which of its threads ends it. Call it once, before that work.
    pub fn activate(self) {
        OWNER_PROCESS.store(process::id(), SeqCst);
        ACTIVE_RECORD.get_or_init(|| self);
        os::call_before_dying(mark_dying_thread);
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

    /// The name of the transform that was being called, or else of the one that was alive, if there is only one.
    pub fn suspect(&self) -> Option<String> {
        let mut suspects = Vec::from_iter(self.suspects().filter(|slot| slot.marker.call().is_some()));
        if suspects.is_empty() {
            suspects.extend(self.state().slots());
        }
        let mut names = BTreeSet::from_iter(suspects.into_iter().map(CallSlot::name));
        names.pop_first().filter(|_| names.is_empty())
    }

    /// What else bears on the end of the process, with a line break before each thing.
    fn other_causes(&self, exit: ProcessExit) -> String {
        let mut lines = String::new();
        if !matches!(exit, ProcessExit::TimeLimit(_)) {
            for note in self.notes() {
                let CrashNote::DriverLoaded(name) = note else { continue };
                lines += &format!("\nthe ODBC driver of {name} runs in the same process, ");
                lines += "and may be at fault; if this comes back, try another version of it";
            }
            if exit.may_be_at_a_limit() && os::has_fatal_limit() {
                lines += "\nit may have met its limit on memory or processor time, which `ulimit -a` shows";
            }
        }
        if self.state().is_committing.load(SeqCst) {
            lines += "\na commit was under way, so one more batch may have been committed";
        }
        lines
    }

    /// Whether the thread that ended the process made no transform. It is then one that a plugin started, or one
    /// of ours that calls none.
    fn died_elsewhere(&self) -> bool {
        let thread = self.state().dying_thread.load(SeqCst);
        thread != 0 && self.state().slots().all(|slot| slot.thread() != thread)
    }

    /// The instances on the thread that ended the process, or all of them if that tells nothing.
    fn suspects(&self) -> impl Iterator<Item = &CallSlot> {
        let thread = if self.died_elsewhere() { 0 } else { self.state().dying_thread.load(SeqCst) };
        self.state().slots().filter(move |slot| thread == 0 || slot.thread() == thread)
    }

    /// The error that names the transform, the method and the source row, as far as they are known.
    pub fn blame(&self, exit: ProcessExit) -> Error {
        let mut calls: Vec<_> =
            self.suspects().filter_map(|slot| Some((slot.label(), slot.marker.call()?))).collect();
        calls.sort_by_key(|(_, (_, row))| *row);

        let more = self.other_causes(exit);
        match &calls[..] {
            [(transform, (method, row))] => {
                let (subject, when) =
                    if self.died_elsewhere() { ("another thread", "during") } else { ("it", "in") };
                let message = format!("{subject} {exit} {when} {method}{more}");
                Error::Transform { transform: transform.clone(), row: *row, message }
            }
            [] => {
                let row = self.suspects().filter_map(|slot| slot.marker.last_row()).max();
                let near = row.map(|row| format!(", near source row {row}")).unwrap_or_default();
                let mut message = format!("the process {exit} outside any call into a plugin{near}");
                let names = Vec::from_iter(BTreeSet::from_iter(self.state().slots().map(CallSlot::label)));
                if !names.is_empty() {
                    let faults = "spoilt memory, a bad pointer in a cell or a thread of its own";
                    message += &format!("\nlook for {faults} in: {}", names.join(", "));
                }
                Error::Crashed(message + &more)
            }
            _ => {
                let line = |(transform, (method, row)): &(String, (&str, Option<u64>))| {
                    format!("\ntransform {transform}{}, in {method}", at_row(*row))
                };
                let lines: String = calls.iter().map(line).collect();
                Error::Crashed(format!("a plugin {exit} while these calls were running:{lines}{more}"))
            }
        }
    }
}

/// Records that the calling thread is ending the process, and waits for a commit that is under way. No
/// other commit starts after it. It is safe in a signal handler.
fn mark_dying_thread() {
    let Some(state) = active_state().filter(|_| OWNER_PROCESS.load(SeqCst) == process::id()) else { return };
    let _ = state.dying_thread.compare_exchange(0, os::thread_id(), SeqCst, SeqCst);
    for _ in (0..COMMIT_WAIT_MS).take_while(|_| state.is_committing.load(SeqCst)) {
        thread::sleep(Duration::from_millis(1));
    }
}
