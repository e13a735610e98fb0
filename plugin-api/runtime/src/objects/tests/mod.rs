//! The objects, called through their tables as a plugin calls them.

mod converter;

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::atomic::Ordering;

use dtspump_plugin::com::{Bstr, Contents, Interface, Invoke};
use dtspump_plugin::{DataType, Decimal, Value, com_call};
use jiff::civil::date;

use super::*;
use crate::variables::{Parameter, Variable};

fn objects_in(context: &Context) -> HostObjects {
    HostObjects::new(context, TransformFlags::default())
}

fn variable<I: Interface>(objects: &HostObjects, name: &str) -> Com<I> {
    let (_, value) = objects.variables().iter().find(|(known, _)| *known == name).unwrap();
    assert_eq!(value.vt(), VT_DISPATCH);
    value.query().unwrap()
}

fn text(text: &str) -> Variant {
    Variant::from_value(Value::Text(text))
}

fn int(int: i64) -> Variant {
    Variant::from_value(Value::Int(int))
}

fn shown(variant: &Variant) -> String {
    dispatch::text_of(variant).unwrap()
}

fn call(object: &Com<IDispatch>, member: &str, arguments: &[Variant]) -> Result<Variant, String> {
    object
        .member(member)
        .and_then(|id| object.invoke(id, Invoke::Get, arguments))
        .map_err(|error| error.to_string())
}

#[test]
fn error_records_collect_until_they_are_taken() {
    let objects = objects_in(&Context::default());
    let records: Com<IDTSErrorRecords> = variable(&objects, wzDTSErrorRecords);
    let none = null_mut();
    // SAFETY: each string is null or a BSTR.
    let add = |number, description| unsafe { com_call!(records, Add(number, 0, description, none, none, 0)) };

    add(1, Bstr::new("forgotten").as_raw());
    assert!(objects.has_messages());
    assert!(call(&records.query().unwrap(), "CLEAR", &[]).is_ok() && !objects.has_messages());
    add(1, Bstr::new("no área code").as_raw());
    add(E_FAIL, none);
    call(&records.query().unwrap(), "add", &[int(7), int(0), text(""), text("Main")]).unwrap();
    assert_eq!(objects.take_messages().records, ["no área code", "error 0x80004005", "error 7 in Main"]);
    assert!(!objects.has_messages());
}

#[test]
fn dispatch_refuses_what_a_member_does_not_take() {
    let objects = objects_in(&Context::default());
    let lookups: Com<IDispatch> = variable(&objects, wzDTSLookups);
    let count = lookups.member("Count").unwrap();
    assert_eq!(lookups.member("Size").unwrap_err().code, DISP_E_UNKNOWNNAME);
    assert_eq!(lookups.invoke(99, Invoke::Get, &[]).unwrap_err().code, DISP_E_MEMBERNOTFOUND);
    assert_eq!(lookups.invoke(count, Invoke::Put, &[int(1)]).unwrap_err().code, DISP_E_MEMBERNOTFOUND);
    assert_eq!(lookups.invoke(count, Invoke::Get, &[int(1)]).unwrap_err().code, DISP_E_BADPARAMCOUNT);
}

#[test]
fn a_task_without_lookups_says_so() {
    let objects = objects_in(&Context::default());
    let lookups: Com<IDTSDataPumpLookups> = variable(&objects, wzDTSLookups);
    let (mut count, mut lookup) = (-1, std::ptr::dangling_mut());
    // SAFETY: the results have their places.
    unsafe {
        assert_eq!((com_call!(lookups, GetCount(&mut count)), count), (S_OK, 0));
        assert_eq!(com_call!(lookups, Item(text("region").as_raw(), &mut lookup)), DISP_E_BADINDEX);
    }
    let message = "there is no lookup `region`: this task has none";
    assert!(lookup.is_null());
    assert_eq!(objects.take_messages().records, [message]);
    assert_eq!(call(&lookups.query().unwrap(), "Item", &[text("region")]).unwrap_err(), message);
}

#[test]
fn services_tell_of_the_run_and_keep_the_log() {
    let context = Context { base_folder: "jobs/night".into(), preview: true, ..Context::default() };
    let objects = objects_in(&context);
    // SAFETY: the object is alive, and each result has its place.
    unsafe {
        let services = Com::retain(objects.services()).unwrap().query::<IDTSHostServices>().unwrap();
        let (mut folder, mut records) = (std::ptr::null(), null_mut());
        com_call!(services, GetPackageFolder(&mut folder));
        assert_eq!(CStr::from_ptr(folder), c"jobs/night");
        assert_eq!((com_call!(services, IsPreview()), com_call!(services, IsCancelled())), (S_OK, S_FALSE));
        context.cancelled.store(true, Ordering::Relaxed);
        assert_eq!(com_call!(services, IsCancelled()), S_OK);

        com_call!(services, GetErrorRecords(&mut records));
        let records = Com::from_raw(records).unwrap();
        assert_eq!(records.as_raw(), variable(&objects, wzDTSErrorRecords).as_raw());
        com_call!(services, Log(DTSLogLevel_Warning, Bstr::new("slow").as_raw()));
        com_call!(records, Clear());
    }
    assert!(objects.has_messages());
    assert_eq!(objects.take_messages().log, [(DTSLogLevel_Warning, "slow".into())]);
}

