//! The raw types of the dtspump plugin ABI, under their C names. [`HEADER`] is their documentation.
//!
//! To write a transform, use the `dtspump-plugin` crate, which needs no `unsafe`.

#![deny(missing_docs)]
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

use abi_stable::StableAbi;
use abi_stable::type_layout::TypeLayout;

#[allow(clippy::type_complexity, clippy::undocumented_unsafe_blocks)]
#[allow(missing_docs, reason = "bindgen makes these from the header, which documents each")]
mod bindings {
    use abi_stable::StableAbi;
    include!("bindings.rs");
}

pub use abi_stable;
pub use bindings::*;

/// The text of `dtspump.h`.
pub const HEADER: &str = dtspump_headers::DTSPUMP_H;

/// The struct sizes of this build, which a plugin's `DTSPluginInfo::sizes` must equal.
pub const STRUCT_SIZES: DTSStructSizes = DTSStructSizes {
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

impl DTSStructSizes {
    /// Each struct's name and size, for comparing them and for naming the one that differs.
    pub fn by_name(&self) -> [(&'static str, ULONG); 13] {
        [
            ("DTSPluginInfo", self.cbPluginInfo),
            ("DTSPluginClass", self.cbPluginClass),
            ("VARIANT", self.cbVariant),
            ("SAFEARRAY", self.cbSafeArray),
            ("DBCOLUMNINFO", self.cbDBColumnInfo),
            ("DBBINDING", self.cbDBBinding),
            ("DB_NUMERIC", self.cbDBNumeric),
            ("DBTIME2", self.cbDBTime2),
            ("DTSBindInfo", self.cbBindInfo),
            ("DTSColumnData", self.cbColumnData),
            ("DTSTransformColumnInfo", self.cbColumnInfo),
            ("DTSTransformColumnMetadata", self.cbColumnMetadata),
            ("DTSTransformPhaseInfo", self.cbPhaseInfo),
        ]
    }
}

/// The layout of every raw type of this build: what a Rust plugin offers as
/// `DTSPluginInfo::pRustTypeLayout`, and what the host checks that against.
pub static TYPE_LAYOUT: &TypeLayout = RawTypes::LAYOUT;

/// Every type of ABI version 1 can be reached from these fields. Never add one: plugins that were
/// built before would fail the check.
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

impl PartialEq for GUID {
    fn eq(&self, other: &Self) -> bool {
        (self.Data1, self.Data2, self.Data3, self.Data4)
            == (other.Data1, other.Data2, other.Data3, other.Data4)
    }
}

impl Eq for GUID {}

const fn com_id(Data1: DWORD) -> IID {
    IID { Data1, Data2: 0, Data3: 0, Data4: [0xC0, 0, 0, 0, 0, 0, 0, 0x46] }
}

const fn pump_id(Data1: DWORD) -> IID {
    IID { Data1, Data2: 0x740B, Data3: 0x11D0, Data4: [0xAE, 0x7B, 0, 0xAA, 0, 0x4A, 0x34, 0xD5] }
}

const fn own_id(Data1: DWORD) -> IID {
    IID { Data1, Data2: 0x6C1E, Data3: 0x4F0A, Data4: [0x9B, 0x57, 0x3E, 0x8A, 0x41, 0xC2, 0xD6, 0x90] }
}

/// The id of no interface.
pub const IID_NULL: IID = IID { Data1: 0, Data2: 0, Data3: 0, Data4: [0; 8] };
/// The id of [`IUnknown`].
pub const IID_IUnknown: IID = com_id(0);
/// The id of [`IDispatch`].
pub const IID_IDispatch: IID = com_id(0x20400);
/// The id of [`IDTSDataConvert`].
pub const IID_IDTSDataConvert: IID = pump_id(0x1001_0104);
/// The id of [`IDTSErrorRecords`].
pub const IID_IDTSErrorRecords: IID = pump_id(0x1001_0203);
/// The id of [`IDTSDataPumpLookups`].
pub const IID_IDTSDataPumpLookups: IID = pump_id(0x1001_0204);
/// The id of [`IDTSDataPumpLookup`].
pub const IID_IDTSDataPumpLookup: IID = pump_id(0x1001_0205);
/// The id of [`IDTSDataPumpLookupVariant`].
pub const IID_IDTSDataPumpLookupVariant: IID = pump_id(0x1001_0206);
/// The id of [`IDTSDataPumpTransform`].
pub const IID_IDTSDataPumpTransform: IID = pump_id(0x1001_0300);
/// The id of [`IDTSDataPumpTransform2`].
pub const IID_IDTSDataPumpTransform2: IID = pump_id(0x1001_0304);
/// The id of [`IDTSNamedValues`].
pub const IID_IDTSNamedValues: IID = own_id(0xD75B_0001);
/// The id of [`IDTSHostServices`].
pub const IID_IDTSHostServices: IID = own_id(0xD75B_0002);
/// The id of [`IDTSTransformDescription`].
pub const IID_IDTSTransformDescription: IID = own_id(0xD75B_0003);
/// The id of [`IDTSObjectFactory`].
pub const IID_IDTSObjectFactory: IID = own_id(0xD75B_0004);
/// The id of [`IDTSTransformState`].
pub const IID_IDTSTransformState: IID = own_id(0xD75B_0005);

/// The name of the error records in `AddVariable`. The header has it as UTF-16.
pub const wzDTSErrorRecords: &str = "DTSErrorRecords";
/// The name of the global variables in `AddVariable`.
pub const wzDTSGlobalVariables: &str = "DTSGlobalVariables";
/// The name of the lookups in `AddVariable`.
pub const wzDTSLookups: &str = "DTSLookups";
