//! Installs libdtspump, moves the prefix, and builds C and C++ programs against it under the sanitizers.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;

const FLAGS: &str =
    "-fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all -Wall -Wextra -Werror";

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn scratch() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("c-api")
}

/// Runs commands in `folder`, and gives their standard output. They must succeed, and write no errors.
fn try_shell(folder: &Path, commands: &str) -> Result<String, String> {
    let mut bash = Command::new("timeout");
    bash.args(["30m", "bash", "-eo", "pipefail", "-c", commands]).current_dir(folder).env("FLAGS", FLAGS);
    bash.env("PROJECT", project())
        .env("PREFIX", scratch().join("prefix"))
        .env("PLUGINS", scratch().join("plugins"));
    bash.env("COMMAND", scratch().join("prefix/bin/dtspump")).env("XDG_CACHE_HOME", scratch().join("cache"));
    bash.env("PKG_CONFIG_PATH", scratch().join("prefix/lib/pkgconfig")).env_remove("LD_LIBRARY_PATH");
    // Build scripts watch these, so a nested cargo that saw them would build its dependencies again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|it| name.to_string_lossy().starts_with(it)) {
            bash.env_remove(name);
        }
    }
    let output = bash.output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it).into_owned());
    let fault = format!("{commands}\n{}\n{stdout}{stderr}", output.status);
    if output.status.success() && stderr.is_empty() { Ok(stdout) } else { Err(fault) }
}

#[track_caller]
fn shell(folder: &Path, commands: &str) -> String {
    match try_shell(folder, commands) {
        Ok(printed) => printed,
        Err(fault) => panic!("{fault}"),
    }
}

