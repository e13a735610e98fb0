//! Seeded properties of strings, numbers and the round trip of cells.

use std::collections::HashSet;

use dtspump_automation::{Date, DateStyle, Decimal, Locale, Text, Variant};
use dtspump_plugin::{DataType, Value};
use jiff::civil::{DateTime, date, time};
use jiff::tz::Offset;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn units() -> impl Strategy<Value = Vec<u16>> {
    let some = |alphabet: &'static [u16]| prop::collection::vec(prop::sample::select(alphabet), 0..40);
    prop_oneof![some(&[97, 98]), some(&[97, 0xE9]), some(&[97, 98, 97, 0x4E2D, 0xD800])]
}

fn timestamp() -> impl Strategy<Value = DateTime> {
    (1..=9999_i16, 1..=12_i8, 1..=28_i8, 0..24_i8, 0..60_i8, 0..60_i8, 0..1_000_000_000)
        .prop_map(|(y, m, d, h, n, s, fraction)| date(y, m, d).to_datetime(time(h, n, s, fraction)))
}

fn assert_round_trip(value: Value<'_>, data_type: DataType) {
    let variant = Variant::from_value(value, data_type);
    assert_eq!(variant.to_value(data_type, Locale::unspecified(), &mut String::new()), Ok(value));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn text_behaves_as_a_vector_of_units(left in units(), right in units(), start in 0..50_usize) {
        let (mut text, other) = (Text::from_utf16(&left), Text::from_utf16(&right));
        prop_assert_eq!(text.cmp(&other), left.cmp(&right));
        let shared = text.clone();
        text.push(&other).unwrap();
        let joined = [&left[..], &right[..]].concat();
        prop_assert_eq!(&*text.to_utf16(), &joined[..]);
        prop_assert_eq!(&*shared.to_utf16(), &left[..]);
        if let Some(part) = joined.get(start..start + 3) {
            let needle = text.slice(start..start + 3);
            prop_assert_eq!(&needle, &Text::from_utf16(part));
            prop_assert_eq!(text.find(&needle, 0), joined.windows(3).position(|window| window == part));
            prop_assert_eq!(text.rfind(&needle, text.len()), joined.windows(3).rposition(|window| window == part));
        }
    }

    /// Each step sets one of three strings to one of them with more after it: a run of bytes, or a third.
    #[test]
    fn appending_changes_no_string_that_shares_the_start(
        steps in prop::collection::vec(
            (
                [0..3_usize, 0..3, 0..12],
                prop::sample::select(&[[97, 0], [98, 0], [0xE9, 0], [97, 0], [0x2D, 0x4E]][..]),
                prop::sample::select(&[0, 2, 2, 2, 20, 20, 600, 1100, 1100, 1][..]),
                prop::bool::weighted(0.2),
            ),
            0..40,
        ),
    ) {
        let (mut texts, mut models) = ([const { Text::new() }; 3], [const { Vec::new() }; 3]);
        for ([to, from, third], unit, length, is_read) in steps {
            let run = || unit.into_iter().cycle().take(length).collect();
            let bytes: Vec<u8> = models.get(third).cloned().unwrap_or_else(run);
            let more = texts.get(third).cloned().unwrap_or_else(|| Text::from_raw_bytes(&bytes));
            (texts[to], models[to]) = (texts[from].clone(), [&models[from][..], &bytes].concat());
            texts[to].push(&more).unwrap();
            prop_assert_eq!(texts[to].len(), models[to].len() / 2);
            prop_assert!(!is_read || texts[from].to_raw_bytes() == models[from]);
        }
        for (text, model) in texts.iter().zip(&models) {
            prop_assert!(text.to_raw_bytes() == *model);
            prop_assert!(HashSet::from([Text::from_raw_bytes(model)]).contains(text));
        }
    }

    #[test]
    fn cells_come_back_unchanged(
        text in ".{0,40}",
        integer: i64,
        units in 1 - 10_i128.pow(38)..10_i128.pow(38),
        scale in 0..=38_u8,
        civil in timestamp(),
        minutes in -840..=840,
    ) {
        assert_round_trip(Value::Text(&text), DataType::TEXT);
        assert_round_trip(Value::Binary(text.as_bytes()), DataType::Binary { width: None });
        assert_round_trip(Value::Int(integer), DataType::Int64);
        let number = Value::Decimal(dtspump_plugin::Decimal { units, scale });
        assert_round_trip(number, DataType::Decimal { precision: 38, scale });
        assert_round_trip(Value::Date(civil.date()), DataType::Date);
        assert_round_trip(Value::Time(civil.time()), DataType::Time);
        assert_round_trip(Value::Timestamp(civil), DataType::Timestamp);
        let offset = Offset::from_seconds(minutes * 60).unwrap();
        assert_round_trip(Value::TimestampTz(civil, offset), DataType::TimestampTz);
    }

    #[test]
    fn a_double_as_text_has_its_first_15_digits(digits: i64, exponent in -40..20) {
        let (number, locale) = (digits as f64 * 10_f64.powi(exponent), Locale::unspecified());
        let text = Variant::Double(number).to_text(locale).unwrap();
        let rounded: f64 = format!("{number:.14e}").parse().unwrap();
        prop_assert_eq!(Variant::String(text).to_double(locale), Ok(rounded));
    }

    #[test]
    fn decimal_division_undoes_multiplication(left: i64, right in 1..i64::MAX, scales in (0..19_u8, 0..19_u8)) {
        let (left, right) = (Decimal::new(left.into(), scales.0), Decimal::new(right.into(), scales.1));
        prop_assert_eq!(left.times(right).unwrap().divided_by(right), Ok(left));
    }

    #[test]
    fn each_locale_reads_the_dates_that_it_writes(civil in timestamp()) {
        let civil = civil.with().subsec_nanosecond(0).build().unwrap();
        prop_assert_eq!(Date::Serial(Date::Stamp(civil).serial()).civil(), civil);
        for name in ["en-US", "en-GB", "en-CA", "de-DE", "nl-NL", "ja-JP"] {
            let locale = Locale::find(name).unwrap();
            let text = Date::Stamp(civil).format(DateStyle::General, locale);
            prop_assert_eq!(Date::parse(&text, locale).map(Date::civil), Ok(civil), "{}", text);
        }
    }
}

#[test]
fn a_double_loses_its_rounding_noise_only_where_it_would_not_fit() {
    let exact = |units, scale| Value::Decimal(dtspump_plugin::Decimal { units, scale });
    for (number, data_type, expected) in [
        (19.99 * 3.0, DataType::Money, exact(5997, 2)),
        (0.1 * 3.0 * 10.0, DataType::Int32, exact(3, 0)),
        (15.0, DataType::TEXT, Value::Int(15)),
        (2.5, DataType::Int32, Value::Float64(2.5)),
        (1.0 / 3.0, DataType::Money, Value::Float64(1.0 / 3.0)),
        (0.1 + 0.2, DataType::Decimal { precision: 38, scale: 20 }, Value::Float64(0.1 + 0.2)),
    ] {
        assert_eq!(
            Variant::Double(number).to_value(data_type, Locale::unspecified(), &mut String::new()),
            Ok(expected)
        );
    }
}
