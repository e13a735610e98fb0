use std::cell::Cell;
use std::rc::Rc;

use jiff::civil::{date, time};
use jiff::tz::Offset;

use super::*;
use crate::sys::*;
use crate::{DataType, Decimal, Value, com_call, com_vtable};

/// Counts its calls and its drop, and panics in both.
struct Fragile(Rc<Cell<u32>>);

impl Fragile {
    fn count_and_panic(&self) -> HRESULT {
        self.0.set(self.0.get() + 1);
        panic!("broken {}", self.0.get())
    }
}

impl Drop for Fragile {
    fn drop(&mut self) {
        self.count_and_panic();
    }
}

unsafe extern "C" fn is_preview(this: *mut IDTSHostServices) -> HRESULT {
    // SAFETY: this is a slot of the second face.
    unsafe { enter::<Fragile, 1>(this, Fragile::count_and_panic) }
}

// SAFETY: each table is made for its own position.
unsafe impl Class for Fragile {
    const FACES: &[Face] = &[
        Face::new(&com_vtable!(IUnknownVtbl for Fragile, 0, {}), &[]),
        Face::new(
            &com_vtable!(IDTSHostServicesVtbl for Fragile, 1, {
                IsPreview: is_preview; Log, GetErrorRecords, GetPackageFolder, IsCancelled
            }),
            &[IID_IDTSHostServices],
        ),
    ];
}

#[test]
fn an_object_has_one_identity_and_stops_after_a_panic() {
    let calls = Rc::new(Cell::new(0));
    let object = Com::<IUnknown>::new(Fragile(calls.clone()));
    let held = Variant::from(vec![Variant::from(object.clone())]).clone();
    let services = object.query::<IDTSHostServices>().unwrap();
    assert_eq!(services.query::<IUnknown>().unwrap().as_raw(), object.as_raw());
    assert!(object.query::<IDispatch>().is_none());

    for _ in 0..2 {
        // SAFETY: the slot takes no arguments.
        assert_eq!(unsafe { com_call!(services, IsPreview()) }, E_UNEXPECTED);
    }
    let text = take_panic().unwrap();
    assert!(text.contains("tests.rs:") && text.ends_with("broken 1"), "{text}");

    drop((object, services));
    assert_eq!((calls.get(), take_panic()), (1, None));
    drop(held);
    assert!(take_panic().unwrap().ends_with("broken 2"));
}

#[test]
fn values_come_back_from_variants() {
    let values = [
        (Value::Null, VT_NULL),
        (Value::Bool(true), VT_BOOL),
        (Value::Int(-7), VT_I4),
        (Value::Int(i64::MIN), VT_I8),
        (Value::UInt(u64::MAX), VT_UI8),
        (Value::Float32(0.1), VT_R4),
        (Value::Float64(0.1), VT_R8),
        (Value::Decimal(Decimal { units: 1 - (1 << 96), scale: 28 }), VT_DECIMAL),
        (Value::Text("a\0é😀"), VT_BSTR),
        (Value::Binary(b""), VT_ARRAY | VT_UI1),
        (Value::Binary(b"\0\xFF"), VT_ARRAY | VT_UI1),
        (Value::Timestamp(date(1899, 12, 29).at(6, 0, 0, 0)), VT_DATE),
        (Value::Timestamp(date(9999, 12, 31).at(23, 59, 59, 999_000_000)), VT_DATE),
    ];
    for (value, vt) in values {
        let variant = Variant::from_value(value).clone();
        assert_eq!((variant.to_value(&mut String::new()), variant.vt()), (Ok(value), vt));
    }
    let money = Value::Decimal(Decimal { units: 15_000, scale: 4 });
    assert_eq!(Variant::from_typed_value(money, DataType::Money).vt(), VT_CY);
}

#[test]
fn what_no_variant_type_holds_becomes_exact_text() {
    let west = Offset::from_seconds(-1800).unwrap();
    let values = [
        (Value::Decimal(Decimal { units: -5, scale: 30 }), "-0.000000000000000000000000000005"),
        (Value::Decimal(Decimal { units: 1 << 96, scale: 0 }), "79228162514264337593543950336"),
        (Value::Time(time(1, 2, 3, 4)), "01:02:03.000000004"),
        (Value::TimestampTz(date(2031, 3, 9).at(2, 30, 0, 0), west), "2031-03-09 02:30:00-00:30"),
        (Value::Uuid(0xAB_u128.to_be_bytes()), "00000000-0000-0000-0000-0000000000ab"),
    ];
    for (value, text) in values {
        assert_eq!(Variant::from_value(value).to_value(&mut String::new()), Ok(Value::Text(text)));
    }
}

#[test]
fn a_clone_of_a_reference_keeps_the_value() {
    let mut number = 5_i16;
    let mut raw = VARIANT::default();
    raw.u1.u1.vt = VT_BYREF | VT_I2;
    raw.u1.u1.u1.byref = (&raw mut number).cast();
    // SAFETY: `number` outlives the view.
    let copy = unsafe { Variant::borrow(&raw) }.clone();
    assert_eq!((copy.vt(), copy.to_value(&mut String::new())), (VT_I2, Ok(Value::Int(5))));
}
