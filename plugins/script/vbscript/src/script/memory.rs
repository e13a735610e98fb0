//! One vector holds every variable: globals, constants, frames and the fields of objects. A ByRef
//! parameter is then just an address, whatever it refers to.

use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};
use std::rc::Rc;

use dtspump_automation::{Fault, ObjectRef, Result, Text, Variant};

use super::class::Class;
use super::code::{Code, Operand, Storage};

const MAX_SLOTS: usize = 50_000_000;

pub(crate) type Address = u32;

/// Marks the address of a [`Storage::Link`], which puts it past the end of any memory.
pub(crate) const LINKED: Address = 1 << 31;

#[derive(Clone, Default)]
pub(crate) struct Slot {
    pub value: Variant,
    /// For a [`Storage::Link`], the address that it stands for.
    pub link: Address,
    /// Whether the variable was declared as an array with bounds, which rules out `ReDim`.
    pub is_fixed: bool,
}

#[derive(Default)]
pub(crate) struct Memory {
    pub slots: Vec<Slot>,
    /// The free blocks of each size.
    free: Vec<Vec<Address>>,
    pub dropped: Rc<RefCell<Vec<DroppedBlock>>>,
}

/// A block whose owner is gone. Freeing it later, from a list, lets `Class_Terminate` run in the
/// interpreter and keeps the end of a long chain of objects off the stack.
pub(crate) struct DroppedBlock {
    pub start: Address,
    pub size: u32,
    pub terminate: Option<PendingTerminate>,
}

/// An object whose `Class_Terminate` is still to run.
pub(crate) struct PendingTerminate {
    pub class: Rc<Class>,
    /// How many `Class_Terminate`s in a row it took to make this object.
    pub generation: usize,
}

/// The ownership of a block.
pub(crate) struct Lease {
    pub start: Address,
    size: u32,
    terminate: Option<PendingTerminate>,
    dropped: Rc<RefCell<Vec<DroppedBlock>>>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let block = DroppedBlock { start: self.start, size: self.size, terminate: self.terminate.take() };
        self.dropped.borrow_mut().push(block);
    }
}

/// One run of a [`Code`].
pub(crate) struct Frame<'a> {
    pub code: &'a Code,
    pub me: Option<Me<'a>>,
    pub start: Address,
    /// For each [`Storage`], what to add to an operand, tag and all, to get its address.
    offsets: [u32; 8],
}

/// The object whose method is running.
#[derive(Clone, Copy)]
pub(crate) struct Me<'a> {
    pub object: &'a ObjectRef,
    pub fields: Address,
}

impl<'a> Frame<'a> {
    #[inline(always)]
    pub fn new(code: &'a Code, start: Address, me: Option<Me<'a>>) -> Self {
        let bases = [0, start, 0, start, me.map_or(0, |me| me.fields), start | LINKED, 0, 0];
        let offsets = std::array::from_fn(|tag| bases[tag].wrapping_sub((tag as u32) << Operand::INDEX_BITS));
        Self { code, me, start, offsets }
    }

    /// An operand's address, without following a link.
    #[inline(always)]
    pub fn locate(&self, operand: Operand) -> Address {
        self.offsets[(operand.0 >> Operand::INDEX_BITS) as usize].wrapping_add(operand.0)
    }
}

/// Assigns without calling the destructor where there is nothing to free, which is most of the time.
///
/// A value that would need dropping on a panic is built on the stack and then copied, and that copy
/// costs more than most operations do. `ManuallyDrop` lets it be built in its place.
#[inline(always)]
pub(crate) fn overwrite(place: &mut Variant, value: Variant) {
    let value = ManuallyDrop::new(value);
    if place.owns_memory() {
        discard(place);
    }
    mem::forget(mem::replace(place, ManuallyDrop::into_inner(value)));
}

/// Makes `place` the string that has a unit for each byte of these parts.
#[inline(always)]
pub(crate) fn overwrite_with_text<const N: usize>(place: &mut Variant, parts: [&[u8]; N]) {
    overwrite(place, Variant::String(Text::new()));
    let Variant::String(text) = place else { return };
    for part in parts {
        if !text.push_short(part) {
            *text = long_text(&parts);
            return;
        }
    }
}

