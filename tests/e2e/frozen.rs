//! Plugins built for version 1 of the ABI, from `tests/abi/v1`, work as they always did.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Folder, build_library, project};

fn frozen(name: &str) -> String {
    fs::read_to_string(project("tests/abi/v1").join(name)).unwrap()
}

/// Builds a library with no help from the host, so that it sees only the header beside it.
fn compile(folder: &Folder, source: &str, [variable, compiler]: [&str; 2], flags: &str) {
    let mut command = std::process::Command::new(std::env::var(variable).unwrap_or(compiler.into()));
    command.args(std::env::var(flags).unwrap_or_default().split_whitespace());
    command.args(["-shared", "-fPIC", "-fvisibility=hidden", "-o"]).arg(folder.path("frozen.so"));
    assert!(command.arg(project("tests/abi/v1").join(source)).status().unwrap().success());
}

#[test]
fn the_c_plugin_is_shown_the_same() {
    let rows = "n,price,at,word\n-7,2.50,2031-03-09 02:30:15.5,héllo\n,,,y\n1,1,2031-03-09,x\n";
    let folder = Folder::with("in.csv", rows);
    compile(&folder, "tour.c", ["CC", "cc"], "CFLAGS");
    let keys = "source.types = { n = 'int32', price = 'decimal(9,2)', at = 'timestamp' }\nmax_errors = 1\n\
        transform = [{ plugin = 'frozen.so', parameters = { count = 5, list = [1, 2], word = 'abc' } }]";
    let outcome = folder.pump(keys).exits(0).says(&["the tour starts", "the third row is unlucky"]);
    let expected = [
        "tour",
        "folder=1 preview=1 cancelled=1 name=frozen.so count=3:5 list=200c:2 word=8:3 lookups=0 flags=33 \
         phases=ff n:3 price:131 at:135 word:129 size=4000 changes=0 can=1 [1 0 0 0]",
        " [4 1 1 0] -7 9/2/1/250 2.50 2031/15/500000000 2031-03-09 02:30:15.5 héllo",
        " [4 2 2 0] null null null y",
        " [4 3 3 0] [2 3 3 1]",
    ];
    assert_eq!(Vec::from_iter(folder.read("out.csv").lines()), expected);
    assert_eq!(outcome.report()["variables"]["Last"], " [80 3 4 1]");
}

#[test]
fn the_cpp_plugin_runs_and_its_exception_is_caught() {
    let folder = Folder::with("in.csv", "id,word\n1,Zoë\n2,\n3,\"\"\n");
    compile(&folder, "reverse.cpp", ["CXX", "c++"], "CXXFLAGS");
    let keys = "transform = [{ plugin = 'frozen.so', columns = ['word'], text = 'utf16' }]";
    folder.pump(keys).exits(0).counts([3, 2, 1, 0]);
    assert_eq!(folder.read("out.csv"), "id,word\n1,ëoZ\n3,\"\"\n");
    folder.write("in.csv", "word\nthrow\n").pump(keys).exits(1).says(&["row 1", "thrown on request"]);
}

/// Builds a copy of the Rust plugin, with `bindings` as its raw types.
fn build_rust_plugin(bindings: &str) -> PathBuf {
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("frozen-source");
    fs::create_dir_all(copy.join("src")).unwrap();
    for file in ["Cargo.toml", "Cargo.lock", "src/lib.rs"] {
        fs::write(copy.join(file), frozen(&format!("rust/{file}"))).unwrap();
    }
    fs::write(copy.join("src/bindings.rs"), bindings).unwrap();
    let (manifest, target) = (copy.join("Cargo.toml"), copy.with_file_name("frozen"));
    build_library(&[
        "--locked",
        "--manifest-path",
        manifest.to_str().unwrap(),
        "--target-dir",
        target.to_str().unwrap(),
    ])
}

#[test]
fn the_rust_plugin_passes_the_layout_check_and_a_changed_one_does_not() {
    let folder = Folder::with("in.csv", "id,word\n1,Zoë\n2,\n");
    let run = |bindings: &str| {
        fs::copy(build_rust_plugin(bindings), folder.path("frozen.so")).unwrap();
        folder.pump(
            "destination.types.word = 'int32'\ntransform = [{ plugin = 'frozen.so', columns = ['word'] }]",
        )
    };
    let bindings = frozen("rust/src/bindings.rs");
    run(&bindings).exits(0);
    assert_eq!(folder.read("out.csv"), "id,word\n1,4\n2,\n");

    // No size changes, so only abi_stable can see this.
    let changed = bindings.replace("pub ulErrorRows: ULONG", "pub ulErrorRows: f32");
    run(&changed).exits(2).says(&["laid out unlike the host's"]);
}

#[test]
fn no_value_or_interface_id_has_changed() {
    for (old, new, start) in [
        ("rust/src/bindings.rs", "plugin-api/sys/src/bindings.rs", &["pub const "][..]),
        ("dtspump.h", "include/dtspump.h", &["DTS_COM_IID(", "DTS_PUMP_IID(", "DTS_OWN_IID("]),
    ] {
        let (old, new) = (frozen(old), fs::read_to_string(project(new)).unwrap());
        let current: HashSet<_> = new.lines().collect();
        let facts =
            Vec::from_iter(old.lines().filter(|line| start.iter().any(|start| line.starts_with(start))));
        assert!(facts.len() > 10);
        assert_eq!(Vec::from_iter(facts.into_iter().filter(|line| !current.contains(line))), [""; 0]);
    }
}

#[test]
fn nobody_has_edited_them() {
    let text = ["dtspump.h", "tour.c", "reverse.cpp", "rust/src/bindings.rs", "rust/src/lib.rs"]
        .map(frozen)
        .concat();
    let sum = text
        .lines()
        .flat_map(str::bytes)
        .fold(0u32, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    assert_eq!(sum, 0xA665_06AC, "see tests/abi/v1/README.md");
}
