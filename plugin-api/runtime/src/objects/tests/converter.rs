//! `IDTSDataConvert`.

use std::ptr::{self, null_mut};

use dtspump_plugin::com::{Bstr, Com, Variant, task_alloc};
use dtspump_plugin::sys::*;
use dtspump_plugin::{ColumnType, DataType, TransformFlags, Value, cell, com_call};

use super::super::{Context, HostObjects};
use super::variable;

const FLAGS: DTSTransformFlags = 0x33;

struct Tester {
    objects: HostObjects,
    converter: Com<IDTSDataConvert>,
}

/// A value of any type, with its length.
struct Held {
    db_type: DBTYPE,
    words: [u64; 16],
    length: ULONG,
}

impl Held {
    fn new(db_type: DBTYPE, bytes: &[u8]) -> Self {
        let mut held = Self { db_type, words: [0; 16], length: bytes.len() as ULONG };
        assert!(bytes.len() <= size_of_val(&held.words));
        // SAFETY: there is room.
        unsafe { ptr::copy(bytes.as_ptr(), held.words.as_mut_ptr().cast(), bytes.len()) };
        held
    }

    fn text(text: &str) -> Self {
        Self::new(DBTYPE_STR, text.as_bytes())
    }

    fn pointer(&self) -> *mut std::ffi::c_void {
        self.words.as_ptr().cast_mut().cast()
    }

    fn bytes(&self, count: usize) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_ne_bytes()).take(count).collect()
    }
}

/// A destination cell with 16 inline bytes.
struct Cell {
    binding: DBBINDING,
    data: [u64; 5],
}

impl Cell {
    fn new(db_type: DBTYPE) -> Self {
        let parts = DBPART_VALUE | DBPART_LENGTH | DBPART_STATUS;
        let binding = DBBINDING {
            obLength: 4,
            obValue: 8,
            cbMaxLen: 16,
            dwPart: parts,
            wType: db_type,
            ..DBBINDING::default()
        };
        Self { binding, data: [u64::from(DBSTATUS_S_ISNULL), 0, 0, 0, 0] }
    }

    fn status(&self) -> DBSTATUS {
        self.data[0] as DBSTATUS
    }

    fn text(&self) -> String {
        assert_eq!(self.status(), DBSTATUS_S_OK);
        let (length, mut decoded) = ((self.data[0] >> 32) as usize, String::new());
        // SAFETY: the cell holds a value of its binding's type.
        match unsafe {
            cell::read_raw(self.binding.wType, self.data[1..].as_ptr().cast(), length, &mut decoded)
        } {
            Ok(Value::Text(text)) => text.to_owned(),
            other => panic!("{other:?} is no text"),
        }
    }
}

impl Tester {
    fn new(extra: TransformFlags) -> Self {
        let objects = HostObjects::new(&Context::default(), TransformFlags::default() | extra);
        // SAFETY: the object is alive.
        Self { converter: unsafe { Com::retain(objects.converter()) }.unwrap(), objects }
    }

    fn plain() -> Self {
        Self::new(TransformFlags::empty())
    }

    fn convert_into(
        &self,
        from: &Held,
        to: DBTYPE,
        room: ULONG,
        (precision, scale): (u8, u8),
    ) -> (Held, HRESULT, DBSTATUS) {
        let (mut out, mut status) = (Held::new(to, &[0xAA; 128]), 99);
        let place = out.words.as_mut_ptr().cast();
        // SAFETY: the source is a value of its type, and the result has room.
        let result = unsafe {
            com_call!(
                self.converter,
                DataConvert(
                    from.db_type,
                    to,
                    from.length,
                    &mut out.length,
                    from.pointer(),
                    place,
                    room,
                    DBSTATUS_S_OK,
                    &mut status,
                    precision,
                    scale,
                    0
                )
            )
        };
        (out, result, status)
    }

    fn convert(&self, from: &Held, to: DBTYPE) -> Result<Held, (HRESULT, DBSTATUS)> {
        match self.convert_into(from, to, 128, (0, 0)) {
            (out, S_OK, DBSTATUS_S_OK) => Ok(out),
            (_, result, status) => Err((result, status)),
        }
    }

    fn show(&self, held: &Held) -> String {
        let text = self.convert(held, DBTYPE_STR).unwrap();
        String::from_utf8(text.bytes(text.length as usize)).unwrap()
    }

