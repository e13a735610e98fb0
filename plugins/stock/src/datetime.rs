//! `datetime`: dates and times from one layout to another.

use std::fmt::Write;

use dtspump_plugin::jiff::civil::{Date, DateTime};
use dtspump_plugin::jiff::tz::Offset;
use dtspump_plugin::{
    Column, ColumnType, DataType, DateFormat, DateWords, Error, Host, Output, Result, Row, Schema, Status,
    Transform, Value,
};
use serde::Deserialize;

use crate::pairs;

#[derive(Deserialize)]
pub struct Parameters {
    input_format: Option<String>,
    output_format: Option<String>,
    month_names: Option<Vec<String>>,
    short_month_names: Option<Vec<String>>,
    day_names: Option<Vec<String>>,
    short_day_names: Option<Vec<String>>,
    am: Option<String>,
    pm: Option<String>,
    year_cutoff: Option<u8>,
}

impl Parameters {
    fn words(&self) -> Result<DateWords> {
        let mut words = DateWords::default();
        if let Some(names) = names("month_names", &self.month_names, "January")? {
            words = words.with_months(names);
        }
        if let Some(names) = names("day_names", &self.day_names, "Monday")? {
            words = words.with_weekdays(names);
        }
        if let Some(names) = names("short_month_names", &self.short_month_names, "January")? {
            words.short_months = names;
        }
        if let Some(names) = names("short_day_names", &self.short_day_names, "Monday")? {
            words.short_weekdays = names;
        }
        let [am, pm] = words.halves_of_day;
        words.halves_of_day = [self.am.clone().unwrap_or(am), self.pm.clone().unwrap_or(pm)];
        words.year_cutoff = self.year_cutoff.unwrap_or(words.year_cutoff);
        if words.year_cutoff > 100 {
            return Err(Error::fatal("`year_cutoff` is from 0 to 100: a lower `yy` is in the 2000s"));
        }
        Ok(words)
    }
}

fn names<const N: usize>(key: &str, given: &Option<Vec<String>>, first: &str) -> Result<Option<[String; N]>> {
    given.clone().map(<[String; N]>::try_from).transpose().map_err(|given| {
        Error::fatal(format_args!("`{key}` needs {N} names, from {first} on, and has {}", given.len()))
    })
}

pub struct Reformat {
    input: Option<DateFormat>,
    output: Option<DateFormat>,
    /// The type of what `input` reads.
    read_as: DataType,
    /// For each pair, whether its destination takes the value and not the text of `output`.
    takes_value: Vec<bool>,
    digits: String,
    written: Vec<u8>,
}

impl Transform for Reformat {
    const NAME: &str = "datetime";
    const DESCRIPTION: &str = "Reads and writes dates and times in the layouts that you name";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const ROW_INDEPENDENT: bool = true;
    type Parameters = Parameters;

    fn new(parameters: Parameters, _: &Host) -> Result<Self> {
        let words = parameters.words()?;
        let format = |key: &str, pattern: &Option<String>| match pattern.as_deref().map(DateFormat::new) {
            Some(Ok(format)) => Ok(Some(format.with_words(words.clone()))),
            Some(Err(cause)) => Err(Error::fatal(format_args!("`{key}`: {cause}"))),
            None => Ok(None),
        };
        let input = format("input_format", &parameters.input_format)?;
        let output = format("output_format", &parameters.output_format)?;
        if input.is_none() && output.is_none() {
            let needed = "`input_format`, `output_format` or both, such as \"dd/MM/yyyy\"";
            return Err(Error::fatal(format_args!("it needs the parameter {needed}")));
        }
        if let Some(reason) = input.as_ref().and_then(DateFormat::why_unreadable) {
            return Err(Error::fatal(format_args!("`input_format` cannot read a date: {reason}")));
        }
        let read_as = match &input {
            Some(input) if !input.has_time() => DataType::Date,
            Some(input) if !input.has_date() => DataType::Time,
            _ => DataType::Timestamp,
        };
        let (takes_value, digits, written) = Default::default();
        Ok(Self { input, output, read_as, takes_value, digits, written })
    }

