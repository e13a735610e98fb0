//! Builds the arrays whose values travel as JSON text: lists, maps, structs and long numbers.

use std::sync::Arc;

use arrow_array::types::Decimal256Type;
use arrow_array::{ArrayRef, Decimal256Array, ListArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer, i256};
use arrow_cast::parse::parse_decimal;
use arrow_schema::{DataType as ArrowType, FieldRef};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};

use super::Resolution;
use super::builder::Builder;
use super::content::item_of;
use crate::database::storer::last_place;
use crate::nested::Json;
use crate::rows::{Content, Item};

enum Shape {
    Single(Builder, Item),
    Wide {
        numbers: Vec<i256>,
        precision: u8,
        scale: i8,
    },
    /// A list or a map: the length of each, and their items or entries.
    List(Vec<usize>, Box<Nest>),
    Struct(Vec<Nest>),
}

/// The values of a field, and those inside them.
pub struct Nest {
    field: FieldRef,
    present: Vec<bool>,
    shape: Shape,
}

impl Nest {
    /// `field` is one that [`field_for`](super::field_for) gave.
    pub fn new(field: FieldRef) -> Self {
        let shape = match field.data_type() {
            ArrowType::List(item) | ArrowType::Map(item, _) => {
                Shape::List(Vec::new(), Box::new(Self::new(item.clone())))
            }
            ArrowType::Struct(members) => Shape::Struct(members.iter().cloned().map(Self::new).collect()),
            &ArrowType::Decimal256(precision, scale) => Shape::Wide { numbers: Vec::new(), precision, scale },
            _ => Shape::Single(Builder::default(), item_of(&field)),
        };
        Self { field, present: Vec::new(), shape }
    }

    /// Adds a value or NULL. After an error it is fit only to check more values.
    pub fn push(&mut self, value: Option<Json<'_>>) -> Result<(), String> {
        let value = value.filter(|value| !value.is_null());
        self.present.push(value.is_some());
        match (&mut self.shape, value) {
            (Shape::Single(builder, item), None) => _ = builder.push(Value::Null, item.data_type),
            (Shape::Single(builder, item), Some(value)) => push_single(builder, item, value)?,
            (Shape::Wide { numbers, .. }, None) => numbers.push(i256::ZERO),
            (Shape::Wide { numbers, precision, scale }, Some(value)) => {
                let text = value.text()?;
                let number = parse_decimal::<Decimal256Type>(&text, *precision, *scale).ok();
                let number = number.filter(|_| last_place(&text) <= (*scale).into());
                numbers.push(number.ok_or_else(|| no_room(&text, *precision, *scale as u8))?);
            }
            (Shape::List(lengths, _), None) => lengths.push(0),
            (Shape::List(lengths, inner), Some(value)) => {
                let before = inner.present.len();
                if let ArrowType::Map(..) = self.field.data_type() {
                    let mut entries = value.members().ok_or("it has something else where a map belongs")?;
                    entries.try_for_each(|(key, value)| inner.push_entry(key, value))?;
                } else {
                    let mut items = value.items().ok_or("it has fewer dimensions than its column")?;
                    items.try_for_each(|item| inner.push(Some(item)))?;
                }
                lengths.push(inner.present.len() - before);
            }
            (Shape::Struct(members), None) => members.iter_mut().try_for_each(|member| member.push(None))?,
            (Shape::Struct(members), Some(value)) => {
                let mut values = vec![None; members.len()];
                for (key, value) in value.members().ok_or("it has something else where a struct belongs")? {
                    let key = key.text()?;
                    let is_its = |&at: &usize| values[at].is_none() && *members[at].field.name() == key;
                    let at = (0..members.len()).find(is_its);
                    values[at.ok_or_else(|| format!("its struct has no place for `{key}`"))?] = Some(value);
                }
                members.iter_mut().zip(values).try_for_each(|(member, value)| member.push(value))?;
            }
        }
        Ok(())
    }

    fn push_entry(&mut self, key: Json<'_>, value: Json<'_>) -> Result<(), String> {
        let Shape::Struct(parts) = &mut self.shape else { unreachable!("a map's entries are structs") };
        self.present.push(true);
        // A nested key is JSON inside a string.
        let text = key.text()?;
        let key = if parts[0].field.data_type().is_nested() { Json::parse(&text)? } else { key };
        if key.is_null() {
            return Err("a key of its map is NULL".into());
        }
        parts[0].push(Some(key))?;
        parts[1].push(Some(value))
    }

    pub fn into_array(self) -> ArrayRef {
        let nulls = self.present.contains(&false).then(|| NullBuffer::from(self.present));
        match (self.shape, self.field.data_type()) {
            (Shape::Single(builder, _), data_type) => builder.to_array(data_type),
            (Shape::Wide { numbers, .. }, data_type) => {
                Arc::new(Decimal256Array::new(numbers.into(), nulls).with_data_type(data_type.clone()))
            }
            (Shape::List(lengths, inner), data_type) => {
                let (field, offsets) = (inner.field.clone(), OffsetBuffer::from_lengths(lengths));
                let inner = inner.into_array();
                match data_type {
                    ArrowType::Map(..) => {
                        Arc::new(MapArray::new(field, offsets, inner.to_data().into(), nulls, false))
                    }
                    _ => Arc::new(ListArray::new(field, offsets, inner, nulls)),
                }
            }
            (Shape::Struct(members), _) => {
                let fields = members.iter().map(|member| member.field.clone()).collect();
                Arc::new(StructArray::new(fields, members.into_iter().map(Self::into_array).collect(), nulls))
            }
        }
    }
}

/// Adds a value that holds no others.
pub fn push_single(builder: &mut Builder, item: &Item, value: Json<'_>) -> Result<(), String> {
    let text = match item.content {
        Content::Json => value.as_str().into(),
        _ if value.is_nested() => return Err("it has more dimensions than its column".into()),
        _ => value.text()?,
    };
    let mut scratch = Vec::new();
    let converted = convert(Value::Text(&text), item.data_type, &Rules::default(), &mut scratch);
    let converted = converted.map_err(|_| match item.data_type {
        DataType::Decimal { precision, scale } => no_room(&text, precision, scale),
        data_type => format!("`{text:.60}` is no {data_type}"),
    })?;
    if !builder.push(converted, item.data_type) {
        return Err(format!("in UTC, {text} is outside the years 1 to 9999"));
    }
    if let Value::Time(_) | Value::Timestamp(_) | Value::TimestampTz(..) = converted {
        let resolution = if item.has_nanos { Resolution::Nanos } else { Resolution::Micros };
        let misfit = builder.time_use(builder.len() - 1..builder.len()).misfit(resolution);
        misfit.map_or(Ok(()), Err)?;
    }
    Ok(())
}

fn no_room(number: &str, precision: u8, scale: u8) -> String {
    format!("decimal({precision},{scale}) cannot hold {number:.90} unless the query rounds it")
}
