//! Checks that a library speaks our ABI, before any transform of its is made.

use std::collections::HashSet;
use std::path::Path;
use std::ptr;

use abi_stable::abi_stability::abi_checking::check_layout_compatibility;
use abi_stable::library::AbiHeader;
use abi_stable::type_layout::TypeLayout;
use dtspump_core::os::libraries;
use dtspump_plugin::sys::{DTS_ABI_VERSION, DTSPluginInfo, STRUCT_SIZES, TYPE_LAYOUT};
use dtspump_runtime::instance::TransformClass;

use super::error::{LoadCause, LoadResult, first_lines};

/// Opens the shared library at the absolute path `file`, and lists its classes.
pub(super) fn open(file: &Path) -> LoadResult<Vec<TransformClass>> {
    type EntryPoint = unsafe extern "C" fn() -> *const DTSPluginInfo;

    // SAFETY: naming a plugin is asking to run its code. The header gives the entry point's type, and
    // what it returns lasts as long as the library, which is never unloaded.
    unsafe {
        let library = libraries::open(file)?;
        let entry_point =
            library.get::<EntryPoint>(c"DTSGetPluginInfo").map_err(|_| LoadCause::NoEntryPoint)?;
        classes_of(entry_point())
    }
}

/// # Safety
/// `info` is null, or what some version of `DTSGetPluginInfo` returned, and lasts for ever.
pub(super) unsafe fn classes_of(info: *const DTSPluginInfo) -> LoadResult<Vec<TransformClass>> {
    if info.is_null() {
        return Err(LoadCause::Malformed("a null pointer"));
    }
    // SAFETY: every version starts with its number. Nothing more is known of the struct yet, not even its
    // alignment.
    match unsafe { (&raw const (*info).ulAbiVersion).read_unaligned() } {
        DTS_ABI_VERSION => {}
        0 => return Err(LoadCause::Malformed("no ABI version")),
        newer => return Err(LoadCause::NewerAbi(newer)),
    }
    // SAFETY: in this version the sizes come next, however the struct is packed.
    let sizes = unsafe { (&raw const (*info).sizes).read_unaligned() };
    for ((name, theirs), (_, ours)) in sizes.by_name().into_iter().zip(STRUCT_SIZES.by_name()) {
        if theirs != ours {
            return Err(LoadCause::ChangedSize { name, theirs, ours });
        }
    }
    // SAFETY: the version and the sizes are ours, so the struct is.
    let info = unsafe { &*info };
    // SAFETY: the header says that each is null or points at abi_stable's static data.
    unsafe { check_rust_layout(info.pRustAbiHeader.cast(), info.pRustTypeLayout.cast()) }?;
    // SAFETY: the header says the same of its other pointers.
    let classes = unsafe { TransformClass::all_of(info) }.map_err(LoadCause::Malformed)?;
    if HashSet::<_>::from_iter(classes.iter().map(TransformClass::name)).len() < classes.len() {
        return Err(LoadCause::Malformed("two classes of one name"));
    }
    Ok(classes)
}

/// Compares the layouts, since a Rust plugin has its own copy of the raw types, which sizes alone cannot vouch for.
unsafe fn check_rust_layout(header: *const AbiHeader, layout: *const TypeLayout) -> LoadResult<()> {
    if header.is_null() || layout.is_null() || ptr::eq(layout, TYPE_LAYOUT) {
        return Ok(());
    }
    // SAFETY: an AbiHeader is the same in every version of abi_stable.
    if !unsafe { &*header }.is_valid() {
        return Err(LoadCause::ChangedLayout("It was built with another version of abi_stable.".into()));
    }
    // SAFETY: the header has shown that their TypeLayout is ours.
    check_layout_compatibility(TYPE_LAYOUT, unsafe { &*layout })
        .map_err(|report| LoadCause::ChangedLayout(first_lines(&report.to_string())))
}
