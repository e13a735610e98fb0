//! Makes `src/bindings.rs` from the header, and checks that the committed copy is current.

use bindgen::callbacks::{DeriveInfo, IntKind, ParseCallbacks};

/// The start of each constant's name, and its type. The first match wins.
const CONSTANT_TYPES: &[(&str, &str)] = &[
    ("DTS_ABI_VERSION", "ULONG"),
    ("TRUE", "BOOL"),
    ("FALSE", "BOOL"),
    ("SEVERITY_", "ULONG"),
    ("FACILITY_", "ULONG"),
    ("NOERROR", "HRESULT"),
    ("S_", "HRESULT"),
    ("E_", "HRESULT"),
    ("DB_", "HRESULT"),
    ("DISP_", "HRESULT"),
    ("VT_", "VARTYPE"),
    ("VARIANT_", "VARIANT_BOOL"),
    ("DECIMAL_", "BYTE"),
    ("FADF_", "USHORT"),
    ("DISPID_", "DISPID"),
    ("DISPATCH_", "WORD"),
    ("DBTYPE_", "DBTYPE"),
    ("DBSTATUS_", "DBSTATUS"),
    ("DBCOLUMNFLAGS_", "DBCOLUMNFLAGS"),
    ("DBPART_", "DBPART"),
    ("DBMEMOWNER_", "DBMEMOWNER"),
    ("DBDATACONVERT_", "DBDATACONVERT"),
    ("DTSTransformStat_", "DTSTransformStatus"),
    ("DTSTransformPhase_", "DTSTransformPhaseEnum"),
    ("DTSTransformFlag_", "DTSTransformFlags"),
    ("DTSTransformExec_", "DTSExecuteStatus"),
    ("DTSConvertFlag_", "DTSConvertFlags"),
    ("DTSBindMode_", "DTSBindMode"),
    ("DTSProviderFlag_", "DTSProviderFlags"),
    ("DTSLogLevel_", "DTSLogLevel"),
    ("DTSClassFlag_", "DWORD"),
];

#[derive(Debug)]
struct Conventions;

impl ParseCallbacks for Conventions {
    fn int_macro(&self, name: &str, value: i64) -> Option<IntKind> {
        let (_, name) = CONSTANT_TYPES.iter().find(|(start, _)| name.starts_with(start))?;
        Some(IntKind::Custom { name, is_signed: value < 0 })
    }

    fn add_derives(&self, _: &DeriveInfo<'_>) -> Vec<String> {
        vec!["StableAbi".into()]
    }
}

#[test]
#[ignore = "needs libclang"]
fn the_committed_bindings_match_the_header() {
    let scratch = tempfile::tempdir().unwrap();
    let fresh = bindgen::builder()
        .header(concat!(env!("CARGO_MANIFEST_DIR"), "/../../include/dtspump.h"))
        .allowlist_file(r".*dtspump\.h")
        // Each is `static` in the header, so there is no symbol to link to. lib.rs defines them.
        .blocklist_var("IID_.*|wz.*")
        .ignore_functions()
        .parse_callbacks(Box::new(Conventions))
        // The HRESULTs have casts, which only clang can evaluate.
        .clang_macro_fallback()
        .clang_macro_fallback_build_dir(scratch.path())
        .anon_fields_prefix("u")
        .use_core()
        .derive_default(true)
        .generate_comments(false)
        .layout_tests(false)
        .disable_header_comment()
        .formatter(bindgen::Formatter::Prettyplease)
        .raw_line("// Made by bindgen from dtspump.h. To make it again:")
        .raw_line("// DTSPUMP_WRITE_BINDINGS=1 cargo test -p dtspump-sys --test bindings -- --ignored")
        .generate()
        .unwrap()
        .to_string();

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/bindings.rs");
    if std::env::var_os("DTSPUMP_WRITE_BINDINGS").is_some() {
        std::fs::write(path, &fresh).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(committed == fresh, "{path} is stale: run this test again with DTSPUMP_WRITE_BINDINGS=1");
}
