//! Runs the tests that cross the ABI again, under valgrind.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use crate::support::build_artifacts;

/// While it is set, every command that a test starts runs under valgrind.
const SWITCH: &str = "DTSPUMP_TEST_VALGRIND";

/// Undefined behaviour in a plugin becomes a crash, with no library to link.
const FLAGS: &str =
    "-O1 -gdwarf-4 -fsanitize=undefined -fno-sanitize=vptr -fsanitize-undefined-trap-on-error";

fn valgrind(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("valgrind");
    command.args(["-q", "--error-exitcode=99", "--vgdb=no", "--read-inline-info=no", "--leak-check=full"]);
    // Valgrind follows no child process.
    command.env("DTSPUMP_ONE_PROCESS", "1");
    command.args(["--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"]).arg(program);
    command
}

pub fn command(program: &str) -> Command {
    if env::var_os(SWITCH).is_some() { valgrind(program) } else { Command::new(program) }
}

/// Each filter must select some tests, and they must all pass.
fn run_tests(harness: &mut Command, filters: &[&str]) {
    let output = harness.args(filters).output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{stdout}{stderr}");
    for filter in filters {
        assert!(stdout.contains(filter), "no test is named {filter}:\n{stdout}");
    }
}

fn plugins_built_with(c: &str, cpp: &str) {
    let mut harness = Command::new(env::current_exe().unwrap());
    harness.envs([(SWITCH, "1"), ("CC", c), ("CXX", cpp), ("CFLAGS", FLAGS), ("CXXFLAGS", FLAGS)]);
    run_tests(
        &mut harness,
        &[
            "bindings::text_of_any_length",
            "bindings::every_type",
            "bindings::a_value_that_the_plugin_frees",
            "bindings::a_plugin_that_writes",
            "frozen::the_c",
            "memcheck::the_example",
        ],
    );
}

#[test]
fn the_example_plugins_take_good_bad_and_long_values() {
    let long = "é".repeat(9000);
    let folder =
        crate::support::Folder::with("in.csv", format!("phone,card\n555-010-4477,{long}\n12,34\n,7\n"));
    let [phone, mask] = ["plugins/phone-c/phone.c", "plugins/mask-cpp/mask.cpp"].map(crate::support::project);
    let phone = format!("{{ plugin = {phone:?}, columns = ['phone'] }}");
    let mask = format!("{{ plugin = {mask:?}, columns = ['card'], parameters.keep = 1 }}");
    folder.pump(&format!("max_errors = 1\ntransform = [{mask}, {phone}]")).exits(0).counts([3, 2, 0, 1]);
    assert_eq!(folder.read("out.csv"), format!("phone,card\n(555) 010-4477,{}é\n,7\n", "*".repeat(8999)));
}

#[test]
#[ignore = "needs valgrind"]
fn plugins_built_with_gcc() {
    plugins_built_with("gcc", "g++");
}

#[test]
#[ignore = "needs clang and valgrind"]
fn plugins_built_with_clang() {
    plugins_built_with("clang", "clang++");
}

#[test]
#[ignore = "needs valgrind"]
fn the_hosts_objects_and_the_sdk() {
    for (target, filters) in [
        (&["-p", "dtspump-runtime", "--lib"][..], &["objects::tests::"][..]),
        (&["-p", "dtspump-test", "--test", "sdk"], &["parameters::", "pump::", "rows::"]),
    ] {
        let built = build_artifacts(&[&["test", "--no-run"], target].concat());
        let tests: PathBuf = built.iter().rev().find_map(|it| it["executable"].as_str()).unwrap().into();
        run_tests(&mut valgrind(tests), filters);
    }
}