/// An empty folder, once the library is installed and the plugins are built.
fn folder() -> TempDir {
    static INSTALLED: LazyLock<()> = LazyLock::new(|| {
        _ = fs::remove_dir_all(scratch());
        fs::create_dir_all(scratch().join("plugins")).unwrap();
        let (cargo, target) = (env!("CARGO"), Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
        let commands = format!(
            r#"(cd "$PROJECT" && {cargo:?} build --locked -p dtspump -p dtspump-c --target-dir {target:?} 2>&1)
            "$PROJECT/host/capi/install.sh" "first place" {target:?}/debug
            mv "first place" "$PREFIX"
            for source in examples/embed-cpp/customer tests/e2e/plugins/crash; do
                cc -shared -fPIC -I "$PREFIX/include" "$PROJECT/$source.c" -o "$PLUGINS/$(basename $source).so"
            done"#
        );
        shell(&scratch(), &commands);
    });
    LazyLock::force(&INSTALLED);
    tempfile::tempdir_in(scratch()).unwrap()
}

#[test]
fn both_libraries_export_what_the_header_declares_and_nothing_else() {
    let folder = folder();
    let run = |commands| shell(folder.path(), commands);
    let declared = run(
        r#"grep -oP '^(const|void|int|dtspump_)[^(]*\Kdtspump_\w+(?=\()' "$PREFIX/include/dtspump_host.h" | sort"#,
    );
    assert!(declared.lines().count() > 30);
    assert_eq!(run(r#"nm -D --defined-only -j "$PREFIX/lib/libdtspump.so" | sort"#), declared);
    assert_eq!(run(r#"nm -g --defined-only -j "$PREFIX/lib/libdtspump.a" | sort"#), declared);
    assert!(run(r#"readelf -d "$PREFIX/lib/libdtspump.so""#).contains("[libdtspump.so.0]"));
}

#[test]
fn the_header_is_c99_and_cpp_alone_and_beside_the_plugin_header() {
    let commands = r#"for dialect in "c -std=c99" "c++ -std=c++11" "c++ -std=c++20"; do
        for headers in dtspump_host "dtspump_host dtspump dtspump_host" "dtspump dtspump_host"; do
            printf '#include "%s.h"\n' $headers | cc -x $dialect -pedantic $FLAGS -fsyntax-only -I include -
        done
    done"#;
    assert_eq!(shell(&project(), commands), "");
}

/// The cases are in the C++ files here. Each runs in a process of its own, and must print nothing.
#[test]
fn every_case_passes_in_silence_with_either_library() {
    let programs = folder();
    let build = r#"here=$PROJECT/tests/c_api flags="$FLAGS -I $PREFIX/include"
        printf '%s\0' "$here"/*.cpp "$PROJECT/examples/embed-cpp/importer.cpp" | xargs -0 -n 1 -P 2 c++ -std=c++17 $flags -c
        cc $flags -c -DDTSGetPluginInfo=phone_plugin "$PROJECT/plugins/phone-c/phone.c"
        cc $flags -Wno-unused-parameter -c -DDTSGetPluginInfo=ask_plugin "$here/ask.c"
        c++ $flags -c -DDTSGetPluginInfo=mask_plugin "$PROJECT/plugins/mask-cpp/mask.cpp"
        rustc --edition 2024 --crate-type staticlib "$here/own.rs"
        c++ $flags *.o libown.a -L "$PREFIX/lib" -ldtspump -Wl,-rpath,"$PREFIX/lib" -pthread -o shared
        c++ $flags *.o "$PREFIX/lib/libdtspump.a" libown.a -pthread -ldl -o static
        ./shared"#;
    let cases = shell(programs.path(), build);
    assert!(cases.lines().count() > 20);
    let mut faults = Vec::new();
    // The shared library finds the command beside itself.
    for (program, path) in [("shared", ""), ("static", "PATH=$PREFIX/bin:$PATH")] {
        for case in cases.lines() {
            let command = format!("{path} timeout 5m {:?} {case}", programs.path().join(program));
            faults.extend(
                Some(try_shell(folder().path(), &command))
                    .filter(|it| it.as_deref() != Ok(""))
                    .map(|it| it.unwrap_or_else(|it| it)),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
#[ignore = "needs CMake and make"]
fn the_cpp_example_builds_with_cmake() {
    for is_static in ["OFF", "ON"] {
        let folder = folder();
        let run = |commands: &str| shell(folder.path(), commands);
        run(&format!(
            r#"CXXFLAGS=$FLAGS cmake -S "$PROJECT/examples/embed-cpp" -B . -DCMAKE_PREFIX_PATH="$PREFIX" -DSTATIC={is_static}
            cmake --build ."#
        ));
        assert_eq!(run("readelf -d contacts").contains("libdtspump"), is_static == "OFF");
        let expected = "1 Alder Books: 5550104477\n3 Evergreen Labs: no phone\n\
                        row 2: a phone number needs 10 digits\n3 of 3 rows done\n";
        assert_eq!(run("./contacts ./libcustomer.so"), expected);
        assert_eq!(run("PATH=$PREFIX/bin ./contacts ./libcustomer.so --isolate"), expected);
        let crashed = run(
            r#"CRASH=segv CRASH_AT=010-3391 PATH=$PREFIX/bin ./contacts "$PLUGINS/crash.so" --isolate || echo $?"#,
        );
        assert!(
            crashed.contains("crash.so") && crashed.contains("SIGSEGV") && crashed.ends_with("\n1\n"),
            "{crashed}"
        );
    }
}

#[test]
#[ignore = "needs pkg-config and make"]
fn the_c_example_builds_with_pkg_config() {
    for linkage in ["", "STATIC=1"] {
        let folder = folder();
        let run = |commands: &str| shell(folder.path(), commands);
        run(&format!(r#"cp "$PROJECT"/examples/embed-c/* . && make -B CFLAGS="$FLAGS -pedantic" {linkage}"#));
        assert_eq!(run("readelf -d orders").contains("libdtspump"), linkage.is_empty());
        let printed = run("./orders orders.csv price.vbs");
        let parts = [
            "lamp: 50.00\n",
            "pen: 2.00\n",
            "line 3: it is over the credit limit\n",
            "no rate for that",
            "total: 52.00\n",
        ];
        assert!(parts.iter().all(|part| printed.contains(part)) && printed.lines().count() == 5, "{printed}");
    }
}

#[test]
#[ignore = "needs pkg-config"]
fn the_manuals_program_prints_what_the_manual_says() {
    let page = fs::read_to_string(project().join("docs/c-api.md")).unwrap();
    let blocks = Vec::from_iter(page.split("```").skip(1).step_by(2).map(|it| it.split_once('\n').unwrap()));
    let [("c", program), ("sh", commands), ("text", printed)] = blocks[..] else {
        panic!("test the page's new block")
    };
    let folder = folder();
    fs::write(folder.path().join("cities.c"), program).unwrap();
    assert_eq!(shell(folder.path(), commands), printed);
}
