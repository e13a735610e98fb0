//! `DTSGlobalVariables`. The values stay with the host, since other transforms share them.

use std::cell::RefCell;
use std::rc::Rc;

use dtspump_automation::{Arguments, Error, Fault, Items, MemberId, Object, Result, Text, Variant, members};
use dtspump_plugin::com::{Bstr, Com};
use dtspump_plugin::sys::{IDTSNamedValues, VT_BSTR};
use dtspump_plugin::{DataType, Value};
use foldhash::HashMap;

use crate::bridge::{export, import, script_error};
use crate::columns::item_not_found;

pub(crate) struct Variables {
    values: Com<IDTSNamedValues>,
    by_name: RefCell<HashMap<Text, Rc<Variable>>>,
}

members!(CollectionMember { Item, Count, AddGlobalVariable } default Item);

impl Variables {
    pub fn new(values: Com<IDTSNamedValues>) -> Self {
        Self { values, by_name: RefCell::default() }
    }

    fn count(&self) -> Result<i32> {
        self.values.count().map_err(script_error)
    }

    fn named(&self, name: &Text) -> Result<Rc<Variable>> {
        if let Some(variable) = self.by_name.borrow().get(name) {
            return Ok(variable.clone());
        }
        let index = self.values.find(&Bstr::from_units(&name.to_utf16())).map_err(script_error)?;
        let variable =
            Rc::new(Variable { values: self.values.clone(), index, name: name.clone(), exact: None.into() });
        self.by_name.borrow_mut().insert(name.clone(), variable.clone());
        Ok(variable)
    }

    fn at(&self, position: i32) -> Result<Rc<Variable>> {
        if !(1..=self.count()?).contains(&position) {
            return Err(item_not_found(format!("there is no variable {position}")));
        }
        let name = self.values.name(position - 1).map_err(script_error)?;
        self.named(&Text::from_utf16(name.units()))
    }

    fn item(&self, arguments: Arguments<'_>) -> Result<Rc<Variable>> {
        match &*arguments.value(0)?.resolved(arguments.locale)? {
            Variant::String(name) => self.named(name),
            position => self.at(position.to_long(arguments.locale)?),
        }
    }
}

impl Object for Variables {
    fn type_name(&self) -> &str {
        "GlobalVariables"
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        CollectionMember::find(name)
    }

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        Ok(match CollectionMember::of(member)? {
            CollectionMember::Item => Variant::Object(self.item(arguments.expect(1..=1)?)?),
            CollectionMember::Count => self.count()?.into(),
            CollectionMember::AddGlobalVariable => {
                let variable = self.named(&*arguments.expect(2..=2)?.text(0)?)?;
                variable.set(arguments.value(1)?, arguments)?;
                Variant::Empty
            }
        })
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        match CollectionMember::of(member)? {
            CollectionMember::Item => self.item(arguments.expect(1..=1)?)?.set(&value, arguments),
            other => Err(Error::read_only(format_args!("{other:?}"))),
        }
    }

    fn items(&self) -> Result<Items> {
        (1..=self.count()?).map(|position| Ok(Variant::Object(self.at(position)?))).collect()
    }
}

struct Variable {
    values: Com<IDTSNamedValues>,
    index: i32,
    name: Text,
    /// The last value that could reach the host only as text, with that text. A decimal of 38 digits
    /// is thereby still a decimal when the script reads it back.
    exact: RefCell<Option<(Text, Variant)>>,
}

members!(Member { Value, Name } default Value);

impl Variable {
    fn value(&self) -> Result<Variant> {
        let value = self.values.get(self.index).map_err(script_error)?;
        Ok(match (import(&value)?, &*self.exact.borrow()) {
            (Variant::String(text), Some((stored, exact))) if text == *stored => exact.clone(),
            (value, _) => value,
        })
    }

    fn set(&self, value: &Variant, arguments: Arguments<'_>) -> Result<()> {
        let value = match value {
            Variant::Object(object) if object.stands_for_value() => {
                &object.get(MemberId::DEFAULT, Arguments::new(&[], arguments.locale))?
            }
            _ => value,
        };
        let stored = export(value)?;
        if let Err(refusal) = self.values.set(self.index, &stored).map_err(script_error) {
            // A variable that is declared exact takes 0.1 + 0.2 as a money column would.
            let Variant::Double(_) = value else { return Err(refusal) };
            let mut unused = String::new();
            return match value.to_value(DataType::Money, arguments.locale, &mut unused)? {
                exact @ Value::Decimal(_) => {
                    self.set(&Variant::from_value(exact, DataType::Money), arguments)
                }
                _ => Err(refusal),
            };
        }
        let became_text = stored.vt() == VT_BSTR && !matches!(value, Variant::String(_));
        *self.exact.borrow_mut() = if became_text {
            Some((import(&stored)?.to_text(arguments.locale)?, value.clone()))
        } else {
            None
        };
        Ok(())
    }
}

impl Object for Variable {
    fn type_name(&self) -> &str {
        "GlobalVariable"
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        Member::find(name)
    }

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        match Member::of(member)? {
            Member::Value => arguments.index_into(self.value()?),
            Member::Name => Ok(self.name.clone().into()),
        }
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        match (Member::of(member)?, arguments.values) {
            (Member::Name, _) => Err(Error::read_only("a variable's Name")),
            (Member::Value, []) => self.set(&value, arguments),
            (Member::Value, _) => match self.value()? {
                Variant::Object(object) => object.put(MemberId::DEFAULT, arguments, value),
                Variant::Array(mut array) => {
                    let offset = arguments.offset_in(&array)?;
                    // With the host's reference gone, the array changes in place.
                    self.set(&Variant::Empty, arguments)?;
                    Rc::make_mut(&mut array).items_mut()[offset] = value;
                    self.set(&Variant::Array(array), arguments)
                }
                other => {
                    Err(Fault::TypeMismatch.because(format_args!("{} is not an array", other.describe())))
                }
            },
        }
    }

    fn stands_for_value(&self) -> bool {
        true
    }
}
