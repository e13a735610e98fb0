//! Compiles the header with real compilers, and holds it against the Rust types.

mod layout;

use std::path::{Path, PathBuf};
use std::process::Command;

/// A C compiler and its C++ twin.
#[derive(Clone, Copy)]
struct Compilers {
    c: &'static str,
    cpp: &'static str,
}

const SYSTEM: Compilers = Compilers { c: "cc", cpp: "c++" };
const CLANG: Compilers = Compilers { c: "clang", cpp: "clang++" };

impl Compilers {
    /// A command that compiles `source` in a dialect such as `c99` or `c++20`, and allows no warning.
    fn compile(self, dialect: &str, source: &Path) -> Command {
        let (program, language) = if dialect.contains("++") { (self.cpp, "c++") } else { (self.c, "c") };
        let mut command = Command::new(program);
        command.args([
            "-Wall",
            "-Wextra",
            "-pedantic",
            "-Werror",
            &format!("-std={dialect}"),
            "-x",
            language,
        ]);
        command.arg(source).arg("-I").arg(project("include"));
        command
    }
}

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The standard output of a command that must succeed.
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Builds a program, and gives what it prints.
fn build_and_run(compile: &mut Command) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let program = scratch.path().join("program");
    run(compile.arg("-o").arg(&program));
    run(&mut Command::new(program))
}

fn check_dialects(compilers: Compilers) {
    let scratch = tempfile::tempdir().unwrap();
    let bare = scratch.path().join("bare");
    std::fs::write(&bare, "#include \"dtspump.h\"\n#include \"dtspump.h\"\n").unwrap();
    let (c, cpp) = (project("plugins/phone-c/phone.c"), project("plugins/mask-cpp/mask.cpp"));
    for (dialect, plugin) in [("c99", &c), ("c11", &c), ("c++11", &cpp), ("c++20", &cpp)] {
        run(compilers.compile(dialect, &bare).arg(plugin).arg("-fsyntax-only"));
    }
    let (kit_c, kit_cpp) =
        (project("host/kit/templates/c/NAME.c"), project("host/kit/templates/cpp/NAME.cpp"));
    for (dialect, plugin) in [("c99", &kit_c), ("c11", &kit_c), ("c++11", &kit_cpp), ("c++20", &kit_cpp)] {
        run(compilers.compile(dialect, plugin).arg("-fsyntax-only"));
    }
    run(compilers.compile("c++11", &cpp).arg(kit_cpp).args([
        "-fsyntax-only",
        "-fno-exceptions",
        "-fno-rtti",
    ]));
}

fn check_helpers(compilers: Compilers) {
    for dialect in ["c11", "c++11"] {
        build_and_run(compilers.compile(dialect, &project("tests/abi/helpers.c")).arg("-O2"));
    }
}

fn check_exceptions(compilers: Compilers) {
    build_and_run(&mut compilers.compile("c++11", &project("tests/abi/exceptions.cpp")));
}

#[test]
fn the_header_is_clean_in_each_dialect() {
    check_dialects(SYSTEM);
}

#[test]
fn the_inline_helpers_work() {
    check_helpers(SYSTEM);
}

#[test]
fn exceptions_stay_inside_a_cpp_plugin() {
    check_exceptions(SYSTEM);
}

#[test]
#[ignore = "needs clang"]
fn clang_agrees() {
    check_dialects(CLANG);
    check_helpers(CLANG);
    check_exceptions(CLANG);
    layout::check(CLANG);
}

#[test]
#[ignore = "needs clang and valgrind"]
fn the_header_misuses_no_memory() {
    let scratch = tempfile::tempdir().unwrap();
    let program = scratch.path().join("program");
    for compilers in [Compilers { c: "gcc", cpp: "g++" }, CLANG] {
        for (dialect, source) in [("c11", "helpers.c"), ("c++11", "helpers.c"), ("c++11", "exceptions.cpp")] {
            let traps = ["-fsanitize=undefined", "-fno-sanitize=vptr", "-fsanitize-undefined-trap-on-error"];
            run(compilers
                .compile(dialect, &project("tests/abi").join(source))
                .args(traps)
                .arg("-o")
                .arg(&program));
            run(Command::new("valgrind")
                .args(["-q", "--error-exitcode=99", "--leak-check=full"])
                .arg(&program));
        }
    }
}

#[test]
fn a_plugin_exports_one_symbol() {
    let scratch = tempfile::tempdir().unwrap();
    let library = scratch.path().join("plugin.so");
    for (dialect, source) in [("c99", "plugins/phone-c/phone.c"), ("c++11", "plugins/mask-cpp/mask.cpp")] {
        let flags = ["-shared", "-fPIC", "-fvisibility=hidden", "-O2", "-o"];
        run(SYSTEM.compile(dialect, &project(source)).args(flags).arg(&library));
        let symbols = run(Command::new("nm").args(["-D", "-C", "--defined-only"]).arg(&library));
        // The C++ library marks its own templates as visible, whatever the flags say.
        let ours: Vec<_> = symbols.lines().filter(|line| !line.contains("std::")).collect();
        assert!(matches!(ours[..], [only] if only.ends_with(" T DTSGetPluginInfo")), "{source}: {symbols}");
    }
}
