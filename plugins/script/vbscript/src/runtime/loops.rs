//! `For` and `For Each`.

use std::mem;

use dtspump_automation::{Fault, Result, Variant};

use super::Script;
use crate::operators::{Arithmetic, Comparison, Relation, as_number};
use crate::script::code::Operand;
use crate::script::memory::{Address, Frame};

impl Script {
    /// Sets the counter, and says whether the body runs at all.
    pub(super) fn start_for(&mut self, frame: &Frame<'_>, counter: Operand, state: Operand) -> Result<bool> {
        let state = self.memory.address(frame, state);
        // If this fails, the step is left Empty, which tells `Next` that the loop never started.
        let step = mem::take(&mut self.memory.slot(state + 2).value);
        let first = as_number(self.memory.at(state), self.locale)?;
        self.memory.slot(state + 1).value = as_number(self.memory.at(state + 1), self.locale)?;
        self.memory.slot(state + 2).value = as_number(&step, self.locale)?;
        let runs = self.is_within(&first, state)?;
        self.memory.set(frame, counter, first);
        Ok(runs)
    }

    fn is_within(&self, count: &Variant, state: Address) -> Result<bool> {
        let descends = self.memory.at(state + 2).to_double(self.locale)? < 0.0;
        let relation = if descends { Relation::AtLeast } else { Relation::AtMost };
        let comparison = Comparison { relation, literals: [false; 2] };
        Ok(comparison.apply(count, self.memory.at(state + 1), self.locale)?.ok_or(Fault::InvalidUseOfNull)?)
    }

    /// Steps the counter, and says whether the body runs again.
    pub(super) fn step_for(&mut self, frame: &Frame<'_>, counter: Operand, state: Operand) -> Result<bool> {
        self.poll()?;
        let state = self.memory.address(frame, state);
        if matches!(self.memory.at(state + 2), Variant::Empty) {
            return Err(Fault::LoopNotInitialized.into());
        }
        let count =
            Arithmetic::Add.apply(&self.value(frame, counter)?, self.memory.at(state + 2), self.locale)?;
        let runs = self.is_within(&count, state)?;
        self.memory.set(frame, counter, count);
        Ok(runs)
    }

    pub(super) fn start_each(&mut self, frame: &Frame<'_>, state: Operand) -> Result<()> {
        let state = self.memory.address(frame, state);
        let group = &mut self.memory.slot(state).value;
        match group {
            Variant::Array(_) | Variant::Bytes(_) => {}
            Variant::Object(object) => *group = Variant::array(object.items()?),
            _ => {
                let cause = format!("For Each was given {}", group.describe());
                return Err(Fault::NotACollection.because(cause));
            }
        }
        self.memory.slot(state + 1).value = Variant::Long(0);
        Ok(())
    }

    /// Takes the next item, and says whether there was one.
    pub(super) fn step_each(&mut self, frame: &Frame<'_>, item: Operand, state: Operand) -> Result<bool> {
        let state = self.memory.address(frame, state);
        let Variant::Long(index) = *self.memory.at(state + 1) else {
            return Err(Fault::NotACollection.into());
        };
        let next = match self.memory.at(state) {
            Variant::Array(array) => array.items().get(index as usize).cloned(),
            Variant::Bytes(bytes) => bytes.get(index as usize).copied().map(Variant::Byte),
            _ => None,
        };
        let runs = next.is_some();
        self.memory.slot(state + 1).value = Variant::Long(index + 1);
        self.memory.set(frame, item, next.unwrap_or_default());
        Ok(runs)
    }
}
