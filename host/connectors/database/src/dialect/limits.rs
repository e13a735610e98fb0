//! The limits of a column past which a database would take a value and change it.

use dtspump_core::nested::last_place;
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::{Rules, Spelling, convert, write_text};
use encoding_rs::Encoding;

use super::sql_server::spell_datetime;
use crate::values::with_point;

pub(super) const UTF8_CODE_PAGE: i64 = 65001;

/// A column's limits that its `DataType` does not express.
#[derive(Debug, PartialEq)]
pub enum ValueLimit {
    /// The type says all that there is to say.
    None,
    /// A time has this many digits after the second.
    SecondDigits(u32),
    /// SQL Server's `datetime` counts in 300ths of a second.
    Ticks,
    /// SQL Server's `smalldatetime` counts in minutes.
    Minutes,
    /// A `binary` column fills a value with zeros to this length.
    Bytes(usize),
    /// MySQL drops the blanks past this many bytes of a TEXT column, even in strict mode.
    TextBytes { most: usize, is_utf8: bool },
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

/// The name of the native type of a column of exact numbers that are given as text.
pub const WIDE_NUMBER: &str = "wide number";

impl ValueLimit {
    /// The value to store, if the column keeps it unchanged. `rules` has the source's decimal mark.
    pub(super) fn apply<'a>(
        &self,
        value: Value<'a>,
        rules: &Rules,
        room: &'a mut Vec<u8>,
    ) -> Result<Value<'a>, String> {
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

/// Whether text comes back unchanged from a code page. An encoder takes some characters for others, such as `¥`
/// for a backslash in Shift JIS.
fn survives(text: &str, page: &'static Encoding) -> bool {
    page.decode_without_bom_handling(&page.encode(text).0).0 == text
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

#[cfg(test)]
mod tests {
    use dtspump_core::database::NativeType;

    use super::*;
    use crate::dialect::sql_server::DIALECT;

    fn fits(name: &str, code: i64, modifier: i32, data_type: DataType, text: &str) -> bool {
        let limit = DIALECT.types.limit(&NativeType { name: name.into(), code, modifier }, data_type);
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
                ValueLimit::Ticks.apply(moment(2031, nanoseconds), &rules, &mut room),
                Ok(Value::Text(text))
            );
        }
        assert!(ValueLimit::Ticks.apply(moment(1752, 0), &rules, &mut room).is_err());
    }

    #[test]
    fn sql_server_gets_no_look_alike_and_no_padding() {
        let japanese = |text| fits("varchar", 932, -1, DataType::TEXT, text);
        assert!(japanese("日本") && !japanese("¥"));
        let native = NativeType { name: "binary".into(), ..NativeType::default() };
        let limit = DIALECT.types.limit(&native, DataType::Binary { width: Some(2) });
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
