//! Refuses each value that the database would take and change.

use std::io::Write;

use dtspump_core::database::storer::{has_zone, last_place, unfit, with_point};
use dtspump_core::database::{Load, NativeType, Storer, TableColumn};
use dtspump_core::report::{RowError, Side};
use dtspump_core::rows::{Cells, Content, EndColumn, Feed, Origin, Rows, Scratch, fit};
use dtspump_database::postgres_values::form::Form;
use dtspump_database::postgres_values::respelling::Respelling;
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, Spelling, convert, write_text};
use encoding_rs::Encoding;
use jiff::civil::DateTime;

use super::catalog::Found;
use super::dialect::Dialect;
use super::parameters::objection;
use super::types::{number_size, second_digits};

/// A column's limits that its `DataType` does not express.
#[derive(Debug, PartialEq)]
pub enum Limit {
    None,
    /// A time has this many digits after the second.
    SecondDigits(u32),
    /// SQL Server's `datetime` counts in 300ths of a second.
    Ticks,
    Minutes,
    /// A `binary` column fills a value with zeros to this length.
    Bytes(usize),
    /// MySQL drops the blanks past this many bytes of a TEXT column, even in strict mode.
    TextBytes {
        most: usize,
        is_utf8: bool,
    },
    /// A number, as text or a float, with at most this many decimal places.
    Number(Option<usize>),
    /// MySQL's BOOLEAN is a small integer.
    Flag,
    /// MySQL reads 0 to 99 as years near 2000.
    Year,
    /// MySQL reads a number that is no member of an ENUM or a SET as a position. This is the declaration.
    Members(String),
    /// SQL Server stores a look-alike or `?` for a character that the code page lacks. `None` allows ASCII.
    CodePage(Option<&'static Encoding>),
}

/// The [`NativeType::name`] of a column of exact numbers that are given as text.
pub const WIDE_NUMBER: &str = "wide number";

impl Limit {
    /// The `code` of the type is its code page, and its `modifier` its decimal places, or -1.
    pub fn of(native: &NativeType, data_type: DataType, dialect: Dialect) -> Self {
        let places = usize::try_from(native.modifier).ok();
        let text_bytes = |bits: u32| Self::TextBytes { most: (1 << bits) - 1, is_utf8: native.code == 65001 };
        match (dialect, &*native.name, data_type) {
            (_, WIDE_NUMBER, _) => Self::Number(places),
            (Dialect::SqlServer, "datetime", _) => Self::Ticks,
            (Dialect::SqlServer, "smalldatetime", _) => Self::Minutes,
            (Dialect::SqlServer, "binary", DataType::Binary { width: Some(width) }) => {
                Self::Bytes(width as usize)
            }
            (Dialect::SqlServer, "char" | "varchar" | "text", _) if native.code != 65001 => {
                let label = match native.code {
                    932 => "shift_jis".into(),
                    936 => "gbk".into(),
                    949 => "euc-kr".into(),
                    950 => "big5".into(),
                    page => format!("windows-{page}"),
                };
                Self::CodePage(Encoding::for_label(label.as_bytes()))
            }
            (Dialect::MySql, name, DataType::Binary { width: Some(width) })
                if name.starts_with("binary(") =>
            {
                Self::Bytes(width as usize)
            }
            (Dialect::MySql, "tinytext", _) => text_bytes(8),
            (Dialect::MySql, "text", _) => text_bytes(16),
            (Dialect::MySql, "mediumtext", _) => text_bytes(24),
            (Dialect::MySql, "tinyint(1)", _) => Self::Flag,
            (Dialect::MySql, name, _) if name.starts_with("year") => Self::Year,
            (Dialect::MySql, name, _) if name.starts_with("enum(") || name.starts_with("set(") => {
                Self::Members(name.into())
            }
            (Dialect::MySql, name, DataType::Float32 | DataType::Float64) if name.contains(',') => {
                Self::Number(places)
            }
            (.., DataType::Time | DataType::Timestamp | DataType::TimestampTz) => {
                Self::SecondDigits(places.unwrap_or(0).min(9) as u32)
            }
            _ => Self::None,
        }
    }

