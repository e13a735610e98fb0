//! Hands the stages of each chunk to whichever thread is free.
//!
//! Reading, sequencing and settling take chunks one at a time and in order. Decoding and encoding take any.
//! Transforming takes any if the transforms are row-independent; otherwise the lead thread takes each in turn.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};

use dtspump_core::error::Error;
use dtspump_core::mutex::lock;

use crate::work::Work;

/// With this many bytes in flight, reading waits. One chunk may always be in flight, however large.
const BYTES_IN_FLIGHT: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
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

pub struct StageJob {
    pub stage: Stage,
    /// The chunk's place in the source, from 0.
    pub index: u64,
    pub work: Box<Work>,
}

struct ChunkInFlight {
    stage: Stage,
    /// The chunk's work, or `None` while a thread has it.
    work: Option<Box<Work>>,
    size: usize,
}

#[derive(Default)]
struct ScheduleState {
    /// The chunks in flight, oldest first.
    in_flight: VecDeque<ChunkInFlight>,
    /// The index of the oldest chunk in flight.
    oldest: u64,
    /// The chunk with which the task ends, once that is known.
    last: Option<u64>,
    #[expect(clippy::vec_box, reason = "a job takes the box as it is")]
    spare: Vec<Box<Work>>,
    sleepers: usize,
    outcome: Option<Result<(), Error>>,
}

pub struct Schedule {
    state: Mutex<ScheduleState>,
    changed: Condvar,
    most_in_flight: usize,
    pub any_thread_transforms: bool,
}

impl Schedule {
    pub fn new(threads: usize, any_thread_transforms: bool) -> Self {
        let most_in_flight = 3 * threads;
        Self { state: Mutex::default(), changed: Condvar::new(), most_in_flight, any_thread_transforms }
    }

    /// Hands in a finished job, and waits for the next. There is none once the task has ended or, for a
    /// waiting thread, once its turn has come.
    pub fn next(&self, done: Option<StageJob>, role: Role) -> Option<StageJob> {
        let mut state = lock(&self.state);
        if let Some(job) = done {
            state.advance(job);
            self.wake(&state);
        }
        loop {
            if state.outcome.is_some() || role == Role::Waiting(state.oldest) {
                return None;
            }
            if let Some(job) = self.pick(&mut state, role) {
                return Some(job);
            }
            state.sleepers += 1;
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.sleepers -= 1;
        }
    }

    /// Ends the task with `error`, unless it has ended already.
    pub fn halt(&self, error: Error) {
        let mut state = lock(&self.state);
        state.outcome.get_or_insert(Err(error));
        self.wake(&state);
    }

    pub fn has_ended(&self) -> bool {
        lock(&self.state).outcome.is_some()
    }

    pub fn take_outcome(&self) -> Result<(), Error> {
        lock(&self.state).outcome.take().expect("threads stop only when the task has ended")
    }

    fn wake(&self, state: &ScheduleState) {
        if state.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    fn pick(&self, state: &mut ScheduleState, role: Role) -> Option<StageJob> {
        let live = state.last.map_or(state.in_flight.len(), |last| (last - state.oldest + 1) as usize);
        let is_ready = |&position: &usize| {
            let chunk = &state.in_flight[position];
            let previous_is_past = |stage| position == 0 || state.in_flight[position - 1].stage > stage;
            let allowed = match (chunk.stage, role) {
                (Stage::Settle, _) => position == 0,
                (Stage::Encode, _) => true,
                (_, Role::Waiting(_)) => false,
                (Stage::Transform, _) if self.any_thread_transforms => true,
                (Stage::Transform, _) => role == Role::Lead && previous_is_past(Stage::Transform),
                (Stage::Sequence, _) => previous_is_past(Stage::Sequence),
                (Stage::Read | Stage::Decode, _) => true,
            };
            allowed && chunk.work.is_some()
        };
        let mut ready = (0..live).filter(is_ready);
        // Oldest first keeps few chunks in flight. But only the lead can run a stateful chain, so that
        // comes first for it.
        let urgent = ready.clone().find(|&position| state.in_flight[position].stage == Stage::Transform);
        if let Some(position) = urgent.filter(|_| !self.any_thread_transforms).or_else(|| ready.next()) {
            let (index, chunk) = (state.oldest + position as u64, &mut state.in_flight[position]);
            return Some(StageJob { stage: chunk.stage, index, work: chunk.work.take()? });
        }

        let may_read = !matches!(role, Role::Waiting(_))
            && state.last.is_none()
            && state.in_flight.back().is_none_or(|newest| newest.stage != Stage::Read)
            && state.in_flight.len() < self.most_in_flight
            && state.in_flight.iter().map(|chunk| chunk.size).sum::<usize>() < BYTES_IN_FLIGHT;
        may_read.then(|| {
            let index = state.oldest + state.in_flight.len() as u64;
            state.in_flight.push_back(ChunkInFlight { stage: Stage::Read, work: None, size: 0 });
            StageJob { stage: Stage::Read, index, work: state.spare.pop().unwrap_or_default() }
        })
    }
}

impl ScheduleState {
    fn advance(&mut self, StageJob { stage, index, work }: StageJob) {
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
        self.in_flight[(index - self.oldest) as usize] =
            ChunkInFlight { stage: next, size: work.chunk.size(), work: Some(work) };
    }

    fn retire(&mut self, work: Box<Work>) {
        let chunk = self.in_flight.pop_front().expect("only the oldest chunk is settled");
        self.oldest += 1;
        if work.ends_task {
            self.outcome = Some(Ok(()));
        }
        // Buffers that one huge record has stretched are given back.
        if chunk.size < BYTES_IN_FLIGHT / 8 {
            self.spare.push(work);
        }
    }
}
