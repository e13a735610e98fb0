//! The current row, as a script's values.

use std::cell::{Cell, OnceCell, RefCell};
use std::ptr::NonNull;

use dtspump_automation::{Decimal, Error, Fault, Locale, Result, Variant};
use dtspump_plugin::{DataType, Value};
use foldhash::HashMap;

use crate::cells::{Cells, LONG_VALUE, Side};
use crate::schema::SideSchema;

/// The part of an [`Environment`](crate::Environment) that its objects share.
pub struct CurrentRow {
    pub(crate) locale: &'static Locale,
    /// Whether the destination has only the columns that the script names by constants.
    pub(crate) is_narrowed: Cell<bool>,
    schemas: OnceCell<[SideSchema; 2]>,
    /// The current row's cells. They are set while a call lends them, and taken while they are in use.
    cells: Cell<Option<NonNull<dyn Cells>>>,
    text: RefCell<String>,
    /// The long source values that this call has read, by their columns.
    long_values: RefCell<HashMap<usize, Variant>>,
}

impl CurrentRow {
    pub(crate) fn new(locale: &'static Locale) -> Self {
        let (is_narrowed, schemas, cells, text, long_values) = Default::default();
        Self { locale, is_narrowed, schemas, cells, text, long_values }
    }

    /// Sets the columns. Only the first call counts.
    pub fn set_columns(&self, schema: &dtspump_plugin::Schema) {
        self.schemas.get_or_init(|| {
            [
                SideSchema::new(schema.source.clone(), &schema.source_numbers),
                SideSchema::new(schema.destination.clone(), &schema.destination_numbers),
            ]
        });
    }