#[inline(never)]
fn long_text(parts: &[&[u8]]) -> Text {
    match parts {
        [only] => Text::from_latin1(only),
        _ => Text::from_latin1(&parts.concat()),
    }
}

#[inline(never)]
fn discard(place: &mut Variant) {
    *place = Variant::Empty;
}

impl Memory {
    /// A block of empty slots.
    #[inline]
    pub fn allocate(&mut self, size: u32) -> Result<Address> {
        match self.free.get_mut(size as usize).and_then(Vec::pop) {
            Some(start) => Ok(start),
            None => self.grow(size as usize),
        }
    }

    fn grow(&mut self, size: usize) -> Result<Address> {
        let start = self.slots.len();
        if start + size > MAX_SLOTS || self.slots.try_reserve(size).is_err() {
            let cause = format!("a script has at most {MAX_SLOTS} variables");
            return Err(Fault::OutOfMemory.refusal(cause));
        }
        self.slots.resize(start + size, Slot::default());
        self.free.resize(self.free.len().max(size + 1), Vec::new());
        Ok(start as Address)
    }

    #[inline]
    pub fn clear(&mut self, start: Address, size: u32) {
        for slot in &mut self.slots[start as usize..(start + size) as usize] {
            overwrite(&mut slot.value, Variant::Empty);
            slot.is_fixed = false;
        }
    }

    #[inline]
    pub fn release(&mut self, start: Address, size: u32) {
        self.clear(start, size);
        self.free[size as usize].push(start);
    }

    pub fn lease(&self, start: Address, size: u32, terminate: Option<PendingTerminate>) -> Lease {
        Lease { start, size, terminate, dropped: self.dropped.clone() }
    }

    /// A slot of its own for `value`.
    pub fn lease_one(&mut self, value: Variant) -> Result<Lease> {
        let start = self.allocate(1)?;
        self.slot(start).value = value;
        Ok(self.lease(start, 1, None))
    }

    /// Whether the lease is from this memory, and not from another script's.
    #[inline]
    pub fn issued(&self, lease: &Lease) -> bool {
        Rc::ptr_eq(&self.dropped, &lease.dropped)
    }

    #[inline(always)]
    pub fn slot(&mut self, address: Address) -> &mut Slot {
        &mut self.slots[address as usize]
    }

    #[inline(always)]
    pub fn at(&self, address: Address) -> &Variant {
        &self.slots[address as usize].value
    }

    #[inline(always)]
    pub fn address(&self, frame: &Frame<'_>, operand: Operand) -> Address {
        let address = frame.locate(operand);
        if address < LINKED { address } else { self.slots[(address ^ LINKED) as usize].link }
    }

    #[inline(always)]
    pub fn get(&self, frame: &Frame<'_>, operand: Operand) -> &Variant {
        self.at(self.address(frame, operand))
    }

    #[inline(always)]
    pub fn place(&mut self, frame: &Frame<'_>, operand: Operand) -> &mut Variant {
        &mut self.slot(self.address(frame, operand)).value
    }

    #[inline(always)]
    pub fn set(&mut self, frame: &Frame<'_>, operand: Operand, value: Variant) {
        let value = ManuallyDrop::new(value);
        let place = self.place(frame, operand);
        overwrite(place, ManuallyDrop::into_inner(value));
    }

    /// Empties an operand that was only borrowed, if it is a temporary.
    #[inline(always)]
    pub fn clear_temporary(&mut self, frame: &Frame<'_>, operand: Operand) {
        if operand.is(Storage::Temporary) {
            self.set(frame, operand, Variant::Empty);
        }
    }

    /// An operand's value. A temporary gives it up, so that it keeps no array or string shared.
    #[inline(always)]
    pub fn take(&mut self, frame: &Frame<'_>, operand: Operand) -> Variant {
        let place = self.place(frame, operand);
        match *place {
            Variant::Long(number) => Variant::Long(number),
            Variant::Integer(number) => Variant::Integer(number),
            _ if operand.is(Storage::Temporary) => mem::take(place),
            Variant::String(ref text) => Variant::String(text.clone()),
            _ => place.clone(),
        }
    }
}
