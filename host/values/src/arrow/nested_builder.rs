//! Builds the arrays whose values travel as JSON text: lists, maps, structs and long numbers.

use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal256Array, ListArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer, i256};
use arrow_schema::{DataType as ArrowType, Field, FieldRef};
use dtspump_package::content::{Content, Item};
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, convert};

use super::fields::item_of;
use super::{ArrayBuilder, Resolution, is_fixed_size};
use crate::nested::{Json, last_place, write_json, write_value};

/// Adds the values of a column whose text stands for long numbers, JSON or lists to an [`ArrayBuilder`].
///
/// A number that a 128-bit decimal holds is kept as one. Any other value is kept as JSON that its field is known
/// to take, so that its row can still be dropped.
pub struct ContentWriter<'a> {
    content: &'a Content,
    item: Item,
    /// The builder to which each value is first added, only to see that it fits.
    trial: NestedBuilder,
    json: Vec<u8>,
}

impl<'a> ContentWriter<'a> {
    pub fn new(field: Field, content: &'a Content) -> Self {
        Self { content, item: item_of(&field), trial: NestedBuilder::new(field.into()), json: Vec::new() }
    }

    pub fn push(&mut self, value: Value<'_>, builder: &mut ArrayBuilder) -> Result<(), String> {
        self.json.clear();
        match (value, self.content) {
            (Value::Null, _) => {
                builder.push(value, self.item.data_type);
                return Ok(());
            }
            (Value::Text(text), Content::Json) => self.json.extend_from_slice(text.as_bytes()),
            (Value::Text(text), content) => write_json(text, content, &mut self.json)?,
            _ => write_value(value, &mut self.json),
        }
        let text = str::from_utf8(&self.json).expect("JSON is written as UTF-8");
        let json = Json::parse(text)?;
        if is_fixed_size(self.item.data_type) {
            return push_scalar(builder, &self.item, json);
        } else if json.is_null() && *self.content != Content::Json {
            return Err("it is JSON's null".into());
        }
        self.trial.push(Some(json)).map(|()| _ = builder.push(Value::Text(text), DataType::TEXT))
    }
}

enum Children {
    Scalar(ArrayBuilder, Item),
    /// Long numbers, with their precision and scale.
    Decimal256(Vec<i256>, u8, i8),
    /// A list or a map: the length of each, and their items or entries.
    List(Vec<usize>, Box<NestedBuilder>),
    Struct(Vec<NestedBuilder>),
}

/// Builds the array of a field, with the arrays inside it.
pub struct NestedBuilder {
    field: FieldRef,
    present: Vec<bool>,
    children: Children,
}

impl NestedBuilder {
    /// An empty builder for a field that [`field_for`](super::field_for) gave.
    pub fn new(field: FieldRef) -> Self {
        let children = match field.data_type() {
            ArrowType::List(item) | ArrowType::Map(item, _) => {
                Children::List(Vec::new(), Box::new(Self::new(item.clone())))
            }
            ArrowType::Struct(members) => Children::Struct(members.iter().cloned().map(Self::new).collect()),
            &ArrowType::Decimal256(precision, scale) => Children::Decimal256(Vec::new(), precision, scale),
            _ => Children::Scalar(ArrayBuilder::default(), item_of(&field)),
        };
        Self { field, present: Vec::new(), children }
    }

