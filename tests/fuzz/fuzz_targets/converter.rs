//! The converter. An input is a character that picks the rules, one that picks a second type, and a value.

#![no_main]

use std::sync::LazyLock;

use dtspump_plugin::jiff::civil::DateTime;
use dtspump_plugin::{DataType, DateFormat, TransformFlags, Value, can_convert};
use dtspump_runtime::convert::{ConvertError, Rules, Spelling, convert, write_text};

static TYPES: LazyLock<Vec<DataType>> = LazyLock::new(|| {
    let names = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 decimal(5,2) \
        decimal(38,0) decimal(38,10) decimal(38,38) money text text(7) binary binary(3) date time timestamp \
        timestamptz uuid";
    names.split(' ').map(|name| name.parse().unwrap()).collect()
});

static SPELLINGS: LazyLock<Vec<Spelling>> = LazyLock::new(|| {
    let patterns =
        [None, Some("dd/MM/yyyy"), Some("yyyyddMM"), Some("MMM d, yyyy h:mm:ss.fffffffff tt"), None];
    let formats = patterns.map(|pattern| pattern.map(|pattern| DateFormat::new(pattern).unwrap()));
    let spell = |decimal| formats.clone().map(|date_format| Spelling { date_format, decimal });
    [None, Some('.'), Some(',')].into_iter().flat_map(spell).collect()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [spelling, other, text @ ..] = input else { return };
    let Ok(text) = str::from_utf8(text) else { return };
    let spelling = SPELLINGS[usize::from(*spelling) % SPELLINGS.len()].clone();
    let other = TYPES[usize::from(*other) % TYPES.len()];
    let flags = TransformFlags::ALLOW_NUMERIC_TRUNCATION | TransformFlags::ALLOW_STRING_TRUNCATION;
    let lenient = Rules { flags, spelling: spelling.clone() };
    let rules = Rules { spelling, ..Rules::default() };

    let (mut scratch, mut spare) = (Vec::new(), Vec::new());
    for &to in TYPES.iter() {
        let strict = convert(Value::Text(text), to, &rules, &mut scratch);
        let cut = convert(Value::Text(text), to, &lenient, &mut spare);
        assert!(strict.is_err() || is_same(strict, cut), "{to}: a flag changed {strict:?} to {cut:?}");
        agrees_with_oracles(text, to, &rules.spelling, strict);
        if let Ok(value) = cut {
            reads_back(value, to, &rules);
            can_be_undone(value, to, other, &rules);
        }
    }
});

type Converted<'a> = Result<Value<'a>, ConvertError>;

fn is_same(left: Converted<'_>, right: Converted<'_>) -> bool {
    // NaN is not equal to itself.
    left == right || format!("{left:?}") == format!("{right:?}")
}

fn reads_back(value: Value<'_>, data_type: DataType, rules: &Rules) {
    let (mut text, mut scratch) = (Vec::new(), Vec::new());
    write_text(value, &rules.spelling, &mut text);
    let text = str::from_utf8(&text).unwrap();
    let read = convert(Value::Text(text), data_type, rules, &mut scratch);
    assert!(is_same(read, Ok(value)), "{data_type}: {value:?} is written {text:?} and read as {read:?}");
}

fn can_be_undone(value: Value<'_>, from: DataType, to: DataType, rules: &Rules) {
    let (mut there, mut back) = (Vec::new(), Vec::new());
    let converted = convert(value, to, rules, &mut there);
    assert_eq!(matches!(converted, Err(ConvertError::Unsupported { .. })), !can_convert(from, to));
    let is_float = |data_type| matches!(data_type, DataType::Float32 | DataType::Float64);
    // Text has many spellings of a value, true is also -1, and 0.1 is narrowed as 0.1 but widened exactly.
    if matches!(from, DataType::Text { .. }) || to == DataType::Bool || is_float(from) && is_float(to) {
        return;
    }
    if let Ok(converted) = converted {
        let undone = convert(converted, from, rules, &mut back);
        // Several decimals spell one float, as 0.1 and 0.10000000000000001 do, and the shortest comes back.
        if matches!(value, Value::Decimal(_)) && is_float(to) {
            let mut spare = Vec::new();
            let again = undone.map(|undone| convert(undone, to, rules, &mut spare));
            return assert!(again.is_err() || again == Ok(Ok(converted)), "{value:?} {again:?}");
        }
        assert!(is_same(undone, Ok(value)), "{from} {value:?} to {to} {converted:?}, and back {undone:?}");
    }
}

