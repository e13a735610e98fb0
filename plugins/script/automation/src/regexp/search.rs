//! The backtracking search. A pattern such as `(a+)+b` can make it take years, so it looks out for
//! cancellation as it goes.

use std::ops::Range;

use super::program::{GROUP_REGISTERS, Program, Repeat, Step, UNBOUNDED, WORD, other_cases};
use crate::{Error, Fault, Result};

/// How many steps pass between two looks at the cancellation flag.
const POLL_INTERVAL: usize = 1 << 16;
const MAX_TRAIL: usize = 1 << 25;
const UNSET: u32 = u32::MAX;

/// What to undo, or to try instead, when a step fails.
enum Alternative {
    /// A register gets back its earlier value.
    Restore { register: u32, value: u32 },
    /// The search goes on from this step, at this position.
    Resume { step: u32, position: u32 },
    /// A greedy run gives back a unit, as far as `limit`.
    Shorter { step: u32, position: u32, limit: u32 },
    /// A lazy run takes another unit, as far as `limit`.
    Longer { step: u32, position: u32, limit: u32 },
}

/// Memory that one search leaves for the next.
#[derive(Default)]
pub(super) struct Scratch {
    registers: Vec<u32>,
    trail: Vec<Alternative>,
}

/// One match, with the registers of its groups.
pub(super) struct Found<'a> {
    pub range: Range<usize>,
    registers: &'a [u32],
}

impl Found<'_> {
    /// Where each group matched, if it took part.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = Option<Range<usize>>> {
        let range = |group: &[u32]| (group[1] != UNSET).then(|| group[0] as usize..group[1] as usize);
        self.registers.chunks_exact(GROUP_REGISTERS).map(range)
    }
}

pub(super) struct Search<'a, Unit> {
    program: &'a Program,
    text: &'a [Unit],
    scratch: &'a mut Scratch,
    is_cancelled: &'a dyn Fn() -> bool,
    effort: usize,
}

impl<'a, Unit: Copy + Into<u16>> Search<'a, Unit> {
    pub fn new(
        program: &'a Program,
        text: &'a [Unit],
        scratch: &'a mut Scratch,
        is_cancelled: &'a dyn Fn() -> bool,
    ) -> Self {
        Self { program, text, scratch, is_cancelled, effort: 0 }
    }