    /// Frees what a result owns.
    fn free(&self, mut held: Held) {
        let binding = DBBINDING { wType: held.db_type, dwPart: DBPART_VALUE, ..DBBINDING::default() };
        for _ in 0..2 {
            // SAFETY: the value is ours.
            let result = unsafe {
                com_call!(self.converter, ClearBindingData(&binding, held.words.as_mut_ptr().cast(), FALSE))
            };
            assert_eq!(result, S_OK);
        }
    }

    fn bind(
        &self,
        text: Option<&str>,
        cell: &mut Cell,
        size: ULONG,
        column: DBCOLUMNFLAGS,
        flags: DTSTransformFlags,
    ) -> HRESULT {
        let status = if text.is_some() { DBSTATUS_S_OK } else { DBSTATUS_S_ISNULL };
        let text = text.unwrap_or_default();
        let (binding, data) = (&raw mut cell.binding, cell.data.as_mut_ptr().cast());
        // SAFETY: the text and the cell are as they are said to be.
        unsafe {
            com_call!(
                self.converter,
                ConvertToBinding(
                    DBTYPE_STR,
                    text.len() as ULONG,
                    status,
                    text.as_ptr(),
                    binding,
                    data,
                    column,
                    size,
                    flags
                )
            )
        }
    }

    fn clear(&self, cell: &mut Cell, zero: BOOL) {
        // SAFETY: the cell is as its binding says.
        unsafe {
            com_call!(self.converter, ClearBindingData(&cell.binding, cell.data.as_mut_ptr().cast(), zero))
        };
        assert_eq!(cell.data[0], u64::from(DBSTATUS_S_ISNULL));
    }
}

/// Each type that holds a value, and one that it holds. Those of one kind share theirs.
const SAMPLES: [(DBTYPE, &str); 27] = [
    (DBTYPE_BOOL, "true"),
    (DBTYPE_I1, "1"),
    (DBTYPE_I2, "1"),
    (DBTYPE_I4, "1"),
    (DBTYPE_I8, "1"),
    (DBTYPE_UI1, "1"),
    (DBTYPE_UI2, "1"),
    (DBTYPE_UI4, "1"),
    (DBTYPE_UI8, "1"),
    (DBTYPE_R4, "1.0"),
    (DBTYPE_R8, "1.0"),
    (DBTYPE_CY, "1.0000"),
    (DBTYPE_DECIMAL, "1"),
    (DBTYPE_NUMERIC, "1"),
    (DBTYPE_DATE, "2031-03-09 00:00:00"),
    (DBTYPE_DBDATE, "2031-03-09"),
    (DBTYPE_DBTIMESTAMP, "2031-03-09 00:00:00"),
    (DBTYPE_DBTIMESTAMPOFFSET, "2031-03-09 00:00:00+00:00"),
    (DBTYPE_DBTIME, "02:30:00"),
    (DBTYPE_DBTIME2, "02:30:00"),
    (DBTYPE_GUID, "00112233-4455-6677-8899-aabbccddeeff"),
    (DBTYPE_BYTES, "00112233445566778899AABBCCDDEEFF"),
    (DBTYPE_ARRAY | DBTYPE_UI1, "00112233445566778899AABBCCDDEEFF"),
    (DBTYPE_STR, "né😀"),
    (DBTYPE_WSTR, "né😀"),
    (DBTYPE_BSTR, "né😀"),
    (DBTYPE_VARIANT, "né😀"),
];

#[test]
fn every_type_reads_back_by_value_and_by_reference() {
    let tester = Tester::plain();
    for (db_type, text) in SAMPLES {
        for db_type in [db_type, db_type | DBTYPE_BYREF] {
            let held = tester.convert(&Held::text(text), db_type).unwrap();
            assert_eq!(tester.show(&held), text, "type {db_type}");
            tester.free(held);
        }
    }
    assert!(!tester.objects.has_messages());
}