    /// Adds a value or NULL. After an error, the builder can check more values but cannot give an array.
    pub fn push(&mut self, value: Option<Json<'_>>) -> Result<(), String> {
        let value = value.filter(|value| !value.is_null());
        self.present.push(value.is_some());
        match (&mut self.children, value) {
            (Children::Scalar(builder, item), None) => _ = builder.push(Value::Null, item.data_type),
            (Children::Scalar(builder, item), Some(value)) => push_scalar(builder, item, value)?,
            (Children::Decimal256(numbers, ..), None) => numbers.push(i256::ZERO),
            (Children::Decimal256(numbers, precision, scale), Some(value)) => {
                let text = value.text()?;
                let number = wide_decimal(&text, *precision, *scale);
                numbers.push(number.ok_or_else(|| explain_overflow(&text, *precision, *scale as u8))?);
            }
            (Children::List(lengths, _), None) => lengths.push(0),
            (Children::List(lengths, inner), Some(value)) => {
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
            (Children::Struct(members), None) => {
                members.iter_mut().try_for_each(|member| member.push(None))?
            }
            (Children::Struct(members), Some(value)) => {
                let mut values = vec![None; members.len()];
                for (key, value) in value.members().ok_or("it has something else where a struct belongs")? {
                    let key = key.text()?;
                    let is_its_member =
                        |&at: &usize| values[at].is_none() && *members[at].field.name() == key;
                    let at = (0..members.len()).find(is_its_member);
                    values[at.ok_or_else(|| format!("its struct has no place for `{key}`"))?] = Some(value);
                }
                members.iter_mut().zip(values).try_for_each(|(member, value)| member.push(value))?;
            }
        }
        Ok(())
    }

    fn push_entry(&mut self, key: Json<'_>, value: Json<'_>) -> Result<(), String> {
        let Children::Struct(parts) = &mut self.children else { unreachable!("a map's entries are structs") };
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
        match (self.children, self.field.data_type()) {
            (Children::Scalar(builder, _), data_type) => builder.to_array(data_type),
            (Children::Decimal256(numbers, ..), data_type) => {
                Arc::new(Decimal256Array::new(numbers.into(), nulls).with_data_type(data_type.clone()))
            }
            (Children::List(lengths, inner), data_type) => {
                let (field, offsets) = (inner.field.clone(), OffsetBuffer::from_lengths(lengths));
                let inner = inner.into_array();
                match data_type {
                    ArrowType::Map(..) => {
                        Arc::new(MapArray::new(field, offsets, inner.to_data().into(), nulls, false))
                    }
                    _ => Arc::new(ListArray::new(field, offsets, inner, nulls)),
                }
            }
            (Children::Struct(members), _) => {
                let fields = members.iter().map(|member| member.field.clone()).collect();
                Arc::new(StructArray::new(fields, members.into_iter().map(Self::into_array).collect(), nulls))
            }
        }
    }
}

/// Adds a value that holds no others.
fn push_scalar(builder: &mut ArrayBuilder, item: &Item, value: Json<'_>) -> Result<(), String> {
    let text = match item.content {
        Content::Json => value.as_str().into(),
        _ if value.is_nested() => return Err("it has more dimensions than its column".into()),
        _ => value.text()?,
    };
    let mut scratch = Vec::new();
    let converted = convert(Value::Text(&text), item.data_type, &Rules::default(), &mut scratch);
    let converted = converted.map_err(|_| match item.data_type {
        DataType::Decimal { precision, scale } => explain_overflow(&text, precision, scale),
        data_type => format!("`{text:.60}` is no {data_type}"),
    })?;
    if !builder.push(converted, item.data_type) {
        return Err(format!("in UTC, {text} is outside the years 1 to 9999"));
    }
    if let Value::Time(_) | Value::Timestamp(_) | Value::TimestampTz(..) = converted {
        let needs = builder.time_needs(builder.len() - 1..builder.len());
        needs.conflict_with(Resolution::of(item)).map_or(Ok(()), Err)?;
    }
    Ok(())
}

/// A number in units of its column's last place, if a decimal of this precision and scale holds it exactly.
fn wide_decimal(number: &str, precision: u8, scale: i8) -> Option<i256> {
    let (mantissa, exponent) = number.trim().split_once(['e', 'E']).unwrap_or((number.trim(), "0"));
    let digits = mantissa.trim_start_matches(['-', '+']).replacen('.', "", 1);
    let is_number = mantissa.parse::<f64>().is_ok()
        && exponent.parse::<i64>().is_ok()
        && digits.bytes().all(|byte| byte.is_ascii_digit());
    let significant = is_number.then(|| digits.trim_matches('0'))?;
    if significant.is_empty() {
        return Some(i256::ZERO);
    }
    let zeros = u8::try_from(i64::from(scale).checked_sub(last_place(number))?).ok()?;
    let size = i256::from_string(significant)
        .filter(|_| significant.len() + usize::from(zeros) <= precision.into())?;
    size.checked_mul(i256::from_i128(10).checked_pow(zeros.into())?)?
        .checked_mul(if mantissa.starts_with('-') { i256::MINUS_ONE } else { i256::ONE })
}

fn explain_overflow(number: &str, precision: u8, scale: u8) -> String {
    format!("decimal({precision},{scale}) cannot hold {number:.90} unless the query rounds it")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_wide_decimal_is_exact_or_refused() {
        let units = |number| super::wide_decimal(number, 40, 2).map(|units| units.to_string());
        for (number, expected) in
            [("-1.50", "-150"), ("1200", "120000"), (".5E1", "500"), ("0e9", "0"), ("10e-3", "1")]
        {
            assert_eq!(units(number).as_deref(), Some(expected), "{number}");
        }
        assert_eq!(units("9e37"), Some(format!("9{}", "0".repeat(39))));
        for number in ["1e38", "0.001", "NaN", "inf", "", "-", "1.2.3", "--1", "1e", "1e99999999999999999999"]
        {
            assert_eq!(units(number), None, "{number}");
        }
    }
}
