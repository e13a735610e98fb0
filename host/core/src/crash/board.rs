//! The part of the record that changes too often for a system call.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};
use std::thread;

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

macro_rules! methods {
    ($($(#[$row:ident])? $method:ident $name:literal)*) => {
        /// A way into a plugin.
        #[derive(Clone, Copy)]
        #[repr(u8)]
        pub enum Method { $($method),* }

        /// The name of each, and whether it has a source row.
        const METHODS: &[(&str, bool)] = &[$(($name, !stringify!($($row)?).is_empty())),*];
    };
}

methods! {
    Load "its code that runs as it is loaded"
    Create "the function that creates it"
    QueryInterface "QueryInterface"
    AddRef "AddRef"
    Release "Release"
    GetVersion "GetVersion"
    GetParameterNames "GetParameterNames"
    SetExtendedInfo "SetExtendedInfo"
    Initialize "Initialize"
    AddVariable "AddVariable"
    DescribeColumns "DescribeColumns"
    IsRowIndependent "IsRowIndependent"
    PreValidateSchema "PreValidateSchema"
    ValidateSchema "ValidateSchema"
    GetTransformServerInfo "GetTransformServerInfo"
    PreSourceData "ProcessPhase (PreSourceData)"
    #[row] Execute "Execute"
    #[row] Transform "ProcessPhase (Transform)"
    #[row] OnTransformFailure "ProcessPhase (OnTransformFailure)"
    #[row] OnInsertSuccess "ProcessPhase (OnInsertSuccess)"
    #[row] OnInsertFailure "ProcessPhase (OnInsertFailure)"
    #[row] OnRowComplete "OnRowComplete"
    SaveState "SaveState"
    RestoreState "RestoreState"
    OnBatchComplete "ProcessPhase (OnBatchComplete)"
    PostSourceData "ProcessPhase (PostSourceData)"
    OnPumpComplete "ProcessPhase (OnPumpComplete)"
    OnTransformComplete "OnTransformComplete"
    SetExecuteThreadComplete "SetExecuteThreadComplete"
}

/// What one instance of a transform is doing. It has cache lines of its own.
#[repr(C, align(128))]
pub(super) struct Slot {
    row: AtomicU64,
    /// 0 while the slot is free.
    thread: AtomicU64,
    /// One more than the [`Method`] that is running, or 0.
    method: AtomicU8,
    /// It ends at a NUL.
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

    /// The source row that it was last given.
    pub fn last_row(&self) -> Option<u64> {
        Some(self.row.load(Relaxed)).filter(|&row| row > 0)
    }

    /// The method that is running, and its source row.
    pub fn call(&self) -> Option<(&'static str, Option<u64>)> {
        let &(name, has_row) = METHODS.get(usize::from(self.method.load(Relaxed).checked_sub(1)?))?;
        Some((name, self.last_row().filter(|_| has_row)))
    }
}

static FREE_SLOTS: Mutex<Vec<&Slot>> = Mutex::new(Vec::new());

/// Where one instance marks its calls. With no record kept they go to private memory, which saves a branch.
pub struct Trail(&'static Slot);

impl Trail {
    pub fn new(transform: &str) -> Self {
        let free = lock(&FREE_SLOTS).pop();
        let shared =
            || kept_board().and_then(|board| board.slots.get(board.slots_used.fetch_add(1, Relaxed)));
        let slot = free.or_else(shared).unwrap_or_else(|| {
            let name = [const { AtomicU8::new(0) }; NAME_BYTES];
            Box::leak(Box::new(Slot { row: 0.into(), thread: 0.into(), method: 0.into(), name }))
        });
        // The end of a long path says more than its start.
        let name = &transform[transform.ceil_char_boundary(transform.len().saturating_sub(NAME_BYTES))..];
        slot.name.iter().zip(name.bytes().chain([0])).for_each(|(place, byte)| place.store(byte, Relaxed));
        slot.row.store(0, Relaxed);
        slot.thread.store(os::thread_id(), Relaxed);
        Self(slot)
    }

    #[inline(always)]
    pub fn at_row(&self, row: u64) {
        self.0.row.store(row, Relaxed);
    }

    /// Marks a method as running, until the result is dropped.
    #[inline(always)]
    pub fn enter(&self, method: Method) -> Entered {
        self.0.method.store(method as u8 + 1, Relaxed);
        Entered(self.0)
    }

    #[inline(always)]
    pub fn during<T>(&self, method: Method, call: impl FnOnce() -> T) -> T {
        let _entered = self.enter(method);
        call()
    }
}

impl Drop for Trail {
    fn drop(&mut self) {
        self.0.thread.store(0, Relaxed);
        lock(&FREE_SLOTS).push(self.0);
    }
}

pub struct Entered(&'static Slot);

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.method.store(0, Relaxed);
    }
}
