use jiff::civil::date;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::{Column, ColumnType, Decimal};

fn bytes_of(value: Value<'_>, db_type: DBTYPE) -> Result<Vec<u8>, CellError> {
    let mut out = [0xAA; 64];
    write(value, db_type, 38, &mut out).map(|length| out[..length].to_vec())
}

fn words<const N: usize>(words: [i16; N]) -> Vec<u8> {
    words.map(i16::to_ne_bytes).concat()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Config::default() })]

    /// Small words make valid dates and times, and arbitrary ones make invalid ones.
    #[test]
    fn what_can_be_read_can_be_written_and_read_again(
        raw in prop::array::uniform10(prop_oneof![8 => 0..24_i16, 1 => any::<i16>()]),
    ) {
        let bytes = words(raw);
        for db_type in (0..=DBTYPE_DBTIMESTAMPOFFSET).filter(|db_type| ![DBTYPE_R4, DBTYPE_R8].contains(db_type)) {
            if let Ok(value) = read(db_type, &bytes, &mut String::new()) {
                let again = bytes_of(value, db_type).unwrap();
                prop_assert!(fixed_size(db_type).is_none_or(|size| size == again.len()));
                let mut scratch = String::new();
                prop_assert_eq!(read(db_type, &again, &mut scratch), Ok(value));
            }
        }
    }
}

#[test]
fn known_values_have_their_published_bytes() {
    let morning = Value::Timestamp(date(1899, 12, 29).at(6, 0, 0, 0));
    assert_eq!(bytes_of(morning, DBTYPE_DATE).unwrap(), (-1.25_f64).to_ne_bytes());
    assert_eq!(bytes_of(Value::Date(date(2000, 1, 1)), DBTYPE_DATE).unwrap(), 36526_f64.to_ne_bytes());
    let minus = Value::Decimal(Decimal { units: -258, scale: 2 });
    assert_eq!(bytes_of(minus, DBTYPE_NUMERIC).unwrap()[..6], [38, 2, 0, 2, 1, 0]);
    let id = Value::Uuid(0x10010300_740B_11D0_AE7B_00AA004A34D5_u128.to_be_bytes());
    let id = bytes_of(id, DBTYPE_GUID).unwrap();
    // SAFETY: there are sixteen bytes.
    assert_eq!(unsafe { id.as_ptr().cast::<GUID>().read_unaligned() }, IID_IDTSDataPumpTransform);
}

#[test]
fn impossible_bytes_are_errors() {
    let too_many_digits = [&[38, 0, 1][..], &DECIMAL_LIMIT.to_le_bytes()].concat();
    let cases = [
        (DBTYPE_DBDATE, words([2031, 2, 29]), CellError::ImpossibleDate),
        (DBTYPE_DBDATE, words([0, 1, 1]), CellError::ImpossibleDate),
        (DBTYPE_DBDATE, words([2031, 257, 1]), CellError::ImpossibleDate),
        (DBTYPE_DBTIME, words([24, 0, 0]), CellError::ImpossibleDate),
        (DBTYPE_DBTIMESTAMPOFFSET, words([2031, 1, 1, 0, 0, 0, 0, 0, -1, 30]), CellError::ImpossibleDate),
        (DBTYPE_DATE, f64::NAN.to_ne_bytes().to_vec(), CellError::ImpossibleDate),
        (DBTYPE_DATE, 1e300_f64.to_ne_bytes().to_vec(), CellError::ImpossibleDate),
        (DBTYPE_NUMERIC, too_many_digits, CellError::ImpossibleDecimal),
        (DBTYPE_STR, b"caf\xE9".to_vec(), CellError::InvalidUtf8),
        (DBTYPE_WSTR, 0xD800_u16.to_ne_bytes().to_vec(), CellError::InvalidUtf16),
        (DBTYPE_WSTR, vec![b'a'], CellError::InvalidUtf16),
        (DBTYPE_I4, vec![0; 3], CellError::TooShort { needed: 4 }),
        (DBTYPE_IUNKNOWN, vec![0; 8], CellError::UnknownType(DBTYPE_IUNKNOWN)),
    ];
    for (db_type, bytes, error) in cases {
        assert_eq!(read(db_type, &bytes, &mut String::new()), Err(error), "{db_type} {bytes:?}");
    }
}

#[test]
fn writing_never_cuts_a_value() {
    assert_eq!(bytes_of(Value::Int(128), DBTYPE_I1), Err(CellError::DoesNotFit));
    assert_eq!(bytes_of(Value::Int(-1), DBTYPE_UI4), Err(CellError::DoesNotFit));
    assert_eq!(bytes_of(Value::Int(1), DBTYPE_STR), Err(CellError::WrongType));
    assert_eq!(
        write(Value::Text("😀a"), DBTYPE_WSTR, 0, &mut [0; 5]),
        Err(CellError::TooShort { needed: 6 })
    );
}

#[test]
fn columns_come_back_from_their_infos() {
    let sizes = [
        ("text(5)", 20, 10),
        ("text not null", NO_WIDTH, NO_WIDTH),
        ("binary(5)", 5, 5),
        ("decimal(10,2) not null", 19, 19),
        ("money", 8, 8),
        ("time", 12, 12),
    ];
    for (name, utf8_size, utf16_size) in sizes {
        let ColumnType { data_type, nullable } = name.parse().unwrap();
        let original = Column { name: "né".into(), data_type, nullable };
        for (utf16, size) in [(false, utf8_size), (true, utf16_size)] {
            let infos = ColumnInfos::new([&original], utf16);
            let info = &infos.as_slice()[0];
            assert_eq!((info.ulColumnSize, info.iOrdinal), (size, 1));
            // SAFETY: the list holds the name.
            assert_eq!(unsafe { column(info) }.as_ref(), Ok(&original));
        }
    }
}
