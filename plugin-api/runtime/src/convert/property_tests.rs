//! What holds for every value, on seeded random ones.

use dtspump_plugin::{Column, DataType, Decimal, Value};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::tests::{shown, spelt};
use super::{ConvertError, Rules, can_convert, convert, write_text};
use crate::variables::Scalar;
use dtspump_plugin::ConvertFlags;

const TYPES: [DataType; 24] = [
    DataType::Bool,
    DataType::Int8,
    DataType::Int16,
    DataType::Int32,
    DataType::Int64,
    DataType::UInt8,
    DataType::UInt16,
    DataType::UInt32,
    DataType::UInt64,
    DataType::Float32,
    DataType::Float64,
    DataType::Decimal { precision: 5, scale: 2 },
    DataType::Decimal { precision: 38, scale: 10 },
    DataType::Decimal { precision: 38, scale: 38 },
    DataType::Money,
    DataType::TEXT,
    DataType::Text { width: Some(10) },
    DataType::Text { width: Some(24) },
    DataType::Binary { width: None },
    DataType::Date,
    DataType::Time,
    DataType::Timestamp,
    DataType::TimestampTz,
    DataType::Uuid,
];

fn moments() -> impl Strategy<Value = DateTime> {
    let time = (0..24_i8, 0..60_i8, 0..60_i8, prop_oneof![Just(0), 0..1_000_000_000])
        .prop_map(|(hour, minute, second, fraction)| Time::new(hour, minute, second, fraction).unwrap());
    (1..=9999_i16, 1..=12_i8, 1..=31_i8, prop_oneof![Just(Time::midnight()), time])
        .prop_filter_map("a real day", |(year, month, day, time)| {
            Some(Date::new(year, month, day).ok()?.to_datetime(time))
        })
}

/// A value of any type, of any size within it.
fn scalars() -> impl Strategy<Value = Scalar> {
    let parts = (select(&TYPES[..]), any::<i128>(), 0..128_u32, moments(), -1439..1440, "\\PC{0,10}");
    parts.prop_map(|(data_type, bits, shift, moment, minutes, text)| {
        let (int, bytes) = (bits >> shift, bits.to_le_bytes());
        let value = match data_type {
            DataType::Bool => Value::Bool(int > 0),
            DataType::Int8 => Value::Int((int as i8).into()),
            DataType::Int16 => Value::Int((int as i16).into()),
            DataType::Int32 => Value::Int((int as i32).into()),
            DataType::Int64 => Value::Int(int as i64),
            DataType::UInt8 => Value::Int((int as u8).into()),
            DataType::UInt16 => Value::Int((int as u16).into()),
            DataType::UInt32 => Value::Int((int as u32).into()),
            DataType::UInt64 => Value::UInt(int as u64),
            DataType::Float32 => {
                Value::Float32(Some(f32::from_bits(bits as u32)).filter(|f| !f.is_nan()).unwrap_or(0.1))
            }
            DataType::Float64 if shift > 64 => Value::Float64(int as f64 / 100.0),
            DataType::Float64 => {
                Value::Float64(Some(f64::from_bits(bits as u64)).filter(|f| !f.is_nan()).unwrap_or(0.1))
            }
            DataType::Decimal { precision, scale } => {
                Value::Decimal(Decimal { units: int % 10_i128.pow(precision.into()), scale })
            }
            DataType::Money => Value::Decimal(Decimal { units: (int as i64).into(), scale: 4 }),
            DataType::Text { .. } => Value::Text(&text),
            DataType::Binary { .. } => Value::Binary(&bytes[shift as usize % 17..]),
            DataType::Date => Value::Date(moment.date()),
            DataType::Time => Value::Time(moment.time()),
            DataType::Timestamp => Value::Timestamp(moment),
            DataType::TimestampTz => Value::TimestampTz(moment, Offset::from_seconds(minutes * 60).unwrap()),
            DataType::Uuid => Value::Uuid(bytes),
        };
        Scalar::new(value, data_type)
    })
}