#[test]
fn variables_keep_their_types_and_are_shared() {
    let context = Context::default();
    context.variables.declare("Small", Variable::Empty, Some(DataType::Int8), false).unwrap();
    let (first, second) = (objects_in(&context), objects_in(&context));
    let writer: Com<IDTSNamedValues> = variable(&first, wzDTSGlobalVariables);
    let reader: Com<IDispatch> = variable(&second, wzDTSGlobalVariables);
    let set = |name, value: &Variant| {
        let (mut index, mut reason) = (0, Bstr::default());
        // SAFETY: the arguments are lent, and the results have their places.
        let done = unsafe {
            com_call!(writer, Find(Bstr::new(name).as_raw(), &mut index, reason.out())) == S_OK
                && com_call!(writer, SetValue(index, value.as_raw(), reason.out())) == S_OK
        };
        if done { Ok(()) } else { Err(reason.to_string()) }
    };

    for value in [
        Variant::from_typed_value(Value::Decimal(Decimal { units: 15_000, scale: 4 }), DataType::Money),
        Variant::from_typed_value(Value::Int(7), DataType::Int16),
        Variant::from_value(Value::Date(date(2031, 3, 9))),
        Variant::from_value(Value::Binary(b"\0\xFF")),
        Variant::from_value(Value::Null),
        Variant::default(),
        vec![text("é"), vec![int(1 << 40)].into()].into(),
    ] {
        set("Kept", &value).unwrap();
        let read = call(&reader, "Item", &[text("Kept")]).unwrap();
        assert_eq!((read.vt(), format!("{read:?}")), (value.vt(), format!("{value:?}")));
    }
    assert!(set("kept", &int(1)).unwrap_err().contains("only by letter case"));
    assert!(set("Small", &int(300)).unwrap_err().contains("outside the range of int8"));
    assert!(
        set("Deep", &(0..100).fold(int(1), |inner, _| vec![inner].into())).unwrap_err().contains("64 deep")
    );

    reader.invoke(DISPID_VALUE, Invoke::Put, &[int(1), text("12")]).unwrap();
    assert_eq!(context.variables.to_json()["Small"], 12);
    assert_eq!(shown(&call(&reader, "Count", &[]).unwrap()), "3");
    assert!(!first.has_messages() && !second.has_messages());
}

#[test]
fn an_object_in_a_variable_stays_on_its_thread() {
    let context = Context::default();
    let read = || call(&variable(&objects_in(&context), wzDTSGlobalVariables), "Item", &[text("Self")]);
    let globals: Com<IDispatch> = variable(&objects_in(&context), wzDTSGlobalVariables);
    globals.invoke(DISPID_VALUE, Invoke::PutRef, &[text("Self"), globals.clone().into()]).unwrap();

    assert_eq!(read().unwrap().query::<IDispatch>().unwrap().as_raw(), globals.as_raw());
    let elsewhere = std::thread::scope(|scope| scope.spawn(|| read().unwrap_err()).join().unwrap());
    assert!(elsewhere.contains("belongs to another thread"), "{elsewhere}");
    context.variables.release_objects();
    // SAFETY: the reference that is added is given up at once.
    let count = unsafe {
        globals.vtable().AddRef.unwrap()(globals.as_raw());
        globals.vtable().Release.unwrap()(globals.as_raw())
    };
    assert_eq!(count, 1);
}

#[test]
fn parameters_arrive_as_the_matching_variants() {
    let list = vec![
        Parameter::None,
        Parameter::Text("a".into()),
        Parameter::Integer(1),
        Parameter::Integer(1 << 40),
        Parameter::Float(0.5),
        Parameter::Bool(true),
        Parameter::Date(date(2031, 3, 9).into()),
    ];
    let table = parameter_variant(&Parameter::Table(vec![("list".into(), Parameter::List(list))]));
    assert_eq!(table.vt(), VT_DISPATCH);
    let table = table.query::<IDTSNamedValues>().unwrap();
    let (mut index, mut name, mut value) = (0, Bstr::default(), Variant::default());
    // SAFETY: the arguments are lent, and the results have their places.
    unsafe {
        assert_eq!(
            (com_call!(table, Find(Bstr::new("List").as_raw(), &mut index, null_mut())), index),
            (S_FALSE, -1)
        );
        assert_eq!(com_call!(table, GetName(1, name.out())), DISP_E_BADINDEX);
        assert_eq!(com_call!(table, GetValue(-1, value.out())), DISP_E_BADINDEX);
        assert_eq!(com_call!(table, SetValue(0, int(1).as_raw(), null_mut())), E_FAIL);
        com_call!(table, GetName(0, name.out()));
        com_call!(table, GetValue(0, value.out()));
    }
    let Ok(Contents::Array(items)) = value.contents() else { panic!("{value:?} is no array") };
    let types: Vec<VARTYPE> = items.iter().map(Variant::vt).collect();
    assert_eq!(
        (name.to_string(), types),
        ("list".into(), vec![VT_EMPTY, VT_BSTR, VT_I4, VT_I8, VT_R8, VT_BOOL, VT_DATE])
    );
}
