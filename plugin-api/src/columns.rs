//! The columns that a transform is given.

use crate::{Column, Error, Result, TransformFlags};

/// A transform's own columns. A column's position here is its index in each [`Row`](crate::Row).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Schema {
    /// The columns that the transform reads.
    pub source: Vec<Column>,
    /// The columns that the transform writes.
    pub destination: Vec<Column>,
    /// The conversions that the package allows.
    pub flags: TransformFlags,
    /// The indexes of the source's text columns that stand for numbers of no fixed size, as a `sum()` does.
    pub source_numbers: Vec<usize>,
    /// The indexes of the destination's text columns that stand for numbers of no fixed size.
    pub destination_numbers: Vec<usize>,
}

impl Schema {
    /// Fails unless there are exactly this many columns on each side.
    pub fn expect_columns(&self, source: usize, destination: usize) -> Result<()> {
        let given = (self.source.len(), self.destination.len());
        if given == (source, destination) {
            return Ok(());
        }
        Err(Error::fatal(format_args!(
            "it takes {source} source and {destination} destination columns, but was given {} and {}",
            given.0, given.1
        )))
    }

    /// The index of the source column of this name: exactly, or else ignoring case.
    pub fn source_index(&self, name: &str) -> Result<usize> {
        index(&self.source, "source", name)
    }

    /// The index of the destination column of this name: exactly, or else ignoring case.
    pub fn destination_index(&self, name: &str) -> Result<usize> {
        index(&self.destination, "destination", name)
    }
}

fn index(columns: &[Column], side: &str, name: &str) -> Result<usize> {
    if let Some(exact) = columns.iter().position(|column| column.name == name) {
        return Ok(exact);
    }
    let lower = name.to_lowercase();
    let mut alike = (0..columns.len()).filter(|&index| columns[index].name.to_lowercase() == lower);
    let problem = match (alike.next(), alike.next()) {
        (Some(only), None) => return Ok(only),
        (Some(_), Some(_)) => "more than one",
        _ => "no",
    };
    let names: Vec<_> = columns.iter().map(|column| format!("`{}`", column.name)).collect();
    let names = if names.is_empty() { "none".into() } else { names.join(", ") };
    Err(Error::fatal(format_args!(
        "there is {problem} {side} column like `{name}`; this transform has {names}"
    )))
}
