//! `Scripting.Dictionary`.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::mem;
use std::rc::Rc;

use foldhash::HashMap;

use crate::{
    Arguments, Array, Decimal, Error, Fault, Items, Locale, MemberId, Object, Result, Text, Variant, members,
    object_class, with_stack_room,
};

members!(Member { Item, Exists, Add, Count, Keys, Items, Remove, RemoveAll, Key, CompareMode } default Item);

/// A map that keeps its keys in the order in which they came.
#[derive(Default)]
pub struct Dictionary(RefCell<Table>);

#[derive(Default)]
struct Table {
    /// Keys and items, with holes where some were removed.
    entries: Vec<Option<(Variant, Variant)>>,
    places: HashMap<Key, usize>,
    compare_mode: i32,
    /// The arrays that `Keys` and `Items` gave, until the dictionary changes. Scripts write `d.Keys()(i)` in loops.
    keys: Option<Variant>,
    items: Option<Variant>,
}

/// What makes two keys the same: 1 and 1.0 are one key, and "1" is another.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Null,
    Text(Text),
    Integer(i64),
    Float(u64),
    Exact(Box<(i128, u8)>),
    Object(*const ()),
}

impl Key {
    fn of_float(number: f64) -> Self {
        let integer = number as i64;
        if integer as f64 == number { Self::Integer(integer) } else { Self::Float(number.to_bits()) }
    }

    fn of_decimal(number: Decimal) -> Self {
        let (number, float) = (number.normalized(), number.to_f64());
        match i64::try_from(number.units()) {
            Ok(integer) if number.scale() == 0 => Self::Integer(integer),
            _ if Decimal::from_float(float, 15) == Ok(number) => Self::Float(float.to_bits()),
            _ => Self::Exact(Box::new((number.units(), number.scale()))),
        }
    }
}

impl Table {
    #[inline]
    fn key(&self, value: &Variant, locale: &'static Locale) -> Result<Key> {
        Ok(match value {
            Variant::String(text) if self.compare_mode == 0 => Key::Text(text.clone()),
            Variant::String(text) => Key::Text(text.to_lowercase()),
            Variant::Empty => Key::Text(Text::new()),
            Variant::Null => Key::Null,
            Variant::Nothing => Key::Object(std::ptr::null()),
            Variant::Object(object) if object.stands_for_value() => {
                self.key(&*value.snapshot(locale)?, locale)?
            }
            Variant::Object(object) => Key::Object(Rc::as_ptr(object).cast()),
            Variant::Currency(_) | Variant::Decimal(_) => Key::of_decimal(value.to_decimal(locale)?),
            Variant::Array(_) | Variant::Bytes(_) | Variant::Error(_) => {
                return Err(value.error(Fault::InvalidArgument, "cannot be a key"));
            }
            _ => match value.as_integer() {
                Some(integer) => Key::Integer(integer),
                None => Key::of_float(value.to_double(locale)?),
            },
        })
    }

    /// The item for `key`, which is added if it is new, and whether it was.
    fn item(&mut self, key: &Variant, locale: &'static Locale) -> Result<(&mut Variant, bool)> {
        let (place, is_new) = match self.places.entry(self.key(key, locale)?) {
            Entry::Occupied(entry) => (*entry.get(), false),
            Entry::Vacant(entry) => {
                Array::check_count(self.entries.len() + 1)?;
                (self.keys, self.items) = (None, None);
                self.entries.push(Some((key.snapshot(locale)?.into_owned(), Variant::Empty)));
                (*entry.insert(self.entries.len() - 1), true)
            }
        };
        Ok((&mut self.entries[place].get_or_insert_default().1, is_new))
    }

    fn unlink(&mut self, key: &Variant, locale: &'static Locale) -> Result<usize> {
        (self.keys, self.items) = (None, None);
        let place = self.places.remove(&self.key(key, locale)?);
        place.ok_or_else(|| Fault::ElementNotFound.because(key.describe()))
    }