    /// The value to store. `rules` has the source's decimal mark.
    fn apply<'a>(&self, value: Value<'a>, rules: &Rules, room: &'a mut Vec<u8>) -> Result<Value<'a>, String> {
        let time = match value {
            Value::Time(time) => time,
            Value::Timestamp(moment) | Value::TimestampTz(moment, _) => moment.time(),
            _ => jiff::civil::Time::midnight(),
        };
        let nanoseconds = time.subsec_nanosecond();
        let objection = match (self, value) {
            (_, Value::Null) => return Ok(Value::Null),
            (Self::Flag | Self::Number(_), Value::Text(text)) if text.trim().is_empty() => {
                return Ok(Value::Null);
            }
            (Self::SecondDigits(digits), _) if nanoseconds % 10_i32.pow(9 - digits) != 0 => {
                format!("the column keeps {digits} digits of a second, and would lose the rest; widen it")
            }
            (Self::Ticks, Value::Timestamp(moment)) if moment.year() < 1753 => {
                "datetime starts in 1753; use datetime2".into()
            }
            (Self::Ticks, Value::Timestamp(moment)) => match spell_datetime(moment, room) {
                Some(text) => return Ok(text),
                None => "datetime would round it to a 300th of a second; use datetime2".into(),
            },
            (Self::Bytes(length), Value::Binary(bytes)) if bytes.len() < *length => {
                format!("the column would fill it with zeros to {length} bytes; use varbinary")
            }
            // In any other character set, a character takes at least a byte.
            (Self::TextBytes { most, is_utf8 }, Value::Text(text))
                if text.len() > *most && (*is_utf8 || text.chars().count() > *most) =>
            {
                format!("it is longer than the column's {most} bytes; widen the column")
            }
            (Self::Minutes, _) if (time.second(), nanoseconds) != (0, 0) => {
                "smalldatetime would round it to a minute; use datetime2".into()
            }
            (Self::Number(places), _) => return spell_number(value, *places, rules, room),
            (Self::Flag, _) => {
                let flag = convert(value, DataType::Bool, rules, room).map(|it| it == Value::Bool(true));
                let number = convert(value, DataType::Int8, rules, room);
                return number.or(flag.map(Value::Bool)).map_err(|cause| cause.to_string());
            }
            (Self::Year, Value::Int(1..100)) => {
                "the database would add a century to it; write four digits".into()
            }
            (Self::Members(members), Value::Text(text))
                if text.trim().parse::<u64>().is_ok() && !members.contains(&format!("'{text}'")) =>
            {
                format!("it is no member of {members}")
            }
            (Self::CodePage(page), Value::Text(text))
                if !text.is_ascii() && page.is_none_or(|page| !survives(text, page)) =>
            {
                "the column's code page lacks one of its characters; use nvarchar".into()
            }
            _ => return Ok(value),
        };
        Err(objection)
    }
}

/// An encoder takes some characters for others, such as `¥` for a backslash in Shift JIS.
fn survives(text: &str, page: &'static Encoding) -> bool {
    page.decode_without_bom_handling(&page.encode(text).0).0 == text
}

/// A moment that SQL Server's `datetime` can hold, as text that it reads alike in every language.
///
/// The driver sends a timestamp as `datetime2`, and no `datetime` that ends in 3 or 7 equals one of those. Text
/// takes the type of the column that it meets.
pub fn spell_datetime(moment: DateTime, room: &mut Vec<u8>) -> Option<Value<'_>> {
    if ![0, 3_000_000, 7_000_000].contains(&(moment.subsec_nanosecond() % 10_000_000)) {
        return None;
    }
    room.clear();
    write!(room, "{moment:.3}").ok()?;
    str::from_utf8(room).ok().map(Value::Text)
}