#[test]
fn every_pair_does_what_can_convert_and_the_sizes_say() {
    let tester = Tester::plain();
    for (from, text) in SAMPLES {
        let held = tester.convert(&Held::text(text), from).unwrap();
        for (to, _) in SAMPLES {
            let (mut length, mut exact, mut most) = (held.length, 0, ULONG::MAX);
            // SAFETY: the source is a value of its type, and the results have their places.
            let can = unsafe {
                com_call!(
                    tester.converter,
                    GetConversionSize(from, to, &mut length, &mut exact, held.pointer())
                );
                com_call!(tester.converter, GetConversionSize(from, to, &mut length, &mut most, null_mut()));
                com_call!(tester.converter, CanConvert(from, to)) == S_OK
            };
            let (there, result, _) = tester.convert_into(&held, to, exact, (0, 0));
            // Whether a variant converts depends on what it holds.
            assert!(
                from == DBTYPE_VARIANT || can == (result != DB_E_UNSUPPORTEDCONVERSION),
                "{from} to {to}"
            );
            if tester.convert(&held, to).map(|result| tester.free(result)).is_ok() {
                assert!(result == S_OK && exact <= most, "{from} to {to}");
                let back =
                    tester.convert(&there, from).unwrap_or_else(|error| panic!("{from} to {to}: {error:x?}"));
                // A decimal for which no scale is asked keeps that of money.
                let shown = tester.show(&back);
                assert!(shown == text || shown == format!("{text}.0000"), "{from} to {to}: {shown}");
                tester.free(there);
                tester.free(back);
            }
        }
        tester.free(held);
    }
}

#[test]
fn a_value_that_does_not_fit_gets_its_codes_and_its_reason() {
    let tester = Tester::plain();
    for (text, to, codes, reason) in [
        ("3,5", DBTYPE_R8, (DB_E_CANTCONVERTVALUE, DBSTATUS_E_CANTCONVERTVALUE), "decimal = "),
        ("300", DBTYPE_UI1, (DB_E_DATAOVERFLOW, DBSTATUS_E_DATAOVERFLOW), "range of uint8"),
        ("-1", DBTYPE_UI4, (DB_E_DATAOVERFLOW, DBSTATUS_E_SIGNMISMATCH), "negative"),
        ("10:00:00.5", DBTYPE_DBTIME, (DB_E_DATAOVERFLOW, DBSTATUS_E_DATAOVERFLOW), "digits"),
        ("2031-03-09 10:00:00.0001", DBTYPE_DATE, (DB_E_DATAOVERFLOW, DBSTATUS_E_DATAOVERFLOW), "digits"),
        ("1e29", DBTYPE_DECIMAL, (DB_E_DATAOVERFLOW, DBSTATUS_E_DATAOVERFLOW), "does not fit"),
        (
            "1",
            DBTYPE_VECTOR | DBTYPE_I4,
            (DB_E_UNSUPPORTEDCONVERSION, DBSTATUS_E_BADACCESSOR),
            "cannot be done",
        ),
    ] {
        assert_eq!(tester.convert(&Held::text(text), to).err(), Some(codes), "{text}");
        let failure = tester.objects.take_messages().conversion.unwrap();
        assert!(failure.reason.contains(reason) && failure.value.as_deref() == Some(text), "{failure:?}");
    }
    assert!(tester.convert(&Held::new(DBTYPE_STR, b"caf\xE9"), DBTYPE_WSTR).is_err());

    let lenient = Tester::new(TransformFlags::ALLOW_NUMERIC_TRUNCATION);
    assert_eq!(lenient.show(&lenient.convert(&Held::text("10:00:00.5"), DBTYPE_DBTIME).unwrap()), "10:00:00");
}

#[test]
fn decimals_take_the_precision_and_scale_that_are_asked_for() {
    let tester = Tester::plain();
    let convert = |size| tester.convert_into(&Held::text("-12.5"), DBTYPE_NUMERIC, 0, size);
    assert_eq!(convert((5, 2)).0.bytes(5), [5, 2, 0, 0xE2, 0x04]);
    assert_eq!(tester.show(&convert((0, 0)).0), "-12.5");
    assert_eq!(
        [(3, 2), (5, 0), (39, 0)].map(|size| convert(size).1),
        [DB_E_DATAOVERFLOW, DB_E_DATAOVERFLOW, E_INVALIDARG]
    );
}

#[test]
fn a_small_buffer_is_never_overrun_and_fails_unless_cutting_is_allowed() {
    let (strict, lenient) = (Tester::plain(), Tester::new(TransformFlags::ALLOW_STRING_TRUNCATION));
    let (out, result, status) = strict.convert_into(&Held::text("néé"), DBTYPE_STR, 5, (0, 0));
    assert_eq!((result, status, out.length), (DB_E_DATAOVERFLOW, DBSTATUS_S_TRUNCATED, 5));
    assert_eq!(out.bytes(6), b"n\xC3\xA9\0\xAA\xAA");

    let (out, result, status) = lenient.convert_into(&Held::text("a😀"), DBTYPE_WSTR, 7, (0, 0));
    assert_eq!((result, status, out.length, out.bytes(5)), (S_OK, DBSTATUS_S_OK, 2, b"a\0\0\0\xAA".to_vec()));
    let number = Held::new(DBTYPE_I4, &12345_i32.to_ne_bytes());
    assert_eq!(lenient.convert_into(&number, DBTYPE_STR, 4, (0, 0)).1, DB_E_DATAOVERFLOW);
    assert_eq!(lenient.convert_into(&Held::text(""), DBTYPE_STR, 0, (0, 0)).0.bytes(1), [0xAA]);
}

