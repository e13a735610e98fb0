//! `DTSSource`, `DTSDestination` and their columns, which follow ADO's fields.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use dtspump_automation::{
    Arguments, Error, Fault, Items, Locale, MemberId, Object, Result, Variant, members, object_class,
};
use dtspump_plugin::{DataType, Value, cell, sys};

use crate::cells::Side;
use crate::row::CurrentRow;
use crate::schema::item_not_found;

pub(crate) struct ColumnCollection {
    row: Rc<CurrentRow>,
    side: Side,
    fields: OnceCell<Items>,
}

members!(CollectionMember { Item, Count } default Item);

impl ColumnCollection {
    pub fn new(row: Rc<CurrentRow>, side: Side) -> Self {
        Self { row, side, fields: OnceCell::new() }
    }

    fn fields(&self) -> Result<&Items> {
        let count = self.row.schema(self.side)?.columns.len();
        let field =
            |index| ColumnObject { row: self.row.clone(), side: self.side, index, chunked: Cell::default() };
        Ok(self.fields.get_or_init(|| (0..count).map(field).map(Variant::object).collect()))
    }

    fn index(&self, arguments: Arguments<'_>) -> Result<usize> {
        let key = arguments.expect(1..=1)?.value(0)?.resolved(arguments.locale)?;
        let found = self.row.schema(self.side)?.find(self.side, &key, arguments.locale);
        if found.is_err() || !matches!(*key, Variant::String(_)) {
            self.need_all()?;
        }
        found
    }

    /// Fails if the destination was narrowed to the columns that the script names. Only code that is run from
    /// text can ask for more than the columns that the script names.
    fn need_all(&self) -> Result<()> {
        if self.side == Side::Destination && self.row.is_narrowed.get() {
            let cause = "code that is run from text reaches only the destination columns that the script \
                         itself names; list them all in the transform's `source` and `destination`";
            return Err(item_not_found(cause.into()).into_refusal());
        }
        Ok(())
    }
}

impl Object for ColumnCollection {
    object_class!("DTSDataPumpColumns", CollectionMember);

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        Ok(match CollectionMember::of(member)? {
            CollectionMember::Item => self.fields()?[self.index(arguments)?].clone(),
            CollectionMember::Count => {
                self.need_all().and(self.fields()).map(|all| Variant::count(all.len()))?
            }
        })
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        match CollectionMember::of(member)? {
            CollectionMember::Item => assign(&self.row, self.side, self.index(arguments)?, &value),
            CollectionMember::Count => Err(Error::read_only("Count")),
        }
    }

    fn items(&self) -> Result<Items> {
        self.need_all().and(self.fields()).cloned()
    }
}

fn assign(row: &CurrentRow, side: Side, index: usize, value: &Variant) -> Result<()> {
    match (side, value.downcast::<ColumnObject>()) {
        (Side::Source, _) => Err(Error::read_only("a column of DTSSource")),
        (_, Some(from)) if from.side == Side::Source && std::ptr::eq(row, &*from.row) => {
            row.copy(index, from.index)
        }
        _ => row.set(index, value),
    }
}

struct ColumnObject {
    row: Rc<CurrentRow>,
    side: Side,
    index: usize,
    /// The source row that `GetChunk` last read, and how far.
    chunked: Cell<(u64, usize)>,
}

members!(Member {
    Value, Name, Type, ActualSize, DefinedSize, Attributes, Precision, NumericScale, OriginalValue,
    UnderlyingValue, Status, GetChunk, AppendChunk
} default Value);

/// Whether a column has a member of this name.
pub fn is_column_member(name: &str) -> bool {
    Member::find(name).is_some()
}

