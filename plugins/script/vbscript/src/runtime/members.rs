//! Reading and assigning members of objects and elements of arrays.

use std::any::{Any, TypeId};
use std::mem;
use std::rc::Rc;

use dtspump_automation::{
    Arguments, Dictionary, Error, Fault, MemberId, ObjectRef, Result, Variant, with_stack_room,
};

use super::Script;
use super::calls::{MAX_DEPTH, too_deep};
use super::class::{Instance, Member, Part, Reference};
use super::code::{Operand, Site, Storage, Store, StoreKind};
use super::memory::{Address, Frame, Me, overwrite};

/// What a member of an object turned out to be.
enum Target<'a> {
    Field(Address),
    Procedures { me: Option<Me<'a>>, get: Option<u32>, assign: Option<u32>, set: Option<u32> },
    Foreign(MemberId),
}

#[cold]
fn no_such_member(object: &ObjectRef, site: Option<&Site>) -> Error {
    let kind = object.type_name();
    match site {
        Some(site) => Fault::NoSuchMember.because(format_args!("{kind} has no {}", site.name.spelling)),
        None => Fault::NoSuchMember.because(format_args!("{kind} has no default member; is `Set` missing?")),
    }
}

fn as_object(value: Variant) -> Result<ObjectRef> {
    match value {
        Variant::Object(object) => Ok(object),
        _ => Err(Fault::ObjectRequired.into()),
    }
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

impl Script {
    /// Finds the member that `site` names, or else the default member.
    #[inline(always)]
    fn find<'a>(&self, object: &'a ObjectRef, site: Option<&Site>) -> Result<Target<'a>> {
        let type_id = (&**object as &dyn Any).type_id();
        if let Some((known, member)) = site.and_then(|site| site.in_type.get())
            && known == type_id
        {
            return Ok(Target::Foreign(member));
        }
        if let Some(instance) = object.downcast::<Instance>()
            && self.memory.issued(&instance.fields)
        {
            return find_in_class(object, instance, site).ok_or_else(|| no_such_member(object, site));
        }
        let Some(site) = site else {
            return Ok(
                match object.downcast::<Reference>().filter(|found| self.memory.issued(&found.origin)) {
                    Some(found) => {
                        Target::Procedures { me: None, get: Some(found.procedure), assign: None, set: None }
                    }
                    None => Target::Foreign(MemberId::DEFAULT),
                },
            );
        };
        let member = object.member(&site.name.spelling).ok_or_else(|| no_such_member(object, Some(site)))?;
        if object.has_fixed_members() && object.downcast::<Instance>().is_none() {
            site.in_type.set(Some((type_id, member)));
        }
        Ok(Target::Foreign(member))
    }

    /// The value itself or, for an object, the value of its default member.
    #[inline]
    pub(crate) fn resolve(&mut self, value: Variant) -> Result<Variant> {
        if value.is_object() { self.default_value(value) } else { Ok(value) }
    }

    fn default_value(&mut self, mut value: Variant) -> Result<Variant> {
        for _ in 0..MAX_DEPTH {
            value = match &value {
                Variant::Nothing => return Err(Fault::ObjectNotSet.because("Nothing has no value")),
                Variant::Object(object) => match self.find(object, None)? {
                    Target::Procedures { me, get: Some(get), .. } => self.call_with_values(get, me, [])?,
                    Target::Foreign(member) => (object.get(member, Arguments::new(&[], self.locale)))
                        .map_err(|error| error.because(format_args!("{} is no value", value.describe())))?,
                    _ => return Err(no_such_member(object, None)),
                },
                _ => return Ok(value),
            };
        }
        Err(too_deep())
    }

    /// As [`Script::resolve`], but an object with no default value stays as it is.
    pub(super) fn resolve_if_possible(&mut self, value: Variant) -> Result<Variant> {
        const NO_VALUE: [Fault; 3] = [Fault::NoSuchMember, Fault::WrongArgumentCount, Fault::ObjectNotSet];
        if value.downcast::<Reference>().is_some() {
            return Ok(value);
        }
        match self.resolve(value.clone()) {
            Err(error) if NO_VALUE.into_iter().any(|fault| error.is(fault)) => Ok(value),
            result => result,
        }
    }

    /// Hands `work` the arguments for an object that cannot run the script's default members.
    #[inline(always)]
    fn with_foreign_arguments<T>(
        &mut self,
        frame: &Frame<'_>,
        object: &ObjectRef,
        operands: &[Operand],
        work: impl FnOnce(Arguments<'_>) -> Result<T>,
    ) -> Result<T> {
        self.with_values(frame, operands, |script, values| {
            for value in values.iter_mut() {
                if value.downcast::<Instance>().is_some() && object.downcast::<Dictionary>().is_none() {
                    *value = script.resolve_if_possible(value.clone())?;
                }
            }
            work(Arguments::new(values, script.locale))
        })
    }

    /// The object, its member and its arguments, if the call can borrow them all where they lie: the
    /// object is in a variable and is not the script's, and there is at most one argument, a plain value.
    #[inline(always)]
    fn borrowed_call(
        &self,
        frame: &Frame<'_>,
        object: Operand,
        site: Option<&Site>,
        arguments: &[Operand],
    ) -> Option<(&ObjectRef, MemberId, Arguments<'_>)> {
        let Variant::Object(held) = self.memory.get(frame, object) else { return None };
        let values = match *arguments {
            [] => &[],
            [argument] => std::slice::from_ref(self.memory.get(frame, argument)),
            _ => return None,
        };
        if object.is(Storage::Temporary) || matches!(values, [Variant::Object(_) | Variant::Array(_)]) {
            return None;
        }
        let type_id = (&**held as &dyn Any).type_id();
        let member = match site {
            Some(site) => site.in_type.get().filter(|known| known.0 == type_id)?.1,
            None if type_id == TypeId::of::<Instance>() || type_id == TypeId::of::<Reference>() => {
                return None;
            }
            None => MemberId::DEFAULT,
        };
        Some((held, member, Arguments::new(values, self.locale)))
    }

    /// `to = object.member(arguments)`.
    pub(super) fn member(
        &mut self,
        frame: &Frame<'_>,
        to: Operand,
        object: Operand,
        site: &Site,
        arguments: &[Operand],
    ) -> Result<()> {
        let result = match self.borrowed_call(frame, object, Some(site), arguments) {
            Some((object, member, values)) => object.get(member, values)?,
            None => {
                let object = self.memory.take(frame, object);
                self.get_member(frame, object, Some(site), arguments)?
            }
        };
        self.memory.set(frame, to, result);
        Ok(())
    }

    /// `to = base(arguments)`.
    pub(super) fn element(
        &mut self,
        frame: &Frame<'_>,
        to: Operand,
        base: Operand,
        arguments: &[Operand],
        resolves: bool,
    ) -> Result<()> {
        let mut item = match self.borrowed_call(frame, base, None, arguments) {
            Some((object, member, values)) => object.get(member, values)?,
            None => {
                let base = self.memory.take(frame, base);
                self.index(frame, base, arguments)?
            }
        };
        if resolves && item.is_object() {
            item = self.default_value(item)?;
        }
        self.memory.set(frame, to, item);
        Ok(())
    }

    fn get_member(
        &mut self,
        frame: &Frame<'_>,
        object: Variant,
        site: Option<&Site>,
        arguments: &[Operand],
    ) -> Result<Variant> {
        let object = as_object(object)?;
        match self.find(&object, site)? {
            Target::Foreign(member) => {
                self.with_foreign_arguments(frame, &object, arguments, |values| object.get(member, values))
            }
            Target::Field(_) if arguments.is_empty() && site.is_some_and(|site| site.has_brackets) => {
                Err(Fault::InvalidArgument.into())
            }
            Target::Field(address) if arguments.is_empty() => Ok(self.memory.at(address).clone()),
            Target::Field(address) => self.index(frame, self.indexed_field(address)?.clone(), arguments),
            Target::Procedures { me, get: Some(get), .. } => {
                let code = &self.procedures[get as usize];
                if arguments.is_empty()
                    || !code.parameters.is_empty()
                    || !code.is_property_get
                    || site.is_none()
                {
                    return self.call(get, me, frame, arguments, None);
                }
                // The property takes no arguments, so they are for what it gives.
                let value = self.call_with_values(get, me, [])?;
                self.index(frame, value, arguments)
            }
            Target::Procedures { .. } => {
                Err(Fault::WrongArgumentCount.because("the property has no public Get"))
            }
        }
    }

    /// A field that is given indexes from outside its class.
    fn indexed_field(&self, address: Address) -> Result<&Variant> {
        match self.memory.at(address) {
            value @ (Variant::Array(_) | Variant::Bytes(_) | Variant::Object(_)) => Ok(value),
            _ => Err(Fault::NoSuchMember.into()),
        }
    }

    /// `base(arguments)`.
    pub(super) fn index(
        &mut self,
        frame: &Frame<'_>,
        base: Variant,
        arguments: &[Operand],
    ) -> Result<Variant> {
        match base {
            Variant::Object(_) => self.get_member(frame, base, None, arguments),
            Variant::Array(_) | Variant::Bytes(_) => {
                self.with_indexes(frame, arguments, |indexes| indexes.element_of(&base))
            }
            _ => Err(Fault::TypeMismatch.into()),
        }
    }

    fn with_indexes<T>(
        &mut self,
        frame: &Frame<'_>,
        operands: &[Operand],
        work: impl FnOnce(Arguments<'_>) -> Result<T>,
    ) -> Result<T> {
        self.with_values(frame, operands, |script, values| {
            for value in values.iter_mut().filter(|value| value.is_object()) {
                *value = script.resolve(value.clone())?;
            }
            work(Arguments::new(values, script.locale))
        })
    }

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

    /// Without `Set`, an object gives its default value to anything but a Property Let.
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
        let (frame, object) = (assignment.frame, as_object(object)?);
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

#[cold]
pub(crate) fn no_setter(is_set: bool) -> Error {
    match is_set {
        true => Fault::NoSuchMember.because("there is no Property Set to assign with"),
        false => Fault::WrongArgumentCount.because("there is no Property Let to assign with"),
    }
}

#[cold]
pub(super) fn not_an_object(value: &Variant) -> Error {
    Fault::ObjectRequired.because(format_args!("{} is not an object", value.describe()))
}

#[inline(always)]
fn find_in_class<'a>(object: &'a ObjectRef, instance: &Instance, site: Option<&Site>) -> Option<Target<'a>> {
    let (class, fields) = (&instance.class, instance.fields.start);
    let index = match site.map(|site| (site, site.in_class.get())) {
        None => class.default?,
        Some((_, Some((known, index)))) if known == Rc::as_ptr(class) => index,
        Some((site, _)) => {
            let index = *class.by_name.get(&site.name.key)?;
            site.in_class.set(Some((Rc::as_ptr(class), index)));
            index
        }
    };
    let public = |part: Option<Part>| part.filter(|part| part.is_public).map(|part| part.index);
    match class.members[index] {
        Member::Field(field) => Some(Target::Field(fields + public(Some(field))?)),
        Member::Procedures { get, assign, set } => {
            let (get, assign, set) = (public(get), public(assign), public(set));
            get.or(assign).or(set).map(|_| Target::Procedures {
                me: Some(Me { object, fields }),
                get,
                assign,
                set,
            })
        }
    }
}