#[test]
fn a_source_may_be_null_or_end_at_its_nul() {
    let tester = Tester::plain();
    let convert = |from, value: *const u8, source_status| {
        let (mut out, mut status) = (-1_i32, 99);
        let (value, place) = (value.cast_mut().cast(), (&raw mut out).cast());
        // SAFETY: the text ends in a NUL, and the result has room.
        let result = unsafe {
            com_call!(
                tester.converter,
                DataConvert(
                    from,
                    DBTYPE_I4,
                    0,
                    null_mut(),
                    value,
                    place,
                    0,
                    source_status,
                    &mut status,
                    0,
                    0,
                    DBDATACONVERT_LENGTHFROMNTS
                )
            )
        };
        (result, status, out)
    };
    let wide = Bstr::new("42");
    assert_eq!(convert(DBTYPE_STR, c"42".as_ptr().cast(), DBSTATUS_S_OK), (S_OK, DBSTATUS_S_OK, 42));
    assert_eq!(
        convert(DBTYPE_WSTR | DBTYPE_BYREF, (&raw const wide).cast(), DBSTATUS_S_OK),
        (S_OK, DBSTATUS_S_OK, 42)
    );
    assert_eq!(convert(DBTYPE_STR, ptr::null(), DBSTATUS_S_ISNULL), (S_OK, DBSTATUS_S_ISNULL, -1));
    assert_eq!(
        convert(DBTYPE_STR, ptr::null(), DBSTATUS_S_TRUNCATED),
        (E_INVALIDARG, DBSTATUS_E_BADSTATUS, -1)
    );
    assert_eq!(convert(DBTYPE_I8, ptr::null(), DBSTATUS_S_OK).0, E_POINTER);
}

#[test]
fn objects_and_error_codes_pass_through_variants() {
    let tester = Tester::plain();
    let lookups: Com<IUnknown> = variable(&tester.objects, wzDTSLookups);
    let object = Held::new(DBTYPE_IUNKNOWN, &lookups.as_raw().expose_provenance().to_ne_bytes());
    let code = Held::new(DBTYPE_ERROR, &E_ABORT.to_ne_bytes());
    for (held, back_as, size) in [(&object, DBTYPE_IDISPATCH, 8), (&code, DBTYPE_ERROR, 4)] {
        let variant = tester.convert(held, DBTYPE_VARIANT).unwrap();
        let back = tester.convert(&variant, back_as).unwrap();
        assert_eq!(back.bytes(size), held.bytes(size));
        assert!(tester.convert(&variant, DBTYPE_STR).is_err() && tester.convert(held, DBTYPE_I4).is_err());
        tester.free(variant);
        tester.free(back);
    }
    let small = tester.convert(&Held::new(DBTYPE_I2, &[7, 0]), DBTYPE_VARIANT).unwrap();
    // SAFETY: it is a variant.
    assert_eq!(unsafe { Variant::borrow(&*small.pointer().cast()) }.vt(), VT_I2);
}

#[test]
fn a_value_that_outgrows_its_cell_is_carried_by_reference() {
    let tester = Tester::plain();
    for db_type in [DBTYPE_STR, DBTYPE_WSTR] {
        let mut cell = Cell::new(db_type);
        assert_eq!(tester.bind(Some("short"), &mut cell, !0, 0, FLAGS), S_OK);
        assert_eq!((cell.text(), cell.binding.wType), ("short".into(), db_type));
        for long in ["x".repeat(16), "é".repeat(1 << 20), "y".into()] {
            assert_eq!(tester.bind(Some(&long), &mut cell, !0, 0, FLAGS), S_OK);
            assert!(cell.text() == long && cell.binding.wType == db_type | DBTYPE_BYREF);
        }
        // The storage is the host's, so neither of these frees it a second time.
        tester.clear(&mut cell, FALSE);
        tester.clear(&mut cell, TRUE);
    }
}