impl ColumnObject {
    /// The next `length` characters or bytes, or Null after the last.
    fn next_chunk(&self, length: i32) -> Result<Variant> {
        let length = usize::try_from(length).map_err(|_| Fault::InvalidArgument)?;
        self.row.with_cells(|cells| {
            let (row, (last_row, offset)) = (cells.phase_info().source_row, self.chunked.get());
            let offset = if row == last_row { offset } else { 0 };
            let (chunk, taken) = match cells.get(self.side, self.index)? {
                Value::Text(text) => {
                    let rest = text.get(offset..).unwrap_or_default();
                    let end = rest.char_indices().nth(length).map_or(rest.len(), |(end, _)| end);
                    (rest[..end].into(), end)
                }
                Value::Binary(bytes) => {
                    let rest = bytes.get(offset..).unwrap_or_default();
                    let end = length.min(rest.len());
                    (Variant::Bytes(Rc::new(rest[..end].to_vec())), end)
                }
                Value::Null => (Variant::Null, 0),
                _ => return Err(Fault::TypeMismatch.because("GetChunk needs a text or binary column")),
            };
            self.chunked.set((row, offset + taken));
            Ok(if taken == 0 { Variant::Null } else { chunk })
        })
    }

    fn append_chunk(&self, chunk: &Variant, locale: &'static Locale) -> Result<()> {
        let whole = match (self.row.get(self.side, self.index)?, chunk.resolved(locale)?.into_owned()) {
            (_, Variant::Null | Variant::Empty) => return Ok(()),
            (Variant::Null, chunk) => chunk,
            (Variant::Bytes(mut bytes), Variant::Bytes(more)) => {
                Rc::make_mut(&mut bytes).extend_from_slice(&more);
                Variant::Bytes(bytes)
            }
            (Variant::String(mut text), chunk) => {
                text.push(&chunk.to_text(locale)?)?;
                text.into()
            }
            _ => return Err(Fault::TypeMismatch.because("AppendChunk adds text to text, or bytes to bytes")),
        };
        assign(&self.row, self.side, self.index, &whole)
    }
}

impl Object for ColumnObject {
    object_class!("DTSDataPumpColumn", Member, lacking = "Recordset");

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        let column = &self.row.schema(self.side)?.columns[self.index];
        let info = || cell::column_info(column.column_type(), false);
        let value = match Member::of(member)? {
            Member::Value | Member::OriginalValue | Member::UnderlyingValue => {
                self.row.get(self.side, self.index)?
            }
            Member::Name => column.name.as_str().into(),
            Member::Type => i32::from(info().wType).into(),
            Member::ActualSize => Variant::count(self.row.with_cells(|cells| {
                Ok(match cells.get(self.side, self.index)? {
                    Value::Null => 0,
                    Value::Text(text) => text.len(),
                    Value::Binary(bytes) => bytes.len(),
                    _ => info().ulColumnSize as usize,
                })
            })?),
            Member::DefinedSize => Variant::count(match column.data_type {
                DataType::Text { width } | DataType::Binary { width } => width.unwrap_or(i32::MAX as u32),
                _ => info().ulColumnSize,
            } as usize),
            Member::Attributes => {
                let write = if self.side == Side::Destination { sys::DBCOLUMNFLAGS_WRITE } else { 0 };
                (info().dwFlags | write).cast_signed().into()
            }
            Member::Precision => Variant::Byte(info().bPrecision),
            Member::NumericScale => Variant::Byte(info().bScale),
            Member::Status => {
                let is_null =
                    self.row.with_cells(|cells| Ok(cells.get(self.side, self.index)? == Value::Null))?;
                if is_null { sys::DBSTATUS_S_ISNULL } else { sys::DBSTATUS_S_OK }.cast_signed().into()
            }
            Member::GetChunk => return self.next_chunk(arguments.expect(1..=1)?.long(0)?),
            Member::AppendChunk => {
                self.append_chunk(arguments.expect(1..=1)?.value(0)?, arguments.locale)?;
                return Ok(Variant::Empty);
            }
        };
        arguments.index_into(value)
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        arguments.expect(0..=0)?;
        match Member::of(member)? {
            Member::Value => assign(&self.row, self.side, self.index, &value),
            other => Err(Error::read_only(format_args!("a column's {other:?}"))),
        }
    }

    fn stands_for_value(&self) -> bool {
        true
    }
}
