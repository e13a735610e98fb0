//! The part of the record that changes too often for a system call.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};
use std::thread;

use dtspump_runtime::tracker::{CallMarker, CallTracker};

use super::active_state;
use super::notes::redacted;
use crate::mutex::lock;
use crate::os;
use crate::report::Counts;

/// Instances past this many at once go unrecorded.
const SLOTS: usize = 2048;
const LABEL_BYTES: usize = 231;

/// The shared memory of a crash record. It is all atomics, so any bytes are valid in it, and zeroes are the empty state.
#[repr(C)]
pub(super) struct SharedState {
    /// The first thread that was found to be ending the process.
    pub dying_thread: AtomicU64,
    pub is_committing: AtomicBool,
    pub notes_length: AtomicU64,
    /// The counts of the running task, as of its last commit.
    counts: [AtomicU64; 7],
    slots_used: AtomicUsize,
    slots: [CallSlot; SLOTS],
}

impl SharedState {
    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        counts.fields().into_iter().zip(&self.counts).for_each(|(it, shared)| *it = shared.load(Relaxed));
        counts
    }

    pub fn set_counts(&self, mut counts: Counts) {
        self.counts.iter().zip(counts.fields()).for_each(|(shared, it)| shared.store(*it, Relaxed));
    }

    /// The slots of the transforms that are alive.
    pub fn slots(&self) -> impl Iterator<Item = &CallSlot> {
        self.slots.iter().take(self.slots_used.load(Relaxed)).filter(|slot| slot.thread() != 0)
    }
}

/// A commit that is under way. A crash waits for it, so that the report knows what was committed.
pub struct CommitGuard(Option<&'static SharedState>);

impl CommitGuard {
    /// The guard of a dry run records nothing.
    pub fn begin(is_dry_run: bool) -> Self {
        let state = active_state().filter(|_| !is_dry_run);
        if let Some(state) = state {
            state.is_committing.store(true, SeqCst);
            while state.dying_thread.load(SeqCst) != 0 {
                state.is_committing.store(false, SeqCst);
                thread::park();
            }
        }
        Self(state)
    }

    /// Records the task's counts, which now include the commit.
    pub fn end(self, counts: Counts) {
        self.0.inspect(|state| state.set_counts(counts));
    }
}

impl Drop for CommitGuard {
    fn drop(&mut self) {
        self.0.inspect(|state| state.is_committing.store(false, SeqCst));
    }
}

/// What one instance of a transform is doing. It has cache lines of its own.
#[repr(C, align(128))]
pub(super) struct CallSlot {
    pub marker: CallMarker,
    /// The thread that made the instance, or 0 while the slot is free.
    thread: AtomicU64,
    /// The transform as messages show it, up to a NUL: its name, and its plugin if that differs.
    label: [AtomicU8; LABEL_BYTES],
    /// How many bytes at the start of `label` are the transform's name.
    name_length: AtomicU8,
}

impl CallSlot {
    pub fn thread(&self) -> u64 {
        self.thread.load(Relaxed)
    }

    pub fn label(&self) -> String {
        self.text(LABEL_BYTES)
    }

    pub fn name(&self) -> String {
        self.text(self.name_length.load(Relaxed).into())
    }

    fn text(&self, length: usize) -> String {
        let bytes = self.label.iter().take(length).map(|byte| byte.load(Relaxed)).take_while(|&it| it != 0);
        String::from_utf8_lossy(&Vec::from_iter(bytes)).into_owned()
    }
}

static FREE_SLOTS: Mutex<Vec<&CallSlot>> = Mutex::new(Vec::new());

/// Takes a slot in which the calls into `plugin` are marked under its own name. See [`track_named_calls`].
pub fn track_calls(plugin: &str) -> CallTracker {
    track_named_calls(plugin, plugin)
}

/// Takes a slot in which one instance of the transform `name` marks its calls. With no active record, the slot is
/// in private memory, which saves a branch.
pub fn track_named_calls(name: &str, plugin: &str) -> CallTracker {
    let free = lock(&FREE_SLOTS).pop();
    let shared = || active_state().and_then(|state| state.slots.get(state.slots_used.fetch_add(1, Relaxed)));
    let slot = free.or_else(shared).unwrap_or_else(|| {
        let (thread, label, name_length) = (0.into(), [const { AtomicU8::new(0) }; LABEL_BYTES], 0.into());
        Box::leak(Box::new(CallSlot { marker: CallMarker::default(), thread, label, name_length }))
    });
    let [name, plugin] = [name, plugin].map(|text| redacted(text.to_owned()));
    let label = if name == plugin { &name } else { &format!("{name} ({plugin})") };
    // The end of a long path says more than its start.
    let start = label.ceil_char_boundary(label.len().saturating_sub(LABEL_BYTES));
    for (place, byte) in slot.label.iter().zip(label[start..].bytes().chain([0])) {
        place.store(byte, Relaxed);
    }
    slot.name_length.store(name.len().checked_sub(start).map_or(u8::MAX, |length| length as u8), Relaxed);
    let tracker = CallTracker::new(&slot.marker, Reservation(slot));
    slot.thread.store(os::thread_id(), Relaxed);
    tracker
}

/// Frees a slot when its tracker is dropped.
struct Reservation(&'static CallSlot);

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.thread.store(0, Relaxed);
        lock(&FREE_SLOTS).push(self.0);
    }
}
