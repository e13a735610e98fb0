//! Hands the stages of each chunk to whichever thread is free.
//!
//! Reading, sequencing and settling take chunks one at a time and in order. Decoding and encoding take any.
//! Transforming takes any if the transforms are row-independent; otherwise the lead thread takes each in turn.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use dtspump_core::error::Error;
use dtspump_core::mutex::lock;

use super::Work;

/// With this many bytes in flight, reading waits. One chunk may always be in flight, however large.
const BYTES_IN_FLIGHT: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Read,
    Decode,
    Sequence,
    Transform,
    Encode,
    Settle,
}

/// The stages that a thread asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The thread that started the task.
    Lead,
    Helper,
    /// A thread that holds this chunk, and cannot go on until all before it are settled.
    Waiting(u64),
}

pub struct Job {
    pub stage: Stage,
    /// The chunk's place in the source, from 0.
    pub index: u64,
    pub work: Box<Work>,
}

struct Place {
    stage: Stage,
    /// `None` while a thread has it.
    work: Option<Box<Work>>,
    size: usize,
}

#[derive(Default)]
struct Board {
    /// The chunks in flight, oldest first.
    places: VecDeque<Place>,
    /// The index of the oldest.
    oldest: u64,
    /// The chunk with which the task ends, once that is known.
    last: Option<u64>,
    #[expect(clippy::vec_box, reason = "a job takes the box as it is")]
    spare: Vec<Box<Work>>,
    sleepers: usize,
    outcome: Option<Result<(), Error>>,
}

pub struct Schedule {
    board: Mutex<Board>,
    changed: Condvar,
    most_in_flight: usize,
    pub any_thread_transforms: bool,
}

impl Schedule {
    pub fn new(threads: usize, any_thread_transforms: bool) -> Self {
        Self {
            board: Mutex::default(),
            changed: Condvar::new(),
            most_in_flight: 3 * threads,
            any_thread_transforms,
        }
    }

    /// Hands in a finished job, and waits for the next. There is none once the task has ended or, for a
    /// waiting thread, once its turn has come.
    pub fn next(&self, done: Option<Job>, role: Role) -> Option<Job> {
        let mut board = self.lock();
        if let Some(job) = done {
            board.advance(job);
            self.wake(&board);
        }
        loop {
            if board.outcome.is_some() || role == Role::Waiting(board.oldest) {
                return None;
            }
            if let Some(job) = self.pick(&mut board, role) {
                return Some(job);
            }
            board.sleepers += 1;
            board = self.changed.wait(board).unwrap_or_else(PoisonError::into_inner);
            board.sleepers -= 1;
        }
    }

    /// Ends the task with `error`, unless it has ended already.
    pub fn halt(&self, error: Error) {
        let mut board = self.lock();
        board.outcome.get_or_insert(Err(error));
        self.wake(&board);
    }

    pub fn has_ended(&self) -> bool {
        self.lock().outcome.is_some()
    }

    pub fn take_outcome(&self) -> Result<(), Error> {
        self.lock().outcome.take().expect("threads stop only when the task has ended")
    }

    fn lock(&self) -> MutexGuard<'_, Board> {
        lock(&self.board)
    }

    fn wake(&self, board: &Board) {
        if board.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    fn pick(&self, board: &mut Board, role: Role) -> Option<Job> {
        let live = board.last.map_or(board.places.len(), |last| (last - board.oldest + 1) as usize);
        let is_ready = |&position: &usize| {
            let place = &board.places[position];
            let previous_is_past = |stage: Stage| {
                position
                    .checked_sub(1)
                    .is_none_or(|previous| board.places[previous].stage as u8 > stage as u8)
            };
            let allowed = match (place.stage, role) {
                (Stage::Settle, _) => position == 0,
                (Stage::Encode, _) => true,
                (_, Role::Waiting(_)) => false,
                (Stage::Transform, _) if self.any_thread_transforms => true,
                (Stage::Transform, _) => role == Role::Lead && previous_is_past(Stage::Transform),
                (Stage::Sequence, _) => previous_is_past(Stage::Sequence),
                (Stage::Read | Stage::Decode, _) => true,
            };
            allowed && place.work.is_some()
        };
        let mut ready = (0..live).filter(is_ready);
        // Oldest first keeps few chunks in flight. But only the lead can run a stateful chain, so that
        // comes first for it.
        let urgent = ready.clone().find(|&position| board.places[position].stage == Stage::Transform);
        if let Some(position) = urgent.filter(|_| !self.any_thread_transforms).or_else(|| ready.next()) {
            let place = &mut board.places[position];
            return Some(Job {
                stage: place.stage,
                index: board.oldest + position as u64,
                work: place.work.take()?,
            });
        }

        let may_read = !matches!(role, Role::Waiting(_))
            && board.last.is_none()
            && board.places.back().is_none_or(|newest| newest.stage != Stage::Read)
            && board.places.len() < self.most_in_flight
            && board.places.iter().map(|place| place.size).sum::<usize>() < BYTES_IN_FLIGHT;
        may_read.then(|| {
            let index = board.oldest + board.places.len() as u64;
            board.places.push_back(Place { stage: Stage::Read, work: None, size: 0 });
            Job { stage: Stage::Read, index, work: board.spare.pop().unwrap_or_default() }
        })
    }
}

impl Board {
    fn advance(&mut self, Job { stage, index, work }: Job) {
        if self.outcome.is_some() {
            return;
        }
        if work.ends_task {
            self.last = Some(self.last.map_or(index, |last| last.min(index)));
        }
        let next = match stage {
            Stage::Read => Stage::Decode,
            Stage::Decode => Stage::Sequence,
            Stage::Sequence => Stage::Transform,
            Stage::Transform => Stage::Encode,
            Stage::Encode => Stage::Settle,
            Stage::Settle => return self.retire(work),
        };
        self.places[(index - self.oldest) as usize] =
            Place { stage: next, size: work.chunk.size(), work: Some(work) };
    }

    fn retire(&mut self, work: Box<Work>) {
        let place = self.places.pop_front().expect("only the oldest chunk is settled");
        self.oldest += 1;
        if work.ends_task {
            self.outcome = Some(Ok(()));
        }
        // Buffers that one huge record has stretched are given back.
        if place.size < BYTES_IN_FLIGHT / 8 {
            self.spare.push(work);
        }
    }
}
