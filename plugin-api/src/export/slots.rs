//! The tables of a transform. Each slot turns the host's pointers into Rust values, and relies on
//! the header's word for them.

use std::ffi::c_char;
use std::{ptr, slice};

use super::instance::{Instance, Shared};
use crate::com::{Bstr, Class, Com, Face, Interface, Variant, enter, hand_over, wide_text};
use crate::row::RawRow;
use crate::sys::*;
use crate::{Column, Error, Result, Schema, Transform, TransformFlags, cell, com_vtable};

type This = *mut IDTSDataPumpTransform2;
type Description = *mut IDTSTransformDescription;
type State = *mut IDTSTransformState;
type Info = DTSTransformColumnInfo;
type Metadata = DTSTransformColumnMetadata;
type Converter = *mut IDTSDataConvert;

// SAFETY: each table is made for its own position, and the second interface extends the first.
unsafe impl<T: Transform> Class for Shared<T> {
    const FACES: &[Face] = &[
        Face::new(
            &com_vtable!(IDTSDataPumpTransform2Vtbl for Self, 0, {
                Initialize: initialize::<T>,
                ValidateSchema: validate_schema::<T>,
                AddVariable: add_variable::<T>,
                Execute: execute::<T>,
                OnRowComplete: on_row_complete,
                OnTransformComplete: on_transform_complete::<T>,
                GetTransformServerInfo: get_transform_server_info::<T>,
                PreValidateSchema: pre_validate_schema,
                SetExtendedInfo: set_extended_info::<T>,
                ProcessPhase: process_phase::<T>,
                SetExecuteThreadComplete: set_execute_thread_complete,
            }),
            &[IID_IDTSDataPumpTransform, IID_IDTSDataPumpTransform2],
        ),
        Face::new(
            &com_vtable!(IDTSTransformDescriptionVtbl for Self, 1, {
                GetVersion: get_version::<T>,
                GetParameterNames: get_parameter_names::<T>,
                DescribeColumns: describe_columns::<T>,
                IsRowIndependent: is_row_independent::<T>,
            }),
            &[IID_IDTSTransformDescription],
        ),
        Face::new(
            &com_vtable!(IDTSTransformStateVtbl for Self, 2, {
                SaveState: save_state::<T>,
                RestoreState: restore_state::<T>,
            }),
            &[IID_IDTSTransformState],
        ),
    ];
}

/// Runs a slot behind the barrier. An error becomes an error record, and as a rule the code `failed`.
///
/// # Safety
/// `this` is face `FACE` of a live `Shared<T>`.
unsafe fn call<T: Transform, const FACE: usize>(
    this: *mut impl Interface,
    failed: HRESULT,
    body: impl FnOnce(&mut Instance<T>) -> Result<HRESULT>,
) -> HRESULT {
    let body = |shared: &Shared<T>| {
        let mut instance = shared.0.borrow_mut();
        body(&mut instance).unwrap_or_else(|error| instance.fail(&error, failed))
    };
    // SAFETY: the caller's promise.
    unsafe { enter::<Shared<T>, FACE>(this, body) }
}

unsafe extern "C" fn set_extended_info<T: Transform>(this: This, services: *mut IUnknown) -> HRESULT {
    // SAFETY: the host lends a live object.
    unsafe {
        call::<T, 0>(this, E_FAIL, |instance| {
            instance.host.set_services(Com::retain(services).and_then(|services| services.query()));
            Ok(S_OK)
        })
    }
}

unsafe extern "C" fn initialize<T: Transform>(
    this: This,
    name: LPCOLESTR,
    parameters: VARIANT,
    state: *mut LPBYTE,
) -> HRESULT {
    // SAFETY: the host lends the name and the parameters, and gives a place for the state.
    unsafe {
        call::<T, 0>(this, E_INVALIDARG, |instance| {
            hand_over(state, ptr::null_mut);
            instance.initialize(wide_text(name), Variant::borrow(&parameters)).map(|()| S_OK)
        })
    }
}

unsafe extern "C" fn add_variable<T: Transform>(
    this: This,
    _: LPBYTE,
    name: LPCOLESTR,
    _: BOOL,
    value: VARIANT,
) -> HRESULT {
    // SAFETY: the host lends the name and the value.
    unsafe {
        call::<T, 0>(this, E_FAIL, |instance| {
            instance.host.add_object(wide_text(name), Variant::borrow(&value).clone());
            Ok(S_OK)
        })
    }
}

