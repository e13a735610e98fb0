//! The converter by example, with each result in its text form.

use dtspump_plugin::DataType::*;
use dtspump_plugin::{Column, DataType, DateFormat, TransformFlags, Value};

use super::ConvertError::{self, *};
use super::{Rules, Spelling, convert, write_text};
use dtspump_plugin::{ConvertFlags, check_schema};

pub(super) fn shown(value: Value<'_>, to: DataType, rules: &Rules) -> Result<String, ConvertError> {
    let mut text = Vec::new();
    write_text(convert(value, to, rules, &mut Vec::new())?, &Spelling::default(), &mut text);
    Ok(String::from_utf8(text).unwrap())
}

#[track_caller]
fn check(rules: &Rules, to: DataType, good: &[(&str, &str)], bad: &[(&str, ConvertError)]) {
    for &(text, expected) in good {
        assert_eq!(shown(Value::Text(text), to, rules).as_deref(), Ok(expected), "{text:?} as {to}");
    }
    for &(text, error) in bad {
        assert_eq!(shown(Value::Text(text), to, rules), Err(error), "{text:?} as {to}");
    }
}

pub(super) fn spelt(date_format: Option<&str>, decimal: Option<char>) -> Rules {
    let date_format = date_format.map(|pattern| DateFormat::new(pattern).unwrap());
    Rules { spelling: Spelling { date_format, decimal }, ..Rules::default() }
}

fn flagged(flags: TransformFlags) -> Rules {
    Rules { flags, ..Rules::default() }
}

const fn decimal(precision: u8, scale: u8) -> DataType {
    Decimal { precision, scale }
}

#[test]
fn integers() {
    let plain = Rules::default();
    check(
        &plain,
        Int32,
        &[
            ("+17", "17"),
            (" 00420\t", "420"),
            ("5.00", "5"),
            ("3E2", "300"),
            ("-2147483648", "-2147483648"),
            ("0e999", "0"),
        ],
        &[
            ("Q", NotANumber(Int32)),
            ("12-3-4", NotANumber(Int32)),
            ("-", NotANumber(Int32)),
            (".", NotANumber(Int32)),
            ("1e", NotANumber(Int32)),
            ("--1", NotANumber(Int32)),
            ("", Blank(Int32)),
            ("6.75", DigitsLost(Int32)),
            ("2147483648", Overflow(Int32)),
            ("1e99999999999999999999", Overflow(Int32)),
        ],
    );
    let max = "18446744073709551615";
    check(&plain, UInt64, &[(max, max), ("-0", "0")], &[("-1", Overflow(UInt64))]);
    assert_eq!(convert(Value::UInt(7), UInt32, &plain, &mut Vec::new()), Ok(Value::Int(7)));
    assert_eq!(convert(Value::Int(7), UInt64, &plain, &mut Vec::new()), Ok(Value::UInt(7)));
    assert_eq!(shown(Value::Float64(2_f64.powi(62)), Int64, &plain).unwrap(), "4611686018427387904");
    assert_eq!(shown(Value::Float64(f64::NAN), Int64, &plain), Err(Overflow(Int64)));
}

#[test]
fn decimals_are_exact() {
    let plain = Rules::default();
    let to = decimal(30, 4);
    check(
        &plain,
        to,
        &[("12345678901234567.8901", "12345678901234567.8901"), ("-.5", "-0.5000"), ("1.250000", "1.2500")],
        &[("1.00001", DigitsLost(to)), ("1e26", Overflow(to)), ("1e-50", DigitsLost(to))],
    );
    let (nines, to) = ("9".repeat(38), decimal(38, 0));
    check(
        &plain,
        to,
        &[(&nines, &nines), (&format!("{nines}.000"), &nines)],
        &[(&format!("{nines}9"), Overflow(to)), (&format!("{nines}.01"), DigitsLost(to))],
    );
    let least = "-922337203685477.5808";
    check(&plain, Money, &[(least, least)], &[(&least[1..], Overflow(Money))]);
    assert_eq!(
        shown(Value::Float64(0.1), decimal(38, 30), &plain).unwrap(),
        format!("0.1{}", "0".repeat(29))
    );
    assert_eq!(shown(Value::Float32(19.99), Money, &plain).unwrap(), "19.9900");
    assert_eq!(shown(Value::Float64(0.1 + 0.2), Money, &plain), Err(DigitsLost(Money)));
}