#[test]
fn a_long_value_that_does_not_convert_is_quoted_with_the_dots_that_redaction_looks_for() {
    let (tester, long) = (Tester::plain(), "é".repeat(201));
    assert_eq!(tester.bind(Some(&long), &mut Cell::new(DBTYPE_STR), 16, 0, FLAGS), DB_E_DATAOVERFLOW);
    assert_eq!(tester.objects.take_messages().conversion.unwrap().value, Some("é".repeat(200) + "..."));
}

#[test]
fn a_binding_holds_a_value_to_its_column() {
    let tester = Tester::plain();
    let mut cell = Cell::new(DBTYPE_STR);
    let four_wide = 16;
    assert_eq!(
        (tester.bind(Some("éééé"), &mut cell, four_wide, 0, FLAGS), cell.text()),
        (S_OK, "éééé".into())
    );
    assert_eq!(tester.bind(Some("abcde"), &mut cell, four_wide, 0, FLAGS), DB_E_DATAOVERFLOW);
    let failure = tester.objects.take_messages().conversion.unwrap();
    assert!(ptr::eq(failure.binding, &cell.binding) && failure.reason.contains("text(4)"), "{failure:?}");
    assert_eq!(cell.status(), DBSTATUS_E_DATAOVERFLOW);
    assert_eq!(
        (tester.bind(Some("abcde"), &mut cell, four_wide, 0, DTSTransformFlag_Default), cell.text()),
        (S_OK, "abcd".into())
    );

    assert_eq!(
        (tester.bind(None, &mut cell, !0, DBCOLUMNFLAGS_ISNULLABLE, FLAGS), cell.status()),
        (S_OK, DBSTATUS_S_ISNULL)
    );
    assert_eq!(
        (tester.bind(None, &mut cell, !0, 0, FLAGS), cell.status()),
        (DB_E_INTEGRITYVIOLATION, DBSTATUS_E_INTEGRITYVIOLATION)
    );
}

#[test]
fn clearing_frees_only_a_live_pointer_that_the_client_owns() {
    let tester = Tester::plain();
    let block = task_alloc(8);
    let holding = |status: DBSTATUS, owner| {
        let mut cell = Cell::new(DBTYPE_BYTES | DBTYPE_BYREF);
        (cell.binding.dwMemOwner, cell.data[0], cell.data[1]) =
            (owner, status.into(), block.expose_provenance() as u64);
        tester.clear(&mut cell, FALSE);
        cell.data[1] != 0
    };
    assert!(
        holding(DBSTATUS_S_OK, DBMEMOWNER_PROVIDEROWNED)
            && holding(DBSTATUS_S_ISNULL, DBMEMOWNER_CLIENTOWNED)
    );
    assert!(!holding(DBSTATUS_S_OK, DBMEMOWNER_CLIENTOWNED));

    let mut cell = Cell::new(DBTYPE_STR);
    tester.bind(Some("secret"), &mut cell, !0, 0, FLAGS);
    tester.clear(&mut cell, TRUE);
    assert_eq!(cell.data[1..], [0; 4]);
}

#[test]
fn convert_flags_compare_two_columns() {
    let tester = Tester::plain();
    let info = |data_type, nullable| cell::column_info(ColumnType { data_type, nullable }, false);
    let variant = DBCOLUMNINFO { wType: DBTYPE_VARIANT, ..DBCOLUMNINFO::default() };
    for (from, to, expected) in [
        (info(DataType::Int32, false), info(DataType::Int32, true), DTSConvertFlag_ExactType),
        (
            info(DataType::Int32, true),
            info(DataType::UInt8, false),
            DTSConvertFlag_Demotion | DTSConvertFlag_SignChange | DTSConvertFlag_NullChange,
        ),
        (
            info(DataType::TEXT, true),
            info(DataType::Text { width: Some(2) }, true),
            DTSConvertFlag_StringTruncation | DTSConvertFlag_DestTooShort,
        ),
        (info(DataType::Date, true), info(DataType::Money, true), DTSConvertFlag_Unsupported),
        (info(DataType::Date, true), variant, DTSConvertFlag_Promotion),
    ] {
        let mut flags = !0;
        // SAFETY: the result has its place.
        let result = unsafe { com_call!(tester.converter, GetConvertFlags(&from, &to, &mut flags)) };
        assert_eq!((result, flags), (S_OK, expected));
    }
}