    /// Lets the script use `cells` while `work` runs.
    #[inline]
    pub fn lend<T>(&self, cells: &mut dyn Cells, work: impl FnOnce() -> T) -> T {
        struct Loan<'a>(&'a CurrentRow, Option<NonNull<dyn Cells>>);
        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                self.0.cells.set(self.1);
                self.0.long_values.borrow_mut().clear();
            }
        }
        // SAFETY: only the lifetime changes, and `Loan` withdraws the pointer before that ends.
        let cells =
            unsafe { std::mem::transmute::<NonNull<dyn Cells + '_>, NonNull<dyn Cells>>(cells.into()) };
        let _loan = Loan(self, self.cells.replace(Some(cells)));
        work()
    }

    /// Whether a column's cells hold text that stands for a number, which [`get`](Self::get) gives.
    pub fn is_number_text(&self, side: Side, column: usize) -> bool {
        self.schema(side).is_ok_and(|schema| schema.is_number_text[column])
    }

    /// The index of the column that `DTSSource(key)` or `DTSDestination(key)` means. Resolve a constant
    /// once, and raise its error only when the script gets there.
    pub fn column(&self, side: Side, key: &Variant) -> Result<usize> {
        self.schema(side)?.find(side, key, self.locale)
    }

    #[inline]
    pub(crate) fn schema(&self, side: Side) -> Result<&SideSchema> {
        Ok(&self.schemas.get().ok_or_else(no_row)?[side as usize])
    }

    /// The cells themselves, for an engine whose strings are not [`Text`](dtspump_automation::Text).
    #[inline]
    pub fn with_cells<T>(&self, work: impl FnOnce(&mut dyn Cells) -> Result<T>) -> Result<T> {
        let mut cells = self.cells.take().ok_or_else(no_row)?;
        // SAFETY: `lend` holds the exclusive borrow for as long as the pointer is set, and
        // taking the pointer keeps a nested call from making a second reference.
        let result = work(unsafe { cells.as_mut() });
        self.cells.set(Some(cells));
        result
    }

    /// A column's value.
    #[inline]
    pub fn get(&self, side: Side, column: usize) -> Result<Variant> {
        let schema = self.schema(side)?;
        if schema.is_number_text[column] {
            return self.number(side, column, &schema.columns[column].name);
        }
        let data_type = schema.columns[column].data_type;
        self.with_cells(|cells| {
            let value = cells.get(side, column)?;
            let length = match value {
                Value::Text(text) => text.len(),
                Value::Binary(bytes) => bytes.len(),
                _ => 0,
            };
            Ok(match (side, length) {
                (Side::Source, LONG_VALUE..) => self.long_value(column, value, data_type),
                _ => Variant::from_value(value, data_type),
            })
        })
    }

    #[inline(never)]
    fn number(&self, side: Side, column: usize, name: &str) -> Result<Variant> {
        self.with_cells(|cells| {
            let Value::Text(text) = cells.get(side, column)? else { return Ok(Variant::Null) };
            Decimal::exact(text).map(Variant::Decimal).ok_or_else(|| {
                Fault::Overflow.refusal(format_args!(
                    "column `{name}` has {}, which is no number of up to 38 digits; round it in the query, or \
                     give the column the type text",
                    Variant::from(text).describe()
                ))
            })
        })
    }

    #[inline(never)]
    fn long_value(&self, column: usize, value: Value<'_>, data_type: DataType) -> Variant {
        let mut known = self.long_values.borrow_mut();
        known.entry(column).or_insert_with(|| Variant::from_value(value, data_type)).clone()
    }

    /// Sets a destination column. An object gives its default value.
    #[inline(always)]
    pub fn set(&self, column: usize, value: &Variant) -> Result<()> {
        if let Variant::String(text) = value
            && let Some(ascii) = text.ascii_bytes()
            && self.with_cells(|cells| Ok(cells.put_text(column, ascii)))?
        {
            return Ok(());
        }
        self.convert(column, value)
    }

    /// Sets a destination column to text, for an engine whose strings are not [`Text`](dtspump_automation::Text).
    #[inline]
    pub fn set_text(&self, column: usize, text: &str) -> Result<()> {
        if self.reads_by_locale(column) {
            return self.convert(column, &text.into());
        }
        self.with_cells(|cells| cells.set(column, text.into()))
    }

    #[inline(never)]
    fn convert(&self, column: usize, value: &Variant) -> Result<()> {
        let target = &self.schema(Side::Destination)?.columns[column];
        let value = value.resolved(self.locale)?;
        let mut text = self.text.borrow_mut();
        let value = value.to_value(target.data_type, self.locale, &mut text).map_err(|mut error| {
            error.cause = format!("column `{}`: {}", target.name, error.cause);
            error.into_refusal()
        })?;
        self.with_cells(|cells| cells.set(column, value))
    }

    /// Whether text means something else in this destination column than it would with no locale.
    #[inline(always)]
    fn reads_by_locale(&self, column: usize) -> bool {
        let is_typed = |schemas: &[SideSchema; 2]| {
            !matches!(schemas[Side::Destination as usize].columns[column].data_type, DataType::Text { .. })
        };
        self.locale.is_specified() && self.schemas.get().is_some_and(is_typed)
    }

    /// Copies a source column to a destination column, cell to cell.
    #[inline(always)]
    pub fn copy(&self, destination: usize, source: usize) -> Result<()> {
        if self.reads_by_locale(destination) {
            return self.copy_by_locale(destination, source);
        }
        self.with_cells(|cells| cells.copy(destination, source))
    }

    #[inline(never)]
    fn copy_by_locale(&self, destination: usize, source: usize) -> Result<()> {
        let schema = self.schema(Side::Source)?;
        match schema.columns[source].data_type {
            DataType::Text { .. } if !schema.is_number_text[source] => {
                self.convert(destination, &self.get(Side::Source, source)?)
            }
            _ => self.with_cells(|cells| cells.copy(destination, source)),
        }
    }
}

#[cold]
fn no_row() -> Error {
    Fault::CannotPerform.because("there is no row at this point of the run")
}