    fn remove(&mut self, key: &Variant, locale: &'static Locale) -> Result<()> {
        let place = self.unlink(key, locale)?;
        self.entries[place] = None;
        if self.entries.len() > 2 * self.places.len() + 8 {
            let mut kept = 0;
            let new_places: Vec<usize> = (self.entries.iter())
                .map(|entry| {
                    kept += usize::from(entry.is_some());
                    kept
                })
                .collect();
            self.places.shrink_to(2 * kept + 8);
            self.places.values_mut().for_each(|place| *place = new_places[*place] - 1);
            self.entries.retain(Option::is_some);
        }
        Ok(())
    }

    fn rename(&mut self, old: &Variant, new: &Variant, locale: &'static Locale) -> Result<()> {
        let key = self.key(new, locale)?;
        if self.places.contains_key(&key) && key != self.key(old, locale)? {
            return Err(Fault::DuplicateKey.because(new.describe()));
        }
        let place = self.unlink(old, locale)?;
        self.places.insert(key, place);
        self.entries[place].get_or_insert_default().0 = new.clone();
        Ok(())
    }

    fn array(&mut self, member: Member) -> Variant {
        let known = if member == Member::Keys { &mut self.keys } else { &mut self.items };
        known.get_or_insert_with(|| Variant::array(list(&self.entries, member))).clone()
    }
}

/// The keys of these entries, or else their items.
fn list(entries: &[Option<(Variant, Variant)>], member: Member) -> Items {
    let pick = |(key, item): &(Variant, Variant)| if member == Member::Keys { key } else { item }.clone();
    entries.iter().flatten().map(pick).collect()
}

impl Object for Dictionary {
    object_class!("Dictionary", Member, lacking = "HashVal");

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        let (mut table, locale) = (self.0.borrow_mut(), arguments.locale);
        match (Member::of(member)?, arguments.values) {
            (Member::Item, [key]) => return Ok(table.item(key, locale)?.0.clone()),
            (Member::Exists, [key]) => return Ok(table.places.contains_key(&table.key(key, locale)?).into()),
            (Member::Count, []) => return Ok(Variant::count(table.places.len())),
            (Member::CompareMode, []) => return Ok(table.compare_mode.into()),
            (member @ (Member::Keys | Member::Items), _) => {
                let array = table.array(member);
                // An index may be an object whose value comes from this very dictionary.
                drop(table);
                return arguments.index_into(array);
            }
            (Member::Add, [key, value]) => {
                let value = value.snapshot(locale)?.into_owned();
                match table.item(key, locale)? {
                    (item, true) => *item = value,
                    _ => return Err(Fault::DuplicateKey.because(key.describe())),
                }
            }
            (Member::Remove, [key]) => table.remove(key, locale)?,
            (Member::RemoveAll, []) => {
                *table = Table { compare_mode: table.compare_mode, ..Table::default() }
            }
            _ => return Err(Fault::WrongArgumentCount.into()),
        }
        Ok(Variant::Empty)
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        let (mut table, locale) = (self.0.borrow_mut(), arguments.locale);
        match (Member::of(member)?, arguments.values) {
            (Member::Item, [key]) => {
                table.items = None;
                *table.item(key, locale)?.0 = value;
            }
            (Member::Key, [old]) => table.rename(old, &value, locale)?,
            (Member::CompareMode, []) if !value.is_object() => {
                let mode = value.to_long(locale)?;
                if mode < 0 || (mode != table.compare_mode && !table.places.is_empty()) {
                    let advice = "set CompareMode to 0 or 1 before adding keys";
                    return Err(Fault::InvalidArgument.because(advice));
                }
                table.compare_mode = mode;
            }
            _ => return Err(Error::read_only("this member")),
        }
        Ok(())
    }

    fn items(&self) -> Result<Items> {
        Ok(list(&self.0.borrow().entries, Member::Keys))
    }
}

impl Drop for Dictionary {
    fn drop(&mut self) {
        let entries = mem::take(&mut self.0.get_mut().entries);
        with_stack_room(|| drop(entries));
    }
}