/// A number as text with a decimal point, if it has no more than `places` digits after that.
fn spell_number<'a>(
    value: Value<'_>,
    places: Option<usize>,
    rules: &Rules,
    room: &'a mut Vec<u8>,
) -> Result<Value<'a>, String> {
    room.clear();
    match (value, rules.spelling.decimal) {
        (Value::Text(text), Some(mark)) => room.extend(with_point(text, mark)?.bytes()),
        _ => write_text(value, &Spelling::default(), room),
    }
    let text = str::from_utf8(room).expect("values are written as UTF-8").trim();
    match places {
        Some(places) if last_place(text) > places as i64 => {
            Err(format!("the column keeps {places} decimal places, and would round it; widen it"))
        }
        _ => Ok(Value::Text(text)),
    }
}

struct Column {
    feed: Feed,
    /// What its values must become, unless the feed gives them so.
    stored_as: Option<EndColumn>,
    limit: Limit,
    respelling: Option<Respelling>,
    /// Whether MySQL takes its times to be in another zone than UTC.
    is_local_time: bool,
}

const NOT_IN_UTC: &str = "the server would take it for a time in its own zone, which is not UTC; \
    add InitStmt=SET time_zone='+00:00' to the connection";

pub struct OdbcStorer {
    columns: Vec<Column>,
    dialect: Dialect,
    rules: Rules,
}

impl OdbcStorer {
    pub fn new(load: &Load, found: &Found, dialect: Dialect) -> Self {
        let new = NativeType { modifier: second_digits(dialect), ..NativeType::default() };
        let column = |(feed, kept): (&Feed, Option<&TableColumn>)| {
            let (end, native) = kept.map_or((&feed.target, &new), |kept| (&kept.end, &kept.native));
            let is_other = !end.untyped && end.column.data_type != feed.target.column.data_type;
            let form = found.forms.iter().find(|(name, _)| kept.is_some() && name == end.name());
            let form = form.map(|(_, form)| form);
            let limit = match end.content() {
                // Its form knows its decimal places.
                _ if matches!(form, Some(Form::Money { .. })) => Limit::Number(None),
                Content::Number(digits) => {
                    Limit::Number(number_size(*digits, dialect).map(|(_, scale)| scale.into()))
                }
                _ => Limit::of(native, end.column.data_type, dialect),
            };
            // A column for values of any type is made for text.
            let as_text = (feed.target.untyped && limit == Limit::None)
                .then(|| EndColumn::new(end.name(), DataType::TEXT));
            Column {
                feed: feed.clone(),
                stored_as: is_other.then(|| end.clone()).or(as_text),
                limit,
                respelling: form.map(|form| Respelling::by_form(form, &load.source_spelling)),
                is_local_time: found.has_local_time && native.name.starts_with("timestamp"),
            }
        };
        Self { columns: load.written().map(column).collect(), dialect, rules: load.source_rules() }
    }

    /// Refuses a time that has a zone. A transform's cell has none, so there it is told by the source's value.
    fn refuse_zone(&self, rows: Rows<'_>, row: usize, feed: &Feed) -> Result<(), RowError> {
        let is_zoned = |value: &Value<'_>| match value {
            Value::Text(text) => has_zone(text),
            value => matches!(value, Value::TimestampTz(..)),
        };
        let (mut first, mut second) = (String::new(), String::new());
        let written = rows.raw_value(row, feed.origin, &mut first);
        let read = feed.input.map(|slot| rows.raw_value(row, Origin::Source(slot), &mut second));
        let is_passed_on = |read: &Value<'_>| {
            convert(*read, DataType::Timestamp, &self.rules, &mut Vec::new()).is_ok_and(|it| it == written)
        };
        let zoned = Some(written).filter(is_zoned).or_else(|| read.filter(is_zoned).filter(is_passed_on));
        zoned.map_or(Ok(()), |value| Err(unfit(feed, value, NOT_IN_UTC)))
    }
}

