//! A forward-only, read-only recordset, and its fields.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use dtspump_automation::{
    Arguments, Array, Error, Fault, Items, MemberId, Object, Result, Text, Variant, members, object_class,
};
use dtspump_plugin::com::{Com, Invoke};
use dtspump_plugin::sys::{DISPID_VALUE, IDispatch};

use crate::bridge::{call, import, script_error};
use crate::schema::item_not_found;

/// ADO's numbers for its own errors.
const NO_CURRENT_RECORD: i32 = 3021;
const OBJECT_CLOSED: i32 = 3704;

struct Cursor {
    /// The host's rows, or `None` once the recordset is closed. A statement that has no columns gives a closed
    /// recordset.
    rows: RefCell<Option<Com<IDispatch>>>,
    names: Vec<Text>,
    count: i64,
    /// `RecordsAffected`.
    changed: Variant,
    /// The number of the current row, from 1.
    position: Cell<i64>,
    values: RefCell<Vec<Variant>>,
}

fn list(array: Variant) -> Vec<Variant> {
    if let Variant::Array(array) = array { array.items().to_vec() } else { Vec::new() }
}

impl Cursor {
    fn is_at_end(&self) -> Result<bool> {
        match *self.rows.borrow() {
            Some(_) => Ok(self.position.get() > self.count),
            None => Err(Error::new(OBJECT_CLOSED, "The recordset is closed, or its statement gives no rows")),
        }
    }

    fn need_row(&self) -> Result<()> {
        if self.is_at_end()? {
            return Err(Error::new(NO_CURRENT_RECORD, "There is no current row: EOF is true"));
        }
        Ok(())
    }

    fn move_to(&self, position: i64) -> Result<()> {
        self.position.set(position);
        if let Some(rows) = self.rows.borrow().as_ref().filter(|_| position <= self.count) {
            let row = rows.invoke(DISPID_VALUE, Invoke::Get, &[position.into()]);
            self.values.replace(list(import(&row.map_err(script_error)?)?));
        }
        Ok(())
    }

    /// Finds a field by its name, in any letter case, or by its position from 0.
    fn field(self: &Rc<Self>, arguments: Arguments<'_>) -> Result<Variant> {
        let key = arguments.expect(1..=1)?.value(0)?.resolved(arguments.locale)?;
        let index = match &*key {
            Variant::String(name) => (self.names.iter().position(|known| known == name))
                .or_else(|| self.names.iter().position(|known| known.to_lowercase() == name.to_lowercase())),
            position => usize::try_from(position.to_long(arguments.locale)?).ok(),
        };
        let missing = || item_not_found(format!("the recordset has no field {}", key.describe()));
        let index = index.filter(|&index| index < self.names.len()).ok_or_else(missing)?;
        Ok(Variant::object(Field(self.clone(), index)))
    }

    /// The next rows as an array of two dimensions: the field, then the row.
    fn take_rows(&self, most: i32) -> Result<Variant> {
        self.need_row()?;
        let left = self.count + 1 - self.position.get();
        let count = if most < 0 { left } else { left.min(most.into()) };
        let mut array = Array::new(&[self.names.len(), count as usize])?;
        // The first index runs fastest, so a row's fields lie side by side. An open recordset has at least one.
        for row in array.items_mut().chunks_mut(self.names.len()) {
            row.iter_mut().zip(self.values.take()).for_each(|(place, value)| *place = value);
            self.move_to(self.position.get() + 1)?;
        }
        Ok(Variant::Array(Rc::new(array)))
    }
}

pub struct Recordset(Rc<Cursor>);

members!(Member { Fields, Eof, Bof, MoveNext, MoveFirst, GetRows, RecordCount, RecordsAffected, State, Close } default Fields);

impl Recordset {
    pub fn open(rows: Com<IDispatch>) -> Result<Variant> {
        let read = |name| import(&call(&rows, name, &[])?);
        let name = |name| if let Variant::String(name) = name { Ok(name) } else { Err(Fault::Internal) };
        let names = list(read("Names")?).into_iter().map(name).collect::<Result<Vec<_>, _>>()?;
        let (count, changed) = (read("Count")?.as_integer().unwrap_or(0), read("Changed")?);
        let rows = RefCell::new((!names.is_empty()).then_some(rows));
        let (position, values) = Default::default();
        let cursor = Rc::new(Cursor { rows, names, count, changed, position, values });
        cursor.move_to(1)?;
        Ok(Variant::object(Self(cursor)))
    }
}

impl Object for Recordset {
    object_class!(
        "Recordset",
        Member,
        lacking = "AbsolutePage AbsolutePosition ActiveCommand ActiveConnection AddNew Bookmark CacheSize Cancel \
         CancelBatch CancelUpdate Clone Collect CompareBookmarks CursorLocation CursorType DataMember \
         DataSource Delete EditMode Filter Find GetString Index LockType MarshalOptions MaxRecords Move \
         MoveLast MovePrevious NextRecordset Open PageCount PageSize Properties Requery Resync Save Seek \
         Sort Source Status StayInSync Supports Update UpdateBatch"
    );

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        let (cursor, done) = (&self.0, |()| Variant::Empty);
        match Member::of(member)? {
            Member::Fields if arguments.values.is_empty() => Ok(Variant::object(Fields(cursor.clone()))),
            Member::Fields => cursor.field(arguments),
            Member::Eof => cursor.is_at_end().map(Variant::from),
            Member::Bof => cursor.is_at_end().map(|_| (cursor.count == 0).into()),
            Member::MoveNext => {
                cursor.need_row().and_then(|()| cursor.move_to(cursor.position.get() + 1)).map(done)
            }
            Member::MoveFirst => cursor.is_at_end().and_then(|_| cursor.move_to(1)).map(done),
            Member::GetRows => cursor.take_rows(arguments.expect(0..=1)?.long_or(0, -1)?),
            Member::RecordCount => cursor.is_at_end().map(|_| Variant::count(cursor.count as usize)),
            Member::RecordsAffected => Ok(cursor.changed.clone()),
            Member::State => Ok(i32::from(cursor.rows.borrow().is_some()).into()),
            Member::Close => cursor.is_at_end().map(|_| drop(cursor.rows.take())).map(done),
        }
    }
}

struct Fields(Rc<Cursor>);

members!(FieldsMember { Item, Count } default Item);

impl Object for Fields {
    object_class!("Fields", FieldsMember, lacking = "Append CancelUpdate Delete Refresh Resync Update");

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        match FieldsMember::of(member)? {
            FieldsMember::Item => self.0.field(arguments),
            FieldsMember::Count => Ok(Variant::count(self.0.names.len())),
        }
    }

    fn items(&self) -> Result<Items> {
        Ok((0..self.0.names.len()).map(|index| Variant::object(Field(self.0.clone(), index))).collect())
    }
}

struct Field(Rc<Cursor>, usize);

members!(FieldMember { Value, Name } default Value);

impl Object for Field {
    object_class!(
        "Field",
        FieldMember,
        lacking = "ActualSize AppendChunk Attributes DataFormat DefinedSize GetChunk NumericScale OriginalValue \
         Precision Properties Status Type UnderlyingValue"
    );

    fn get(&self, member: MemberId, _: Arguments<'_>) -> Result<Variant> {
        match FieldMember::of(member)? {
            FieldMember::Value => self.0.need_row().map(|()| self.0.values.borrow()[self.1].clone()),
            FieldMember::Name => Ok(self.0.names[self.1].clone().into()),
        }
    }

    fn stands_for_value(&self) -> bool {
        true
    }
}
