//! Frozen: see ../README.md. Writes the length in bytes of its one source column, as an `int32`.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, unsafe_op_in_unsafe_fn, dead_code)]

use std::ffi::c_void;
use std::ptr;

use abi_stable::StableAbi;
use abi_stable::library::AbiHeader;

include!("bindings.rs");

#[repr(C)]
#[derive(StableAbi)]
struct RawTypes {
    info: DTSPluginInfo,
    transform: IDTSDataPumpTransform2,
    description: IDTSTransformDescription,
    services: IDTSHostServices,
    named_values: IDTSNamedValues,
    lookups: IDTSDataPumpLookups,
    lookup_variant: IDTSDataPumpLookupVariant,
    numeric: DB_NUMERIC,
    date: DBDATE,
    time: DBTIME,
    time2: DBTIME2,
    timestamp: DBTIMESTAMP,
    timestamp_offset: DBTIMESTAMPOFFSET,
}

const STRUCT_SIZES: DTSStructSizes = DTSStructSizes {
    cbPluginInfo: size_of::<DTSPluginInfo>() as ULONG,
    cbPluginClass: size_of::<DTSPluginClass>() as ULONG,
    cbVariant: size_of::<VARIANT>() as ULONG,
    cbSafeArray: size_of::<SAFEARRAY>() as ULONG,
    cbDBColumnInfo: size_of::<DBCOLUMNINFO>() as ULONG,
    cbDBBinding: size_of::<DBBINDING>() as ULONG,
    cbDBNumeric: size_of::<DB_NUMERIC>() as ULONG,
    cbDBTime2: size_of::<DBTIME2>() as ULONG,
    cbBindInfo: size_of::<DTSBindInfo>() as ULONG,
    cbColumnData: size_of::<DTSColumnData>() as ULONG,
    cbColumnInfo: size_of::<DTSTransformColumnInfo>() as ULONG,
    cbColumnMetadata: size_of::<DTSTransformColumnMetadata>() as ULONG,
    cbPhaseInfo: size_of::<DTSTransformPhaseInfo>() as ULONG,
};

type This = *mut IDTSDataPumpTransform;
type Row = DTSTransformColumnInfo;
type Convert = *mut IDTSDataConvert;

unsafe extern "C" fn query_interface(this: This, id: *const IID, face: *mut *mut c_void) -> HRESULT {
    let is_known = matches!(((*id).Data1, (*id).Data4[0]), (0, 0xC0) | (0x1001_0300, 0xAE));
    *face = if is_known { this.cast() } else { ptr::null_mut() };
    if is_known { S_OK } else { E_NOINTERFACE }
}

/// The one object is static.
extern "C" fn count(_: This) -> ULONG {
    1
}

extern "C" fn initialize(_: This, _: LPCOLESTR, _: VARIANT, _: *mut LPBYTE) -> HRESULT {
    S_OK
}

extern "C" fn add_variable(_: This, _: LPBYTE, _: LPCOLESTR, _: BOOL, _: VARIANT) -> HRESULT {
    S_OK
}

unsafe extern "C" fn validate(
    _: This,
    _: LPBYTE,
    from: *const Row,
    to: *const Row,
    _: Convert,
    _: DWORD,
) -> HRESULT {
    let has_columns = (*from).cColumns == 1 && (*to).cColumns == 1;
    if has_columns && (*(*(*to).rgColumnData).pDBColumnInfo).wType == DBTYPE_I4 {
        S_OK
    } else {
        DB_E_SCHEMAVIOLATION
    }
}

unsafe extern "C" fn execute(
    _: This,
    _: LPBYTE,
    from: *const Row,
    to: *mut Row,
    _: Convert,
    status: *mut DWORD,
) -> HRESULT {
    let (from, to) = (&*(*from).rgColumnData, &*(*to).rgColumnData);
    let part = |column: &DTSColumnData, offset: ULONG| column.pvData.add(offset as usize).cast::<ULONG>();
    *part(to, (*to.pDBBinding).obValue) = *part(from, (*from.pDBBinding).obLength);
    *part(to, (*to.pDBBinding).obStatus) = *part(from, (*from.pDBBinding).obStatus);
    *status = DTSTransformStat_OK;
    S_OK
}

extern "C" fn row_complete(
    _: This,
    _: LPBYTE,
    _: *mut Row,
    _: *mut Row,
    _: Convert,
    _: DWORD,
    _: HRESULT,
) -> HRESULT {
    S_OK
}

extern "C" fn complete(_: This, _: LPBYTE, _: *mut Row, _: *mut Row, _: Convert) -> HRESULT {
    S_OK
}

const OBJECT: &IDTSDataPumpTransform = &IDTSDataPumpTransform {
    lpVtbl: &IDTSDataPumpTransformVtbl {
        QueryInterface: Some(query_interface),
        AddRef: Some(count),
        Release: Some(count),
        Initialize: Some(initialize),
        ValidateSchema: Some(validate),
        AddVariable: Some(add_variable),
        Execute: Some(execute),
        OnRowComplete: Some(row_complete),
        OnTransformComplete: Some(complete),
    },
};

unsafe extern "C" fn create(out: *mut This) -> HRESULT {
    *out = ptr::from_ref(OBJECT).cast_mut();
    S_OK
}

unsafe extern "C" fn create_instance(_: *const DTSPluginClass, out: *mut This) -> HRESULT {
    create(out)
}

extern "C" fn take_exception() -> BSTR {
    ptr::null_mut()
}

#[unsafe(no_mangle)]
extern "C" fn DTSGetPluginInfo() -> *const DTSPluginInfo {
    const INFO: &DTSPluginInfo = &DTSPluginInfo {
        ulAbiVersion: DTS_ABI_VERSION,
        sizes: STRUCT_SIZES,
        cClasses: 1,
        rgClasses: &DTSPluginClass {
            pszName: c"length".as_ptr(),
            pszDescription: c"Counts bytes".as_ptr(),
            dwFlags: DTSClassFlag_RowIndependent,
            pfnCreate: Some(create),
        },
        pfnCreateInstance: Some(create_instance),
        pfnTakeException: Some(take_exception),
        pRustAbiHeader: ptr::from_ref(&AbiHeader::VALUE).cast(),
        pRustTypeLayout: ptr::from_ref(RawTypes::LAYOUT).cast(),
    };
    INFO
}