#[test]
fn a_float_takes_only_what_it_gives_back() {
    let plain = Rules::default();
    check(
        &plain,
        Float64,
        &[
            ("0.1", "0.1"),
            ("0.30000000000000004", "0.30000000000000004"),
            ("0.10000000000000001", "0.1"),
            ("1.000000000000000056e-01", "0.1"),
            ("5e-324", "5e-324"),
            ("-0", "-0.0"),
            (" 2 ", "2.0"),
            ("NaN", "NaN"),
            ("-Infinity", "-inf"),
        ],
        &[
            ("70000000000000000001", DigitsLost(Float64)),
            ("9007199254740993", DigitsLost(Float64)),
            ("12345678901234567.8901", DigitsLost(Float64)),
            ("1e-400", DigitsLost(Float64)),
            ("1e400", Overflow(Float64)),
            ("NA", NotANumber(Float64)),
        ],
    );
    check(
        &plain,
        Float32,
        &[("0.1", "0.1")],
        &[("16777217", DigitsLost(Float32)), ("1e39", Overflow(Float32))],
    );
    assert_eq!(shown(Value::Int((1 << 53) + 1), Float64, &plain), Err(DigitsLost(Float64)));
    assert_eq!(shown(Value::Int(i64::MAX), Float64, &plain), Err(DigitsLost(Float64)));
    assert_eq!(shown(Value::Float64(0.1), Float32, &plain).unwrap(), "0.1");
    assert_eq!(shown(Value::Float64(1.0 / 3.0), Float32, &plain), Err(DigitsLost(Float32)));
}

#[test]
fn a_comma_is_never_guessed_at() {
    for to in [Money, Float64] {
        let expected = |text| shown(Value::Text(text), to, &Rules::default()).unwrap();
        let (small, thousand, million) = (expected("3.5"), expected("1234"), expected("1234567"));
        check(
            &Rules::default(),
            to,
            &[("1,234.0", &thousand), ("1,234,567", &million), ("1 234", &thousand)],
            &[
                ("3,5", DecimalComma),
                ("0,125", DecimalComma),
                ("1.234,5", DecimalComma),
                ("1,234", AmbiguousComma),
                ("1,23,4", NotANumber(to)),
                ("12 34", NotANumber(to)),
            ],
        );
        check(
            &spelt(None, Some(',')),
            to,
            &[("3,5", &small), ("1.234,0", &thousand)],
            &[("3.5", DecimalPoint(','))],
        );
        check(&spelt(None, Some('.')), to, &[("1,234", &thousand)], &[("3,5", DecimalComma)]);
    }
    assert!(DecimalComma.to_string().contains("`decimal = \",\"`"));
}

#[test]
fn booleans() {
    let good = [("TRUE", "true"), (" yes", "true"), ("-1", "true"), ("N", "false"), ("0", "false")];
    check(&Rules::default(), Bool, &good, &[("2", NotABool), ("0.5", NotABool), ("maybe", NotABool)]);
    assert_eq!(shown(Value::Bool(true), Int8, &Rules::default()).unwrap(), "1");
}

#[test]
fn dates_with_one_meaning_are_read() {
    let spellings = [
        "2031-07-04",
        "2031/7/4",
        "2031.07.04",
        "20310704",
        "4 Jul 2031",
        "04-JUL-2031",
        "04JUL2031",
        "July 4, 2031",
        "Friday, July 4th, 2031",
        "2031-07-04T00:00:00Z",
        " 2031-07-04 00:00:00.000 ",
    ];
    check(&Rules::default(), Date, &spellings.map(|text| (text, "2031-07-04")), &[]);
    check(
        &Rules::default(),
        Date,
        &[
            ("25/12/2031", "2031-12-25"),
            ("12/25/2031", "2031-12-25"),
            ("4.4.2031", "2031-04-04"),
            ("0001-01-01", "0001-01-01"),
            ("9999-12-31", "9999-12-31"),
        ],
        &[
            ("04/07/2031", AmbiguousDate('/')),
            ("25/12/31", ShortYear),
            ("4-Jul-31", ShortYear),
            ("2031-02-29", NoSuchDate),
            ("2031/25/12", NoSuchDate),
            ("0000-01-01", NoSuchDate),
            ("Mon, 4 Jul 2031", NoSuchDate),
            ("04072031", NotADate),
            ("2031-07", NotADate),
            ("2031-07-04x", NotADate),
            ("10:30", NotADate),
            ("2031-07-04 10:30", TimeLost),
        ],
    );
    assert!(AmbiguousDate('/').to_string().contains("`date_format`"));
}

#[test]
fn times_and_offsets() {
    let plain = Rules::default();
    check(
        &plain,
        Timestamp,
        &[
            ("2031-03-09T02:30:00.120Z", "2031-03-09 02:30:00.12"),
            ("20310309T023000", "2031-03-09 02:30:00"),
            ("Mar  9 2031 12:05AM", "2031-03-09 00:05:00"),
            ("3/25/2031 12:05:01 p.m.", "2031-03-25 12:05:01"),
            ("Sun, 09 Mar 2031 02:30:00 GMT", "2031-03-09 02:30:00"),
        ],
        &[
            ("2031-03-09 02:30:00+01", OffsetLost(Timestamp)),
            ("2031-03-09 02:30:00 EST", NotADate),
            ("2031-03-09 02:30:00.0000000001", DigitsLost(Timestamp)),
            ("2031-03-09 24:00:00", NoSuchDate),
            ("2031-03-09 13:00 AM", NoSuchDate),
        ],
    );
    let good = [
        ("2031-03-09 02:30 -0030", "2031-03-09 02:30:00-00:30"),
        ("2031-03-09", "2031-03-09 00:00:00+00:00"),
    ];
    check(&plain, TimestampTz, &good, &[("2031-03-09 02:30+01:5", NotADate)]);
    check(
        &plain,
        Time,
        &[("2:30 PM", "14:30:00"), ("7am", "07:00:00"), ("23:59:59.999999999", "23:59:59.999999999")],
        &[("7", NotATime), ("25:00", NotATime), ("2031-03-09", NotATime), ("2031-03-09 02:30", DateLost)],
    );
}