impl Storer for OdbcStorer {
    #[inline]
    fn store(
        &self,
        rows: Rows<'_>,
        row: usize,
        column: usize,
        (scratch, room): &mut (Scratch, Vec<u8>),
        out: &mut Cells,
    ) -> Result<(), RowError> {
        let column = &self.columns[column];
        if column.is_local_time {
            self.refuse_zone(rows, row, &column.feed)?;
        }
        let (value, converted) = (rows.value(row, &column.feed, scratch)?, &mut Vec::new());
        let refuse = |cause: &str| unfit(&column.feed, value, cause);
        let mut stored = match &column.stored_as {
            Some(end) => fit(value, end, &Rules::default(), converted, Side::Destination)?,
            None => value,
        };
        if column.limit != Limit::None {
            stored = column.limit.apply(stored, &self.rules, room).map_err(|cause| refuse(&cause))?;
        }
        let respelt;
        if let (Some(respelling), Value::Text(_)) = (&column.respelling, stored) {
            respelt = respelling.apply(stored, &column.feed, rows, row).map_err(|cause| refuse(&cause))?;
            stored = Value::Text(&respelt);
        }
        objection(stored, self.dialect).map_or(Ok(()), |cause| Err(refuse(cause)))?;
        out.push(stored);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fits(name: &str, code: i64, modifier: i32, data_type: DataType, text: &str) -> bool {
        let limit =
            Limit::of(&NativeType { name: name.into(), code, modifier }, data_type, Dialect::SqlServer);
        let (rules, mut scratch) = (Rules::default(), Vec::new());
        let value = convert(Value::Text(text), data_type, &rules, &mut scratch).unwrap();
        limit.apply(value, &rules, &mut Vec::new()).is_ok()
    }

    #[test]
    fn sql_server_gets_no_value_that_it_would_change() {
        let moment =
            |name, digits, time| fits(name, 0, digits, DataType::Timestamp, &format!("2031-03-09 {time}"));
        assert!(moment("datetime", 3, "02:30:00.997") && !moment("datetime", 3, "02:30:00.999"));
        assert!(moment("smalldatetime", 0, "02:30:00") && !moment("smalldatetime", 0, "02:30:01"));
        assert!(moment("datetime2", 7, "02:30:00.1234567") && !moment("datetime2", 7, "02:30:00.12345678"));
        assert!(fits("datetimeoffset", 0, 7, DataType::TimestampTz, "2031-03-09 02:30:00.1234567 -05:30"));
        assert!(
            fits("varchar", 1252, -1, DataType::TEXT, "é€")
                && !fits("varchar", 1252, -1, DataType::TEXT, "ő")
        );
        assert!(
            fits("varchar", 65001, -1, DataType::TEXT, "ő")
                && fits("nvarchar", 1252, -1, DataType::TEXT, "ő")
        );
    }

    #[test]
    fn a_datetime_travels_as_text() {
        let moment =
            |year, nanoseconds| Value::Timestamp(jiff::civil::date(year, 3, 9).at(2, 30, 0, nanoseconds));
        let (rules, mut room) = (Rules::default(), Vec::new());
        for (nanoseconds, text) in [(3_000_000, "2031-03-09T02:30:00.003"), (0, "2031-03-09T02:30:00.000")] {
            assert_eq!(
                Limit::Ticks.apply(moment(2031, nanoseconds), &rules, &mut room),
                Ok(Value::Text(text))
            );
        }
        assert!(Limit::Ticks.apply(moment(1752, 0), &rules, &mut room).is_err());
    }

    #[test]
    fn sql_server_gets_no_look_alike_and_no_padding() {
        let japanese = |text| fits("varchar", 932, -1, DataType::TEXT, text);
        assert!(japanese("日本") && !japanese("¥"));
        let native = NativeType { name: "binary".into(), ..NativeType::default() };
        let limit = Limit::of(&native, DataType::Binary { width: Some(2) }, Dialect::SqlServer);
        let takes =
            |bytes: &[u8]| limit.apply(Value::Binary(bytes), &Rules::default(), &mut Vec::new()).is_ok();
        assert!(takes(b"ab") && !takes(b"a"));
    }

    #[test]
    fn a_wide_number_is_not_rounded() {
        let number = |text| fits(WIDE_NUMBER, 0, 2, DataType::TEXT, text);
        assert!(number("1.2500") && number("1.255e1") && !number("1.255") && !number("1e-3"));
    }
}