fn is_float(data_type: DataType) -> bool {
    matches!(data_type, DataType::Float32 | DataType::Float64)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(2031),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_text_form_reads_back(
        scalar in scalars(),
        pattern in select(&[None, Some("MM/dd/yyyy"), Some("yyyyddMM"), Some("d MMM yyyy h:mm:ss.fffffffff tt")][..]),
        mark in select(&[None, Some(',')][..]),
    ) {
        let rules = spelt(pattern, mark);
        let (mut text, mut scratch) = (Vec::new(), Vec::new());
        write_text(scalar.value(), &rules.spelling, &mut text);
        let text = Value::Text(str::from_utf8(&text).unwrap());
        prop_assert_eq!(convert(text, scalar.data_type(), &rules, &mut scratch), Ok(scalar.value()), "{:?}", text);
    }

    #[test]
    fn a_conversion_can_be_undone_and_agrees_with_its_classification(scalar in scalars()) {
        let (rules, from) = (Rules::default(), scalar.data_type());
        for to in TYPES {
            let column = |data_type| Column { name: String::new(), data_type, nullable: true };
            let changes = ConvertFlags::between(&column(from), &column(to));
            let (mut there, mut back) = (Vec::new(), Vec::new());
            let converted = convert(scalar.value(), to, &rules, &mut there);
            prop_assert_eq!(matches!(converted, Err(ConvertError::Unsupported { .. })), !can_convert(from, to), "{}", to);
            prop_assert!(converted.is_ok() || !changes.contains(ConvertFlags::PROMOTION), "{}: {:?}", to, converted);
            // Text has many spellings of a value, and true is also -1.
            if let Ok(converted) = converted && !matches!(from, DataType::Text { .. }) && to != DataType::Bool {
                let undone = convert(converted, from, &rules, &mut back);
                // Between the floats, 0.1 stays 0.1 on the way down but is widened exactly.
                prop_assert!(undone == Ok(scalar.value()) || is_float(from) && is_float(to), "{}: {:?}", to, undone);
            }
        }
    }

    #[test]
    fn decimal_text_is_kept_digit_for_digit(whole in "[1-9][0-9]{0,30}", fraction in "[0-9]{0,14}") {
        let to = DataType::Decimal { precision: 38, scale: 10 };
        let kept = fraction.trim_end_matches('0');
        let expected = (whole.len() <= 28 && kept.len() <= 10).then(|| format!("-{whole}.{kept:0<10}"));
        prop_assert_eq!(shown(Value::Text(&format!("-{whole}.{fraction}")), to, &Rules::default()).ok(), expected);
    }

    #[test]
    fn floats_are_read_as_the_standard_library_reads_them(text in "-?[0-9]{1,12}\\.[0-9]{0,12}(e-?[0-9]{1,2})?") {
        match convert(Value::Text(&text), DataType::Float64, &Rules::default(), &mut Vec::new()) {
            Ok(value) => prop_assert_eq!(value, Value::Float64(text.parse().unwrap())),
            Err(error) => prop_assert!(text.len() > 16 && error == ConvertError::DigitsLost(DataType::Float64)),
        }
    }

    #[test]
    fn no_order_of_day_and_month_is_ever_misread(moment in moments(), day_first: bool) {
        let (year, month, day) = (moment.year(), moment.month(), moment.day());
        let text = if day_first { format!("{day}/{month}/{year:04}") } else { format!("{month}/{day}/{year:04}") };
        let expected = if day > 12 || day == month { Ok(moment.date().to_string()) } else { Err(ConvertError::AmbiguousDate('/')) };
        prop_assert_eq!(shown(Value::Text(&text), DataType::Date, &Rules::default()), expected);
    }

    #[test]
    fn scraps_of_text_never_panic(text in "([0-9]{1,9}|[-+.,:/ eETZ{}é\u{a0}]|Jul|PM|2031-07-04| 10:30){0,9}") {
        for rules in [Rules::default(), spelt(Some("dd/MM/yy"), Some(','))] {
            for to in TYPES {
                // Whatever is accepted is canonical, so a second conversion changes nothing.
                if let Ok(value) = convert(Value::Text(&text), to, &rules, &mut Vec::new()) {
                    let mut scratch = Vec::new();
                    prop_assert_eq!(convert(value, to, &rules, &mut scratch), Ok(value));
                }
            }
        }
    }
}