    /// Visits up to `limit` matches, and says how many there were.
    pub fn visit(mut self, limit: usize, mut visit: impl FnMut(Found<'_>) -> Result<()>) -> Result<usize> {
        let mut from = 0;
        for count in 0..limit {
            let Some(range) = self.find(from)? else { return Ok(count) };
            from = range.end + usize::from(range.is_empty());
            let registers = &self.scratch.registers[..self.program.groups * GROUP_REGISTERS];
            visit(Found { range, registers })?;
        }
        Ok(limit)
    }

    fn find(&mut self, from: usize) -> Result<Option<Range<usize>>> {
        self.scratch.trail.clear();
        self.scratch.registers.clear();
        self.scratch.registers.resize(self.program.registers, UNSET);
        let first_step = self.program.steps.iter().find(|step| !matches!(step, Step::Open { .. }));
        let mut start = from;
        while start <= self.text.len() {
            match first_step {
                Some(Step::LineStart) if start > 0 && !self.program.is_multiline => break,
                Some(Step::Run(set, repeat))
                    if repeat.least > 0 && !self.unit(start).is_some_and(|unit| set.contains(unit)) => {}
                _ => {
                    if let Some(end) = self.run(0, start)? {
                        return Ok(Some(start..end));
                    }
                    // Every end of an open run has now been tried, so a start further into it would fail too.
                    // Without this, `\s+$` and `.*@` take time by the square of the text's length.
                    if let Some(Step::Run(set, Repeat { most: UNBOUNDED, .. })) = first_step
                        && !self.program.has_backreference
                    {
                        start +=
                            self.text[start..].iter().take_while(|&&unit| set.contains(unit.into())).count();
                    }
                }
            }
            start += 1;
        }
        Ok(None)
    }

    #[inline(always)]
    fn unit(&self, position: usize) -> Option<u16> {
        self.text.get(position).map(|&unit| unit.into())
    }

    fn is_line_edge(&self, position: usize) -> bool {
        self.unit(position).is_none_or(|unit| self.program.is_multiline && matches!(unit, 0x0A | 0x0D))
    }

    fn is_word(&self, position: usize) -> bool {
        self.unit(position).is_some_and(|unit| WORD.iter().any(|range| range.contains(&unit)))
    }

    fn set(&mut self, register: usize, value: u32) {
        let value = std::mem::replace(&mut self.scratch.registers[register], value);
        self.scratch.trail.push(Alternative::Restore { register: register as u32, value });
    }

    fn keep(&mut self, step: usize, position: usize) {
        self.scratch.trail.push(Alternative::Resume { step: step as u32, position: position as u32 });
    }

    #[cold]
    fn poll(&mut self) -> Result<()> {
        self.effort = 0;
        if self.scratch.trail.len() > MAX_TRAIL {
            *self.scratch = Scratch::default();
            return Err(Fault::OutOfMemory.refusal("a group of the RegExp repeats too many times"));
        }
        if (self.is_cancelled)() { Err(Error::cancelled()) } else { Ok(()) }
    }

    /// Where the steps from `step` to their `Accept` end, if they match. If not, the registers are as before.
    fn run(&mut self, mut step: usize, mut position: usize) -> Result<Option<usize>> {
        let floor = self.scratch.trail.len();
        loop {
            self.effort += 1;
            if self.effort > POLL_INTERVAL {
                self.poll()?;
            }
            let mut next = step + 1;
            let register = |at: usize| self.scratch.registers[at];
            let mut holds = true;
            match self.program.steps[step] {
                Step::Accept => return Ok(Some(position)),
                Step::Run(ref set, repeat) => {
                    let rest = &self.text[position..];
                    let most = rest.len().min(repeat.most as usize);
                    let wanted = if repeat.is_greedy { most } else { most.min(repeat.least as usize) };
                    let taken = rest[..wanted].iter().take_while(|&&unit| set.contains(unit.into())).count();
                    let (step, start) = (step as u32, position as u32);
                    (position, holds) = (position + taken, taken >= repeat.least as usize);
                    self.effort += taken;
                    let position = position as u32;
                    if taken > repeat.least as usize {
                        let limit = start + repeat.least;
                        self.scratch.trail.push(Alternative::Shorter { step, position, limit });
                    } else if holds && !repeat.is_greedy {
                        let limit = start + most as u32;
                        self.scratch.trail.push(Alternative::Longer { step, position, limit });
                    }
                }
                Step::LineStart => holds = self.is_line_edge(position.wrapping_sub(1)),
                Step::LineEnd => holds = self.is_line_edge(position),
                Step::WordEdge(wanted) => {
                    holds = (self.is_word(position.wrapping_sub(1)) != self.is_word(position)) == wanted
                }
                Step::Fork(distance) => self.keep(step + distance, position),
                Step::Skip(distance) => next = step + distance,
                Step::Open { at } => self.set(at + 2, position as u32),
                Step::Close { at } => {
                    self.set(at, register(at + 2));
                    self.set(at + 1, position as u32);
                }
                Step::Backreference { at } => {
                    let wanted =
                        self.text.get(register(at) as usize..register(at + 1) as usize).unwrap_or_default();
                    holds = self.repeats(wanted, position);
                    self.effort += wanted.len();
                    position += wanted.len();
                }
                Step::Lookahead { must_match, distance } => {
                    holds = self.looks_ahead(next, position)? == must_match;
                    next = step + distance;
                }
                Step::LoopStart { at } => self.set(at, 0),
                Step::LoopTest { at, repeat, distance } => match register(at) {
                    turns if turns < repeat.least => {}
                    turns if turns >= repeat.most => next = step + distance,
                    _ if repeat.is_greedy => self.keep(step + distance, position),
                    _ => {
                        self.keep(next, position);
                        next = step + distance;
                    }
                },
                Step::TurnStart { at } => self.set(at + 1, position as u32),
                Step::TurnEnd { at, least, distance } => {
                    // A turn that is not needed must take something.
                    holds = register(at) < least || register(at + 1) != position as u32;
                    self.set(at, register(at) + 1);
                    next = step - distance;
                }
            }
            step = next;
            if !holds {
                let Some(alternative) = self.go_back(floor) else { return Ok(None) };
                (step, position) = alternative;
            }
        }
    }

    fn repeats(&self, wanted: &[Unit], position: usize) -> bool {
        let is_alike = |(&left, &right): (&Unit, &Unit)| {
            let (left, right) = (left.into(), right.into());
            left == right || (self.program.ignores_case && other_cases(left).any(|other| other == right))
        };
        let found = self.text.get(position..position + wanted.len());
        found.is_some_and(|found| found.iter().zip(wanted).all(is_alike))
    }

    /// A lookahead that has matched keeps its groups, and is not tried in any other way.
    fn looks_ahead(&mut self, step: usize, position: usize) -> Result<bool> {
        let floor = self.scratch.trail.len();
        let found = crate::with_stack_room(|| self.run(step, position))?.is_some();
        let is_choice = |entry: &mut Alternative| !matches!(entry, Alternative::Restore { .. });
        self.scratch.trail.extract_if(floor.., is_choice).for_each(drop);
        Ok(found)
    }

    /// The step and position of the latest alternative above `floor`.
    fn go_back(&mut self, floor: usize) -> Option<(usize, usize)> {
        while self.scratch.trail.len() > floor {
            let (step, position) = match self.scratch.trail.pop()? {
                Alternative::Restore { register, value } => {
                    self.scratch.registers[register as usize] = value;
                    continue;
                }
                Alternative::Resume { step, position } => (step, position),
                Alternative::Shorter { step, position, limit } if position > limit => {
                    self.scratch.trail.push(Alternative::Shorter { step, position: position - 1, limit });
                    (step + 1, position - 1)
                }
                Alternative::Longer { step, position, limit }
                    if position < limit
                        && let Step::Run(set, _) = &self.program.steps[step as usize]
                        && set.contains(self.text[position as usize].into()) =>
                {
                    self.scratch.trail.push(Alternative::Longer { step, position: position + 1, limit });
                    (step + 1, position + 1)
                }
                _ => continue,
            };
            return Some((step as usize, position as usize));
        }
        None
    }
}