#[test]
fn a_date_format_settles_the_order_for_the_whole_file() {
    for pattern in ["dd/MM/yyyy", "dd/MM/yyyy HH:mm"] {
        check(
            &spelt(Some(pattern), None),
            Timestamp,
            &[
                ("04/07/2031", "2031-07-04 00:00:00"),
                ("04/07/2031 10:30", "2031-07-04 10:30:00"),
                ("04/07/2031 10:30:15", "2031-07-04 10:30:15"),
                ("2031-07-04", "2031-07-04 00:00:00"),
            ],
            &[("12/25/2031", DateFormatMismatch), ("20310704", DateFormatMismatch)],
        );
        check(&spelt(Some(pattern), None), Time, &[("10:30", "10:30:00")], &[]);
    }
    check(
        &spelt(Some("yyyy-dd-MM"), None),
        Date,
        &[("2031-04-07", "2031-07-04")],
        &[("2031-12-25", DateFormatMismatch)],
    );
}

#[test]
fn widths_count_characters_and_binary_is_hex() {
    let plain = Rules::default();
    let to = Text { width: Some(4) };
    check(&plain, to, &[("éééé", "éééé")], &[("ééééé", TooLong { length: 5, to })]);
    let to = Binary { width: Some(2) };
    check(
        &plain,
        to,
        &[("0x00fF", "00FF"), ("", "")],
        &[("abc", NotHex), ("zz", NotHex), ("010203", TooLong { length: 3, to })],
    );
    let uuid = "00112233-4455-6677-8899-aabbccddeeff";
    let braced = format!("{{{}}}", uuid.to_uppercase());
    check(&plain, Uuid, &[(&braced, uuid), (&uuid.replace('-', ""), uuid)], &[(&uuid[1..], NotAUuid)]);
}

#[test]
fn each_truncation_flag_allows_its_own_loss_only() {
    let digits = flagged(TransformFlags::ALLOW_NUMERIC_TRUNCATION);
    let strings = flagged(TransformFlags::ALLOW_STRING_TRUNCATION);
    let short = Text { width: Some(3) };
    check(&digits, Int8, &[("-6.75", "-6")], &[("128", Overflow(Int8))]);
    check(&digits, Date, &[("2031-03-09 23:30-05:00", "2031-03-09")], &[]);
    check(&digits, short, &[], &[("abcd", TooLong { length: 4, to: short })]);
    check(&strings, short, &[("néons", "néo")], &[]);
    check(&strings, Int8, &[], &[("6.75", DigitsLost(Int8))]);
    assert_eq!(shown(Value::Float64(1.25), short, &strings).unwrap(), "1.2");
    assert_eq!(shown(Value::Int(12345), short, &strings), Err(NumberTooLong(short)));
}

#[test]
fn schemas_are_classified_and_held_to_the_flags() {
    use {ConvertFlags as Change, TransformFlags as Allow};
    let column = |data_type, nullable| Column { name: "c".into(), data_type, nullable };
    let (short, long) = (Text { width: Some(3) }, DataType::TEXT);
    for (from, to, changes, enough) in [
        (Int16, Int32, Change::PROMOTION, Allow::ALLOW_PROMOTION),
        (Int64, Int32, Change::DEMOTION, Allow::ALLOW_DEMOTION),
        (UInt8, Int16, Change::PROMOTION | Change::SIGN_CHANGE, Allow::ALLOW_LOSSLESS_CONVERSION),
        (Int8, UInt64, Change::SIGN_CHANGE, Allow::ALLOW_SIGN_CHANGE),
        (Int64, Float64, Change::NUMERIC_TRUNCATION, Allow::ALLOW_NUMERIC_TRUNCATION),
        (Timestamp, Date, Change::NUMERIC_TRUNCATION, Allow::FORCE_CONVERT),
        (long, short, Change::STRING_TRUNCATION | Change::DEST_TOO_SHORT, Allow::ALLOW_STRING_TRUNCATION),
    ] {
        let (from, to) = (column(from, true), column(to, true));
        assert_eq!(Change::between(&from, &to), changes, "{from:?} {to:?}");
        assert_eq!(check_schema(&from, &to, enough), Ok(()));
        assert_eq!(check_schema(&from, &to, Allow::default()), Ok(()));
        assert!(check_schema(&from, &to, Allow::empty()).unwrap_err().to_string().contains("`flags`"));
        assert!(check_schema(&from, &to, Allow::all()).is_err(), "`require_exact_type` outranks the rest");
    }
    assert_eq!(check_schema(&column(long, true), &column(Date, true), Allow::empty()), Ok(()));
    assert!(check_schema(&column(Date, true), &column(Date, false), Allow::empty()).is_err());
    assert!(check_schema(&column(Date, true), &column(Int32, true), Allow::FORCE_CONVERT).is_err());
}
