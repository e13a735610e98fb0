//! The columns and rows of a test.

use std::fmt;
use std::ops::Range;

use dtspump_plugin::{Column, ColumnType, Value};
use dtspump_runtime::binding::{BoundColumn, SourceRows, ValueSink};
use dtspump_runtime::convert::{Rules, convert, type_of};
use dtspump_runtime::row_error::RowError;
use dtspump_runtime::variables::Scalar;

use crate::Error;

/// Columns from a list such as `id int32 not null; name text(5)`. Each is a name, a space and a type.
pub fn columns(list: &str) -> Result<Vec<Column>, Error> {
    let column = |spelt: &str| {
        let wrong = |cause: &dyn fmt::Display| Error(format!("column `{spelt}`: {cause}"));
        let (name, written) = spelt.split_once(' ').ok_or_else(|| wrong(&"give a name and a type"))?;
        let ColumnType { data_type, nullable } = written.trim().parse().map_err(|cause| wrong(&cause))?;
        Ok(Column { name: name.into(), data_type, nullable })
    };
    list.split(';').map(str::trim).filter(|spelt| !spelt.is_empty()).map(column).collect()
}

/// `columns`, each at its own place in the rows.
pub(crate) fn bound(columns: &[Column]) -> Vec<BoundColumn> {
    let bound = |(index, column)| BoundColumn { column, is_number_text: false, index };
    columns.iter().cloned().enumerate().map(bound).collect()
}

/// The values of one row. It can be compared with `values![...]`.
#[derive(Clone, Default, PartialEq)]
pub struct Cells(Vec<Scalar>);

impl Cells {
    /// The values, in the order of the columns.
    pub fn values(&self) -> Vec<Value<'_>> {
        self.0.iter().map(Scalar::value).collect()
    }

    pub(crate) fn source_row(values: &[Value<'_>], columns: &[Column]) -> Result<Self, Error> {
        Self::fit(values, columns).map_err(|cause| Error(format!("the source row: {cause}")))
    }

    /// Converts each value to the type of its column.
    pub(crate) fn fit(values: &[Value<'_>], columns: &[Column]) -> Result<Self, String> {
        if values.len() != columns.len() {
            return Err(format!("there are {} values for {} columns", values.len(), columns.len()));
        }
        let mut row = Self::default();
        for (&value, Column { name, data_type, nullable }) in values.iter().zip(columns) {
            match convert(value, *data_type, &Rules::default(), &mut Vec::new()) {
                Ok(Value::Null) if !nullable => return Err(format!("column `{name}` cannot be NULL")),
                Ok(value) => row.0.push(Scalar::new(value, *data_type)),
                Err(cause) => return Err(format!("column `{name}`: {cause}")),
            }
        }
        Ok(row)
    }
}

impl fmt::Debug for Cells {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.values().fmt(f)
    }
}

impl<const N: usize> PartialEq<[Value<'_>; N]> for Cells {
    fn eq(&self, other: &[Value<'_>; N]) -> bool {
        self.values() == other
    }
}

impl ValueSink for Cells {
    fn push(&mut self, value: Value<'_>) {
        self.0.push(Scalar::new(value, type_of(value)));
    }
}

/// A source of one row. Any value that the row lacks is NULL.
impl SourceRows for &Cells {
    fn numbers(&self) -> Range<u64> {
        0..1
    }

    fn value<'a>(
        &'a self,
        _: usize,
        column: usize,
        _: &'a mut String,
        _: &'a mut Vec<u8>,
    ) -> Result<Value<'a>, RowError> {
        Ok(self.0.get(column).map_or(Value::Null, Scalar::value))
    }
}