extern "C" fn pre_validate_schema(
    _: This,
    _: *const Metadata,
    _: *const Metadata,
    _: DTSTransformFlags,
    _: DTSTransformPhaseEnum,
) -> HRESULT {
    S_OK
}

unsafe extern "C" fn validate_schema<T: Transform>(
    this: This,
    _: LPBYTE,
    source: *const Info,
    destination: *const Info,
    _: Converter,
    flags: DTSTransformFlags,
) -> HRESULT {
    // SAFETY: the host lends both lists of columns.
    unsafe {
        let infos = |row: *const Info| {
            let cells = row.as_ref().map_or(&[][..], |row| items(row.rgColumnData, row.cColumns));
            cells.iter().map(|cell| &*cell.pDBColumnInfo)
        };
        let side = |row| infos(row).map(|info| column(info)).collect::<Result<_>>();
        let numbers = |row| {
            let marked =
                infos(row).enumerate().filter(|(_, info)| info.dwFlags & DBCOLUMNFLAGS_ISNUMBERTEXT != 0);
            marked.map(|(index, _)| index).collect()
        };
        call::<T, 0>(this, DB_E_SCHEMAVIOLATION, |instance| {
            let schema = Schema {
                source: side(source)?,
                destination: side(destination)?,
                flags: TransformFlags::from_bits_retain(flags),
                source_numbers: numbers(source),
                destination_numbers: numbers(destination),
            };
            instance.validate(schema).map(|()| S_OK)
        })
    }
}

unsafe extern "C" fn get_transform_server_info<T: Transform>(
    this: This,
    help: *mut BSTR,
    phases: *mut DTSTransformPhaseEnum,
) -> HRESULT {
    // SAFETY: each place is null or valid.
    unsafe {
        call::<T, 0>(this, E_FAIL, |instance| {
            let supported = instance.phases()?;
            hand_over(phases, || supported.bits());
            hand_over(help, || Bstr::new(T::DESCRIPTION).into_raw());
            Ok(S_OK)
        })
    }
}

unsafe extern "C" fn execute<T: Transform>(
    this: This,
    state: LPBYTE,
    source: *const Info,
    destination: *mut Info,
    converter: Converter,
    status: *mut DTSTransformStatus,
) -> HRESULT {
    let phase = DTSTransformPhaseInfo { eCurrentPhase: DTSTransformPhase_Transform, ..Default::default() };
    // SAFETY: the two slots take the same arguments.
    unsafe { process_phase::<T>(this, state, source, destination, converter, &phase, status) }
}

#[inline(never)]
unsafe extern "C" fn process_phase<T: Transform>(
    this: This,
    _: LPBYTE,
    source: *const Info,
    destination: *mut Info,
    converter: Converter,
    phase: *const DTSTransformPhaseInfo,
    status: *mut DTSTransformStatus,
) -> HRESULT {
    // SAFETY: the host lends the rows, the phase and the status for the call.
    unsafe {
        enter::<Shared<T>, 0>(this, |shared| {
            let raw = RawRow { source, destination, converter, phase, status: *status };
            match shared.0.borrow_mut().process(raw) {
                Ok(answer) => {
                    *status = answer.bits();
                    S_OK
                }
                Err(code) => code,
            }
        })
    }
}

/// The SDK stores no pointers in cells, so it has nothing to free.
extern "C" fn on_row_complete(
    _: This,
    _: LPBYTE,
    _: *mut Info,
    _: *mut Info,
    _: Converter,
    _: DTSTransformStatus,
    _: HRESULT,
) -> HRESULT {
    S_OK
}

unsafe extern "C" fn on_transform_complete<T: Transform>(
    this: This,
    _: LPBYTE,
    _: *mut Info,
    _: *mut Info,
    _: Converter,
) -> HRESULT {
    // SAFETY: this is a slot of the first face.
    unsafe { call::<T, 0>(this, E_FAIL, |instance| instance.transform()?.close().map(|()| S_OK)) }
}

extern "C" fn set_execute_thread_complete(_: This) -> HRESULT {
    S_OK
}

