//! Assigning to members of objects and elements of arrays.

use std::mem;
use std::rc::Rc;

use dtspump_automation::{Fault, Result, Variant, with_stack_room};

use super::Script;
use super::members::{Target, not_an_object};
use crate::script::class::no_setter;
use crate::script::code::{Operand, Site, Storage, Store, StoreKind};
use crate::script::memory::{Address, Frame, overwrite};

impl Script {
    pub(super) fn store(&mut self, frame: &Frame<'_>, store: &Store) -> Result<()> {
        let value = self.memory.take(frame, store.value);
        let value = match store.kind {
            StoreKind::Set if !value.is_object() => return Err(not_an_object(&value)),
            StoreKind::Let | StoreKind::Set => value,
            StoreKind::WriteBack(original) => {
                self.memory.set(frame, store.value, Variant::Empty);
                if is_unchanged(&value, &mem::take(self.memory.place(frame, original))) {
                    return Ok(());
                }
                value
            }
        };
        let assignment = Assignment { frame, kind: store.kind, value };
        if store.member.is_some() || store.base.is(Storage::Constant) {
            let object = self.memory.take(frame, store.base);
            return self.put_member(object, store.member.as_ref(), &store.indexes, assignment);
        }
        let address = self.memory.address(frame, store.base);
        let result = self.put_element(address, &store.indexes, assignment);
        if !store.base.is_variable() {
            self.memory.set(frame, store.base, Variant::Empty);
        }
        result
    }

    /// `base(indexes) = value`.
    pub(super) fn let_element(
        &mut self,
        frame: &Frame<'_>,
        base: Operand,
        indexes: &[Operand],
        value: Operand,
    ) -> Result<()> {
        let value = self.memory.take(frame, value);
        if !value.is_object()
            && let Some((object, member, values)) = self.borrowed_call(frame, base, None, indexes)
        {
            return object.put(member, values, value);
        }
        let assignment = Assignment { frame, kind: StoreKind::Let, value };
        self.put_element(self.memory.address(frame, base), &[indexes], assignment)
    }

    /// Assigns to the variable at `address`, or to what these lists of indexes reach inside it.
    fn put_element<L: AsRef<[Operand]>>(
        &mut self,
        address: Address,
        lists: &[L],
        assignment: Assignment<'_>,
    ) -> Result<()> {
        // Indexes may run script code, so they are all worked out before anything is borrowed to change.
        let (mut first, mut others) = (None, Vec::new());
        let mut reached = self.memory.at(address).clone();
        for (depth, list) in lists.iter().enumerate() {
            let Variant::Array(array) = &reached else {
                return match reached {
                    _ if matches!(assignment.kind, StoreKind::WriteBack(_)) => Ok(()),
                    Variant::Object(_) => self.put_member(reached, None, &lists[depth..], assignment),
                    _ => Err(Fault::TypeMismatch.into()),
                };
            };
            let offset =
                self.with_indexes(assignment.frame, list.as_ref(), |indexes| indexes.offset_in(array))?;
            if depth == 0 {
                first = Some(offset)
            } else {
                others.push(offset)
            }
            reached = array.items()[offset].clone();
        }
        drop(reached);
        let value = self.assigned_value(assignment)?;
        let mut place = &mut self.memory.slot(address).value;
        for offset in first.into_iter().chain(others) {
            let Variant::Array(array) = place else { return Err(Fault::ArrayFixed.into()) };
            place = Rc::make_mut(array).items_mut().get_mut(offset).ok_or(Fault::ArrayFixed)?;
        }
        overwrite(place, value);
        Ok(())
    }

    /// The value that an assignment stores. Without `Set`, an object gives its default value to anything but a
    /// Property Let.
    #[inline]
    fn assigned_value(&mut self, assignment: Assignment<'_>) -> Result<Variant> {
        if assignment.kind == StoreKind::Let { self.resolve(assignment.value) } else { Ok(assignment.value) }
    }

    fn put_member<L: AsRef<[Operand]>>(
        &mut self,
        object: Variant,
        site: Option<&Site>,
        lists: &[L],
        assignment: Assignment<'_>,
    ) -> Result<()> {
        let (frame, object) = (assignment.frame, object.into_object().ok_or(Fault::ObjectRequired)?);
        let arguments = lists.first().map_or(&[][..], AsRef::as_ref);
        match self.find(&object, site)? {
            Target::Field(address) if lists.len() <= 1 && arguments.is_empty() => {
                let value = self.assigned_value(assignment)?;
                overwrite(&mut self.memory.slot(address).value, value);
                Ok(())
            }
            Target::Field(address) => {
                self.indexed_field(address)?;
                self.put_element(address, lists, assignment)
            }
            _ if lists.len() > 1 => {
                let inner = self.get_member(frame, object.clone().into(), site, arguments)?;
                let holder = self.memory.lease_one(inner)?;
                let result = with_stack_room(|| self.put_element(holder.start, &lists[1..], assignment));
                self.memory.clear(holder.start, 1);
                result
            }
            Target::Foreign(member) => {
                let value = self.assigned_value(assignment)?;
                self.with_foreign_arguments(frame, &object, arguments, |values| {
                    object.put(member, values, value)
                })
            }
            Target::Procedures { me, assign, set, .. } => {
                let is_set = assignment.kind == StoreKind::Set;
                let setter = if is_set { set } else { assign }.ok_or_else(|| no_setter(is_set))?;
                self.call(setter, me, frame, arguments, Some(assignment.value)).map(drop)
            }
        }
    }
}

struct Assignment<'a> {
    frame: &'a Frame<'a>,
    kind: StoreKind,
    value: Variant,
}

/// Whether a procedure left a value as it got it.
fn is_unchanged(value: &Variant, original: &Variant) -> bool {
    match (value, original) {
        (Variant::Array(left), Variant::Array(right)) => Rc::ptr_eq(left, right),
        (Variant::Bytes(left), Variant::Bytes(right)) => Rc::ptr_eq(left, right),
        (Variant::Object(left), Variant::Object(right)) => Rc::ptr_eq(left, right),
        (Variant::String(left), Variant::String(right)) => left == right,
        (Variant::Double(left), Variant::Double(right)) => left.to_bits() == right.to_bits(),
        (Variant::Single(left), Variant::Single(right)) => left.to_bits() == right.to_bits(),
        (Variant::Currency(left), Variant::Currency(right)) => left == right,
        (Variant::Decimal(left), Variant::Decimal(right)) => left == right,
        (Variant::Date(left), Variant::Date(right)) => left.compare(*right).is_eq(),
        _ => {
            value.var_type() == original.var_type()
                && value.as_integer() == original.as_integer()
                && !matches!((value, original), (Variant::Object(_), _) | (_, Variant::Object(_)))
        }
    }
}