fn agrees_with_oracles(text: &str, to: DataType, spelling: &Spelling, converted: Converted<'_>) {
    let has_point = spelling.decimal != Some(',');
    match converted {
        Ok(Value::Float32(float)) if has_point && let Ok(expected) = text.parse::<f32>() => {
            assert!(float == expected || float.is_nan() && expected.is_nan(), "{float} is not {expected}");
        }
        Ok(Value::Float64(float)) if has_point && let Ok(expected) = text.parse::<f64>() => {
            assert!(float == expected || float.is_nan() && expected.is_nan(), "{float} is not {expected}");
        }
        // jiff reads a leap second as the one before it, and we refuse it, so only successes are compared.
        Ok(Value::Timestamp(moment) | Value::TimestampTz(moment, _))
            if spelling.date_format.is_none()
                && let Ok(expected) = text.parse::<DateTime>() =>
        {
            assert_eq!(moment, expected);
        }
        _ if has_point
            && let Some((scale, least, most)) = exact_range(to)
            && let Some(units) = units_of(text, scale) =>
        {
            let found = converted.ok().map(|value| match value {
                Value::Int(int) => int.into(),
                Value::UInt(int) => int.into(),
                Value::Decimal(decimal) => decimal.units,
                other => panic!("{to} gave {other:?}"),
            });
            assert_eq!(found, units.filter(|units| (least..=most).contains(units)), "{to}");
        }
        _ => {}
    }
}

/// The scale of an exact type, and its least and greatest count of units.
fn exact_range(data_type: DataType) -> Option<(u8, i128, i128)> {
    let signed = |scale, bits: u32| (scale, -(1 << (bits - 1)), (1 << (bits - 1)) - 1);
    let unsigned = |bits: u32| (0, 0, (1 << bits) - 1);
    Some(match data_type {
        DataType::Int8 => signed(0, 8),
        DataType::Int16 => signed(0, 16),
        DataType::Int32 => signed(0, 32),
        DataType::Int64 => signed(0, 64),
        DataType::Money => signed(4, 64),
        DataType::UInt8 => unsigned(8),
        DataType::UInt16 => unsigned(16),
        DataType::UInt32 => unsigned(32),
        DataType::UInt64 => unsigned(64),
        DataType::Decimal { precision, scale } => {
            let most = 10_i128.pow(precision.into()) - 1;
            (scale, -most, most)
        }
        _ => return None,
    })
}

/// For text like `-12.5e3`, its count of `10^-scale` if that is whole, found by moving the point in the text.
fn units_of(text: &str, scale: u8) -> Option<Option<i128>> {
    let (sign, body) = text.strip_prefix('-').map_or(("", text), |body| ("-", body));
    let (body, power) = body.split_once('e').unwrap_or((body, "0"));
    let (whole, fraction) = body.split_once('.').unwrap_or((body, ""));
    let digits = [whole, fraction].concat();
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let kept = digits.trim_end_matches('0');
    let point = whole.len() as i64 + i64::from(power.parse::<i16>().ok()?) + i64::from(scale);
    Some(match usize::try_from(point - kept.len() as i64) {
        _ if kept.is_empty() => Some(0),
        Ok(zeros @ ..40) => format!("{sign}{kept}{}", "0".repeat(zeros)).parse().ok(),
        _ => None,
    })
}
