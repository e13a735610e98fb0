//! The part of the record that changes too often for a system call.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};
use std::thread;

use dtspump_runtime::tracker::{CallMarker, CallTracker};

use super::kept_board;
use crate::mutex::lock;
use crate::os;
use crate::report::Counts;

/// Instances past this many at once go unrecorded.
const SLOTS: usize = 2048;
const NAME_BYTES: usize = 232;

/// It is all atomics, so any bytes are valid in it, and zeroes are an empty board.
#[repr(C)]
pub(super) struct Board {
    /// The first thread that was found to be ending the process.
    pub culprit: AtomicU64,
    pub is_committing: AtomicBool,
    pub notes_length: AtomicU64,
    /// Those of the task in hand, as of its last commit.
    pub counts: [AtomicU64; 7],
    slots_used: AtomicUsize,
    slots: [Slot; SLOTS],
}

impl Board {
    /// The slots of the transforms that are alive.
    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().take(self.slots_used.load(Relaxed)).filter(|slot| slot.thread() != 0)
    }
}

pub(super) fn figures(counts: &mut Counts) -> [&mut u64; 7] {
    [
        &mut counts.rows_read,
        &mut counts.rows_written,
        &mut counts.rows_skipped,
        &mut counts.rows_failed,
        &mut counts.rows_recovered,
        &mut counts.destination_rows,
        &mut counts.batches,
    ]
}

/// A commit that is under way. A crash waits for it, so that the report knows what was committed.
pub struct Commit(Option<&'static Board>);

impl Commit {
    pub fn begin() -> Self {
        let board = kept_board();
        if let Some(board) = board {
            board.is_committing.store(true, SeqCst);
            while board.culprit.load(SeqCst) != 0 {
                board.is_committing.store(false, SeqCst);
                thread::park();
            }
        }
        Self(board)
    }

    /// Records the task's counts, which now include the commit.
    pub fn end(self, mut counts: Counts) {
        let shared = self.0.into_iter().flat_map(|board| &board.counts);
        shared.zip(figures(&mut counts)).for_each(|(shared, figure)| shared.store(*figure, Relaxed));
    }
}

impl Drop for Commit {
    fn drop(&mut self) {
        self.0.inspect(|board| board.is_committing.store(false, SeqCst));
    }
}

/// What one instance of a transform is doing. It has cache lines of its own.
#[repr(C, align(128))]
pub(super) struct Slot {
    pub marker: CallMarker,
    /// 0 while the slot is free.
    thread: AtomicU64,
    /// The transform's name, which ends at a NUL.
    name: [AtomicU8; NAME_BYTES],
}

impl Slot {
    pub fn thread(&self) -> u64 {
        self.thread.load(Relaxed)
    }

    pub fn name(&self) -> String {
        let bytes: Vec<_> =
            self.name.iter().map(|byte| byte.load(Relaxed)).take_while(|&it| it != 0).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

static FREE_SLOTS: Mutex<Vec<&Slot>> = Mutex::new(Vec::new());

/// Takes a slot in which one instance of `transform` marks its calls. With no record kept, the slot is in private
/// memory, which saves a branch.
pub fn track_calls(transform: &str) -> CallTracker {
    let free = lock(&FREE_SLOTS).pop();
    let shared = || kept_board().and_then(|board| board.slots.get(board.slots_used.fetch_add(1, Relaxed)));
    let slot = free.or_else(shared).unwrap_or_else(|| {
        let name = [const { AtomicU8::new(0) }; NAME_BYTES];
        Box::leak(Box::new(Slot { marker: CallMarker::default(), thread: 0.into(), name }))
    });
    // The end of a long path says more than its start.
    let name = &transform[transform.ceil_char_boundary(transform.len().saturating_sub(NAME_BYTES))..];
    slot.name.iter().zip(name.bytes().chain([0])).for_each(|(place, byte)| place.store(byte, Relaxed));
    let tracker = CallTracker::new(&slot.marker, Reservation(slot));
    slot.thread.store(os::thread_id(), Relaxed);
    tracker
}

/// Frees a slot when its tracker is dropped.
struct Reservation(&'static Slot);

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.thread.store(0, Relaxed);
        lock(&FREE_SLOTS).push(self.0);
    }
}
