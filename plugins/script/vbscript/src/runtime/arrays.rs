//! `Dim`, `ReDim` and `Erase`.

use std::rc::Rc;

use dtspump_automation::{Array, Fault, Result, Variant};

use super::Script;
use crate::script::code::Operand;
use crate::script::memory::{Address, Frame};

impl Script {
    pub(super) fn dim(&mut self, address: Address, lengths: &[usize]) -> Result<()> {
        let slot = self.memory.slot(address);
        // A `Dim` in a loop makes its array once.
        if !matches!(slot.value, Variant::Array(_)) {
            slot.value = Variant::Array(Rc::new(Array::new(lengths)?));
            slot.is_fixed = !lengths.is_empty();
        }
        Ok(())
    }

    pub(super) fn redim(
        &mut self,
        frame: &Frame<'_>,
        array: Operand,
        bounds: &[Operand],
        preserve: bool,
    ) -> Result<()> {
        let address = self.memory.address(frame, array);
        let fixed = || Err(Fault::ArrayFixed.because("declare it as `Dim name()` to resize it"));
        if self.memory.slot(address).is_fixed && !preserve {
            return fixed();
        }
        let mut lengths = Vec::new();
        for &bound in bounds {
            let bound = self.value(frame, bound)?.to_long(self.locale)?;
            let length = usize::try_from(i64::from(bound) + 1);
            lengths
                .push(length.map_err(|_| Fault::OutOfMemory.because(format_args!("the bound is {bound}")))?);
        }
        let slot = self.memory.slot(address);
        match &mut slot.value {
            _ if slot.is_fixed => return fixed(),
            Variant::Array(array) if preserve => Rc::make_mut(array).resize(&lengths)?,
            other => *other = Variant::Array(Rc::new(Array::new(&lengths)?)),
        }
        Ok(())
    }

    pub(super) fn erase(&mut self, frame: &Frame<'_>, array: Operand) -> Result<()> {
        let slot = self.memory.slot(self.memory.address(frame, array));
        match &mut slot.value {
            Variant::Array(array) if slot.is_fixed => Rc::make_mut(array).items_mut().fill(Variant::Empty),
            Variant::Array(_) | Variant::Bytes(_) => slot.value = Variant::Array(Rc::new(Array::new(&[])?)),
            other => return Err(other.error(Fault::TypeMismatch, "is not an array")),
        }
        Ok(())
    }
}