unsafe extern "C" fn get_version<T: Transform>(this: Description, version: *mut *const c_char) -> HRESULT {
    // SAFETY: the place is null or valid.
    unsafe {
        call::<T, 1>(this, E_FAIL, |instance| {
            hand_over(version, || instance.version());
            Ok(if T::VERSION.is_empty() { E_NOTIMPL } else { S_OK })
        })
    }
}

unsafe extern "C" fn get_parameter_names<T: Transform>(
    this: Description,
    names: *mut *const *const c_char,
    count: *mut ULONG,
) -> HRESULT {
    // SAFETY: each place is null or valid.
    unsafe {
        call::<T, 1>(this, E_FAIL, |instance| {
            let keys = instance.parameter_names();
            hand_over(names, || keys.map_or(ptr::null(), <[_]>::as_ptr));
            hand_over(count, || keys.map_or(0, <[_]>::len) as ULONG);
            Ok(answer(keys.is_some()))
        })
    }
}

unsafe extern "C" fn describe_columns<T: Transform>(
    this: Description,
    _: LPBYTE,
    source: *const Metadata,
    listed: *const Metadata,
    written: *mut *const Metadata,
) -> HRESULT {
    // SAFETY: the host lends both lists, and gives a place for ours.
    unsafe {
        let infos =
            |list: *const Metadata| list.as_ref().map(|list| items(list.rgDBColumnInfo, list.cColumns));
        call::<T, 1>(this, E_FAIL, |instance| {
            let source = infos(source).unwrap_or_default().iter().map(|info| column(info));
            let source = source.collect::<Result<Vec<_>>>()?;
            let listed: Option<Vec<_>> =
                infos(listed).map(|list| list.iter().map(|info| wide_text(info.pwszName)).collect());
            let columns = instance.describe(&source, listed.as_deref())?;
            hand_over(written, || columns.map_or(ptr::null(), ptr::from_ref));
            Ok(answer(columns.is_some()))
        })
    }
}

unsafe extern "C" fn is_row_independent<T: Transform>(this: Description, _: LPBYTE) -> HRESULT {
    // SAFETY: this is a slot of the second face.
    unsafe { call::<T, 1>(this, E_FAIL, |instance| Ok(answer(instance.transform()?.is_row_independent()))) }
}

unsafe extern "C" fn save_state<T: Transform>(
    this: State,
    _: LPBYTE,
    limit: ULONG,
    saved: *mut *const BYTE,
    size: *mut ULONG,
) -> HRESULT {
    // SAFETY: each place is null or valid.
    unsafe {
        call::<T, 2>(this, E_FAIL, |instance| {
            let (result, bytes) = instance.save_state(limit as usize)?;
            hand_over(saved, || bytes.as_ptr());
            hand_over(size, || bytes.len().try_into().unwrap_or(ULONG::MAX));
            Ok(result)
        })
    }
}

unsafe extern "C" fn restore_state<T: Transform>(
    this: State,
    _: LPBYTE,
    saved: *const BYTE,
    size: ULONG,
) -> HRESULT {
    // SAFETY: the host lends that many bytes.
    unsafe {
        call::<T, 2>(this, E_FAIL, |instance| {
            instance.transform()?.restore_state(items(saved, size)).map(|()| S_OK)
        })
    }
}

fn answer(yes: bool) -> HRESULT {
    if yes { S_OK } else { S_FALSE }
}

/// # Safety
/// `start` points at `count` items that last for `'a`, or `count` is 0.
unsafe fn items<'a, V>(start: *const V, count: ULONG) -> &'a [V] {
    // SAFETY: the caller's promise.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(start, count as usize) } }
}

/// # Safety
/// The name is null or ends in a NUL.
unsafe fn column(info: &DBCOLUMNINFO) -> Result<Column> {
    // SAFETY: the caller's promise.
    match unsafe { cell::column(info) } {
        Ok(column) if info.wType == cell::db_type(column.data_type, false) => Ok(column),
        _ if info.wType == DBTYPE_WSTR => {
            Err(Error::fatal("it takes its text as UTF-8; remove `text = \"utf16\"`"))
        }
        Ok(Column { name, .. }) | Err(name) => {
            Err(Error::fatal(format_args!("column `{name}` has the unknown type {}", info.wType)))
        }
    }
}
