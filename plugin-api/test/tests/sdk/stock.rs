use std::{ptr, slice};

use dtspump_plugin::Value::{Binary, Int, Null, Text};
use dtspump_plugin::cell::{self, ColumnInfos};
use dtspump_plugin::jiff::civil::{date, time};
use dtspump_plugin::jiff::tz::Offset;
use dtspump_plugin::sys::IDTSTransformDescription;
use dtspump_plugin::{Column, Decimal, TransformFlags, Value, com_call};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

const COPY: usize = 0;
const UPPER: usize = 1;
const LOWER: usize = 2;

fn initialized(class: usize) -> Driver {
    let mut driver = create(dtspump_stock::plugin_info(), class, &Context::default());
    driver.initialize(&Parameter::None).unwrap();
    driver
}

fn stock(class: usize, source: &str, destination: &str) -> Driver {
    let mut driver = initialized(class);
    driver.validate(source, destination).unwrap();
    driver
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn case_changes_as_the_standard_library_has_it(text in "[ -~]{0,60}|[\\x00-\\x7F]{0,17}|[@AZ\\[`az{]{0,17}|[a-cA-C .'\u{301}ßΣσΑİıŉΐǅéÉяЯệỆȺｚ日𐐀😀]{0,90}|[a éяệ日]{60,200}|\\PC{0,200}") {
        stock(UPPER, "a text", "a text").expect(&[Text(&text)], &[Text(&text.to_uppercase())]);
        stock(LOWER, "a text", "a text").expect(&[Text(&text)], &[Text(&text.to_lowercase())]);
    }
}

#[test]
fn upper_keeps_null_takes_any_type_and_counts_characters() {
    let mut upper = stock(UPPER, "a text; b bool", "a text(3); b text");
    upper.expect(&[Null, Null], &[Null, Null]);
    upper.expect(&[Text("ééé"), Value::Bool(true)], &[Text("ÉÉÉ"), Text("TRUE")]);
    for too_long in ["abcd", "aaß"] {
        assert!(upper.reject(&[Text(too_long), Null]).contains('3'));
    }
}

#[test]
fn copy_keeps_each_type_exact() {
    let moment = date(9999, 12, 31).at(23, 59, 59, 999_999_999);
    let cases = [
        ("bool", Value::Bool(true)),
        ("int8", Int(-128)),
        ("uint32", Int(u32::MAX.into())),
        ("uint64", Value::UInt(u64::MAX)),
        ("float32", Value::Float32(0.1)),
        ("decimal(38,4)", Value::Decimal(Decimal { units: 1 - 10_i128.pow(38), scale: 4 })),
        ("money", Value::Decimal(Decimal { units: i64::MIN.into(), scale: 4 })),
        ("text", Text("")),
        ("binary", Binary(b"\0\xFF")),
        ("binary(2)", Binary(b"")),
        ("date", Value::Date(date(1, 1, 1))),
        ("time", Value::Time(time(1, 2, 3, 4))),
        ("timestamp", Value::Timestamp(moment)),
        ("timestamptz", Value::TimestampTz(moment, Offset::from_seconds(-9000).unwrap())),
        ("uuid", Value::Uuid(*b"0123456789abcdef")),
    ];
    for (column_type, value) in cases {
        let column = format!("a {column_type}");
        stock(COPY, &column, &column).expect(&[value], &[value]);
    }
}

#[test]
fn copy_converts_and_loses_nothing_unless_the_flags_say_so() {
    let cents = |units| Value::Decimal(Decimal { units, scale: 2 });
    let mut copy = stock(COPY, "a text; b int64; c decimal(9,2)", "a int32; b uint8; c decimal(3,2)");
    copy.expect(&[Text("7"), Int(255), cents(999)], &[Int(7), Int(255), cents(999)]);
    for bad in [[Text("x"), Null, Null], [Null, Int(256), Null], [Null, Null, cents(1000)]] {
        assert!(!copy.reject(&bad).is_empty());
    }

    copy.flags |= TransformFlags::ALLOW_STRING_TRUNCATION;
    copy.validate("a text", "a text(2)").unwrap();
    copy.expect(&[Text("abc")], &[Text("ab")]);
}

#[test]
fn a_schema_that_does_not_fit_is_refused_with_the_way_out() {
    let mut copy = initialized(COPY);
    assert!(copy.validate("a text; b text", "a text").unwrap_err().0.contains("2 and 1"));
    copy.flags = TransformFlags::empty();
    assert!(copy.validate("a int64", "a int32").unwrap_err().0.contains("allow_demotion"));
    copy.utf16 = true;
    assert!(copy.validate("a text", "a text").unwrap_err().0.contains("remove `text = \"utf16\"`"));
}

fn described(class: usize, source: &str, listed: Option<&str>) -> Vec<Column> {
    let mut driver = initialized(class);
    let description = driver.transform.query::<IDTSTransformDescription>().unwrap();
    let mut source = ColumnInfos::new(&columns(source), false);
    let mut names = ColumnInfos::with_optional_types(listed.map(|name| (name, None)), false);
    let (names, mut written) = (names.metadata(), ptr::null());
    let listed = if listed.is_some() { &raw const names } else { ptr::null() };
    // SAFETY: both lists outlive the call, and the answer lasts as long as the transform.
    unsafe {
        driver
            .check(com_call!(
                description,
                DescribeColumns(ptr::null_mut(), &source.metadata(), listed, &mut written)
            ))
            .unwrap();
        let infos = slice::from_raw_parts((*written).rgDBColumnInfo, (*written).cColumns as usize);
        infos.iter().map(|info| cell::column(info).unwrap()).collect()
    }
}

#[test]
fn the_output_is_described() {
    let source = "a decimal(10,2) not null; b text(5)";
    assert_eq!(described(COPY, source, None), columns(source));
    assert_eq!(described(UPPER, "a text(5) not null", Some("b")), columns("b text not null"));
}