    fn describe(&mut self, source: &[Column], listed: Option<&[String]>) -> Result<Option<Vec<Output>>> {
        pairs::describe(source, listed, |column| self.result(column))
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        pairs::validate(schema, |column| self.result(column))?;
        if self.output.as_ref().is_some_and(DateFormat::has_date)
            && let Some(column) = schema.source.iter().find(|it| self.value_type(it) == DataType::Time)
        {
            let problem = format!("column `{}` is read as a time alone", column.name);
            return Err(Error::fatal(format_args!("`output_format` shows a date, but {problem}")));
        }
        // Reading the text back could swap its day and month.
        self.takes_value = schema.destination.iter().map(|column| is_temporal(column.data_type)).collect();
        Ok(())
    }

    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        for column in 0..self.takes_value.len() {
            let value = self.read(row, column)?;
            match (self.output.as_ref().filter(|_| !self.takes_value[column]), moment_of(value)) {
                (Some(output), Some(mut moment)) => {
                    if let Value::TimestampTz(_, offset) = value
                        && output.is_in_utc()
                    {
                        moment = moment.checked_sub(offset.duration_since(Offset::UTC)).map_err(|_| {
                            Error::row("in UTC it is past the year 9999; take the `Z` out of `output_format`")
                        })?;
                    }
                    self.written.clear();
                    output.format(moment, &mut self.written);
                    let text = &self.written;
                    row.destination.write_text(column, text.len(), |cell| cell.copy_from_slice(text))?;
                }
                _ => row.destination.set(column, value)?,
            }
        }
        Ok(Status::OK)
    }
}

impl Reformat {
    fn value_type(&self, column: &Column) -> DataType {
        if is_temporal(column.data_type) { column.data_type } else { self.read_as }
    }

    fn result(&self, column: &Column) -> ColumnType {
        let data_type = if self.output.is_some() { DataType::TEXT } else { self.value_type(column) };
        ColumnType { data_type, nullable: column.nullable }
    }

    /// A date, a time, a timestamp or NULL.
    #[inline]
    fn read<'a>(&mut self, row: &Row<'a>, column: usize) -> Result<Value<'a>> {
        let converted;
        let text = match row.source.value(column)? {
            Value::Text(text) => text.trim(),
            // A date such as 20310309 is often kept as a number.
            Value::Int(number) => {
                self.digits.clear();
                write!(self.digits, "{number}")?;
                &self.digits
            }
            value if value == Value::Null || moment_of(value).is_some() => return Ok(value),
            _ => {
                converted = row.source.text(column)?.unwrap_or_default();
                &converted
            }
        };
        if text.is_empty() {
            return Ok(Value::Null);
        }
        let Some(input) = &self.input else {
            let read = row.source.get::<DateTime>(column).map(Value::from);
            let wanted = "such as 2031-03-09; name its layout in the parameter `input_format`";
            return read.map_err(|_| refusal(row, column, text, wanted));
        };
        match (input.parse(text), self.read_as) {
            (Some(moment), DataType::Date) => Ok(moment.date().into()),
            (Some(moment), DataType::Time) => Ok(moment.time().into()),
            (Some(moment), _) => Ok(moment.into()),
            (None, _) => Err(refusal(row, column, text, &format!("in the layout `{input}`"))),
        }
    }
}

#[cold]
fn refusal(row: &Row, column: usize, text: &str, wanted: &str) -> Error {
    let (name, start) = (&row.schema().source[column].name, &text[..text.floor_char_boundary(80)]);
    Error::row(format_args!("{start:?} in column `{name}` is no real date or time {wanted}"))
}

fn is_temporal(data_type: DataType) -> bool {
    matches!(data_type, DataType::Date | DataType::Time | DataType::Timestamp | DataType::TimestampTz)
}

#[inline]
fn moment_of(value: Value<'_>) -> Option<DateTime> {
    match value {
        Value::Date(date) => Some(date.into()),
        Value::Time(time) => Some(Date::ZERO.to_datetime(time)),
        Value::Timestamp(moment) | Value::TimestampTz(moment, _) => Some(moment),
        _ => None,
    }
}
