//! `DTSGlobalVariables`. The values stay with the host, since other transforms share them.

use std::cell::RefCell;
use std::rc::Rc;

use dtspump_automation::{
    Arguments, Error, Fault, Items, Locale, MemberId, Object, Result, Text, Variant, members, object_class,
};
use dtspump_plugin::com::{self, Bstr, Com, ComError};
use dtspump_plugin::sys::{IDTSNamedValues, IDispatch, VT_BSTR};
use dtspump_plugin::{DataType, Value};
use foldhash::HashMap;

use crate::bridge::{call, export, import, script_error};
use crate::schema::item_not_found;

/// The script's error for a call that the host refused. A variable in DTS takes any value under any name, so
/// whatever the host refuses is its own refusal.
#[cold]
fn refusal(error: ComError) -> Error {
    script_error(error).into_refusal()
}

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
        let index = self.values.find(&Bstr::from_units(&name.to_utf16())).map_err(refusal)?;
        let (values, exact, long) = (self.values.clone(), None.into(), None.into());
        let variable = Rc::new(Variable { values, index, name: name.clone(), exact, long });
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
    object_class!("GlobalVariables", CollectionMember, lacking = "Add Insert New Parent Remove");

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        Ok(match CollectionMember::of(member)? {
            CollectionMember::Item => Variant::Object(self.item(arguments.expect(1..=1)?)?),
            CollectionMember::Count => self.count()?.into(),
            CollectionMember::AddGlobalVariable => {
                let variable = self.named(&*arguments.expect(2..=2)?.text(0)?)?;
                variable.set(arguments.value(1)?, arguments.locale)?;
                Variant::Empty
            }
        })
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        match CollectionMember::of(member)? {
            CollectionMember::Item => self.item(arguments.expect(1..=1)?)?.set(&value, arguments.locale),
            other => Err(Error::read_only(format_args!("{other:?}"))),
        }
    }

    fn items(&self) -> Result<Items> {
        (1..=self.count()?).map(|position| Ok(Variant::Object(self.at(position)?))).collect()
    }
}

/// One global variable.
pub struct Variable {
    values: Com<IDTSNamedValues>,
    index: i32,
    name: Text,
    /// The last value that could reach the host only as text, with that text. A decimal of 38 digits
    /// is thereby still a decimal when the script reads it back, and its own date text is still its own.
    exact: RefCell<Option<(Text, Variant)>>,
    long: RefCell<Option<LongText>>,
}

/// Long text that was last seen in a variable. Neither reading it again nor adding to it copies it.
struct LongText {
    text: Text,
    /// The host's count of the variable's changes when it held this text, if that is known.
    revision: Option<i64>,
}

members!(Member { Value, Name } default Value);

impl Variable {
    /// A number that stands for the long text that was last read or appended to, while the variable holds it.
    pub fn revision(&self) -> Option<i64> {
        let known = self.long.borrow().as_ref()?.revision?;
        (self.host_revision() == Some(known)).then_some(known)
    }

    /// Appends to the text of that [revision](Self::revision), and says whether it did. If not, assign the whole.
    pub fn append(&self, revision: i64, more: &Text) -> bool {
        let mut whole = match &*self.long.borrow() {
            Some(long) if long.revision == Some(revision) => long.text.clone(),
            _ => return false,
        };
        whole.push(more).is_ok() && self.grow(revision, more, whole)
    }

    fn grow(&self, revision: i64, more: &Text, whole: Text) -> bool {
        let Ok(more) = export(&more.clone().into()) else { return false };
        let arguments = [Value::Int(self.index.into()).into(), Value::Int(revision).into(), more];
        let has_grown = matches!(self.ask("Append", &arguments), Some(Variant::Boolean(true)));
        if has_grown {
            self.long.replace(Some(LongText { text: whole, revision: Some(revision + 1) }));
        }
        has_grown
    }

    fn host_revision(&self) -> Option<i64> {
        self.ask("Revision", &[Value::Int(self.index.into()).into()])?.as_integer()
    }

    /// Uses one of the host's short cuts. Where that fails, the plain way gives the reason.
    fn ask(&self, member: &str, arguments: &[com::Variant]) -> Option<Variant> {
        import(&call(&self.values.query::<IDispatch>()?, member, arguments).ok()?).ok()
    }

    fn value(&self) -> Result<Variant> {
        let mut revision = None;
        if let Some(long) = &*self.long.borrow() {
            revision = self.host_revision();
            if revision.is_some() && revision == long.revision {
                return Ok(long.text.clone().into());
            }
        }
        let value = import(&self.values.get(self.index).map_err(refusal)?)?;
        self.long.replace(match &value {
            Variant::String(text) if text.is_long() => Some(LongText { text: text.clone(), revision }),
            _ => None,
        });
        Ok(match (value, &*self.exact.borrow()) {
            (Variant::String(text), Some((stored, exact))) if text == *stored => exact.clone(),
            (value, _) => value,
        })
    }

    /// The revision that `whole` was made from by appending, and what was appended.
    fn added_in(&self, whole: &Text) -> Option<(i64, Text)> {
        let long = self.long.borrow();
        let LongText { text, revision } = long.as_ref()?;
        Some(((*revision)?, whole.added_to(text)?))
    }

    fn set(&self, value: &Variant, locale: &'static Locale) -> Result<()> {
        let value = match value {
            Variant::Object(object) if object.stands_for_value() => {
                &object.get(MemberId::DEFAULT, Arguments::new(&[], locale))?
            }
            _ => value,
        };
        if let Variant::String(whole) = value
            && let Some((revision, more)) = self.added_in(whole)
            && self.grow(revision, &more, whole.clone())
        {
            return Ok(());
        }
        let stored = export(value)?;
        if let Err(refusal) = self.values.set(self.index, &stored).map_err(refusal) {
            // A variable that is declared exact takes 0.1 + 0.2 as a money column would.
            let Variant::Double(_) = value else { return Err(refusal) };
            let mut unused = String::new();
            return match value.to_value(DataType::Money, locale, &mut unused)? {
                exact @ Value::Decimal(_) => self.set(&Variant::from_value(exact, DataType::Money), locale),
                _ => Err(refusal),
            };
        }
        let became_text =
            stored.vt() == VT_BSTR && !matches!(value, Variant::String(text) if !text.is_script_date());
        let text = became_text.then(|| import(&stored)?.to_text(locale)).transpose()?;
        *self.exact.borrow_mut() = text.map(|text| (text, value.clone()));
        Ok(())
    }
}

impl Object for Variable {
    object_class!("GlobalVariable", Member, lacking = "Lock Parent Properties Unlock");

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        match Member::of(member)? {
            Member::Value => arguments.index_into(self.value()?),
            Member::Name => Ok(self.name.clone().into()),
        }
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        match (Member::of(member)?, arguments.values) {
            (Member::Name, _) => Err(Error::read_only("a variable's Name")),
            (Member::Value, []) => self.set(&value, arguments.locale),
            (Member::Value, _) => match self.value()? {
                Variant::Object(object) => object.put(MemberId::DEFAULT, arguments, value),
                Variant::Array(mut array) => {
                    let offset = arguments.offset_in(&array)?;
                    // With the host's reference gone, the array changes in place.
                    self.set(&Variant::Empty, arguments.locale)?;
                    Rc::make_mut(&mut array).items_mut()[offset] = value;
                    self.set(&Variant::Array(array), arguments.locale)
                }
                other => Err(other.error(Fault::TypeMismatch, "is not an array")),
            },
        }
    }

    fn stands_for_value(&self) -> bool {
        true
    }
}
