//! Finding and reading members of objects, and elements of arrays.

use std::any::{Any, TypeId};
use std::rc::Rc;

use dtspump_automation::{Arguments, Dictionary, Error, Fault, MemberId, ObjectRef, Result, Variant};

use super::Script;
use super::calls::{MAX_DEPTH, too_deep};
use super::objects::{Instance, Reference};
use crate::script::class::{Member, MemberSlot};
use crate::script::code::{Operand, Site, Storage};
use crate::script::memory::{Address, Frame, Me};

/// What a member of an object turned out to be.
pub(super) enum Target<'a> {
    Field(Address),
    Procedures { me: Option<Me<'a>>, get: Option<u32>, assign: Option<u32>, set: Option<u32> },
    Foreign(MemberId),
}

#[cold]
fn no_such_member(object: &ObjectRef, site: Option<&Site>) -> Error {
    let kind = object.type_name();
    match site {
        Some(site) => object.no_member(&site.name.spelling),
        None => Fault::NoSuchMember.because(format_args!("{kind} has no default member; is `Set` missing?")),
    }
}

impl Script {
    /// Finds the member that `site` names, or else the default member.
    #[inline(always)]
    pub(super) fn find<'a>(&self, object: &'a ObjectRef, site: Option<&Site>) -> Result<Target<'a>> {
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
            let reference = object.downcast::<Reference>().filter(|found| self.memory.issued(&found.origin));
            let Some(found) = reference else { return Ok(Target::Foreign(MemberId::DEFAULT)) };
            return Ok(Target::Procedures { me: None, get: Some(found.procedure), assign: None, set: None });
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

    /// Gives what [`Script::resolve`] gives, but an object with no default value stays as it is.
    pub(super) fn resolve_if_possible(&mut self, value: Variant) -> Result<Variant> {
        const NO_VALUE: [Fault; 3] = [Fault::NoSuchMember, Fault::WrongArgumentCount, Fault::ObjectNotSet];
        if value.downcast::<Reference>().is_some() {
            return Ok(value);
        }
        match self.resolve(value.clone()) {
            Err(error) if error.is_catchable() && NO_VALUE.into_iter().any(|fault| error.is(fault)) => {
                Ok(value)
            }
            result => result,
        }
    }

    /// Hands `work` the arguments for an object that cannot run the script's default members.
    #[inline(always)]
    pub(super) fn with_foreign_arguments<T>(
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
    pub(super) fn borrowed_call(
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

    pub(super) fn get_member(
        &mut self,
        frame: &Frame<'_>,
        object: Variant,
        site: Option<&Site>,
        arguments: &[Operand],
    ) -> Result<Variant> {
        let object = object.into_object().ok_or(Fault::ObjectRequired)?;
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
                let is_plain_property = code.parameters.is_empty() && code.is_property_get && site.is_some();
                if arguments.is_empty() || !is_plain_property {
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
    pub(super) fn indexed_field(&self, address: Address) -> Result<&Variant> {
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

    pub(super) fn with_indexes<T>(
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
}

#[cold]
pub(super) fn not_an_object(value: &Variant) -> Error {
    value.error(Fault::ObjectRequired, "is not an object")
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
    let public = |part: Option<MemberSlot>| part.filter(|part| part.is_public).map(|part| part.index);
    match class.members[index] {
        Member::Field(field) => Some(Target::Field(fields + public(Some(field))?)),
        Member::Procedures { get, assign, set } => {
            let (get, assign, set) = (public(get), public(assign), public(set));
            let me = Some(Me { object, fields });
            get.or(assign).or(set).map(|_| Target::Procedures { me, get, assign, set })
        }
    }
}
