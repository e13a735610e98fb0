//! The loader against libraries that are really compiled.

use std::ffi::OsString;
use std::process::Command;

use abi_stable::StableAbi;
use abi_stable::library::AbiHeader;
use dtspump_plugin::sys::{HEADER, VARIANT};
use tempfile::TempDir;

use super::*;

/// The start of a plugin whose objects do nothing but count their references.
const OBJECT: &str = r#"
#include "dtspump.h"
static ULONG Count(IDTSDataPumpTransform *self) { (void)self; return 1; }
static const IDTSDataPumpTransformVtbl table = {.AddRef = Count, .Release = Count};
static IDTSDataPumpTransform object = {&table};
static HRESULT Create(IDTSDataPumpTransform **out) { *out = &object; return S_OK; }
"#;

fn plugin_with(classes: &str) -> String {
    format!("{OBJECT}\nstatic const DTSPluginClass classes[] = {{{classes}}};\nDTS_PLUGIN(classes)\n")
}

fn plugin() -> String {
    plugin_with(r#"{"phone", "Formats phone numbers", DTSClassFlag_RowIndependent, Create}"#)
}

/// A plugin whose entry point runs `change` on its `info` first.
fn plugin_with_info(change: &str) -> String {
    let entry = format!("static DTSPluginInfo info; info = *Original(); {change}; return &info;");
    let original = plugin().replace("DTS_PLUGIN(", "#define DTSGetPluginInfo Original\nDTS_PLUGIN(");
    format!("{original}#undef DTSGetPluginInfo\nconst DTSPluginInfo *DTSGetPluginInfo(void) {{ {entry} }}")
}

struct Folder {
    root: TempDir,
    loader: Loader,
}

impl Folder {
    fn new() -> Self {
        let root = tempfile::Builder::new().prefix("my plugins $1 #").tempdir().unwrap();
        let loader =
            Loader { compile_sources: true, cache: Some(root.path().join("cache")), ..Loader::default() };
        Self { root, loader }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Builds a library as its author would, without the loader.
    fn build(&self, library: &str, source: &str, options: &[&str]) {
        self.write("build/dtspump.h", HEADER);
        self.write("build/source.c", source);
        let mut cc = Command::new("cc");
        cc.current_dir(&self.root).args(["-shared", "-fPIC", "build/source.c", "-o", library]).args(options);
        assert!(cc.status().unwrap().success());
    }

    fn load(&self, plugin: &str) -> Result<TransformClass, LoadError> {
        self.loader.load(plugin, None, self.root.path())
    }

    fn load_under(&self, plugin: &str, variables: &[(&str, &str)]) -> Result<TransformClass, LoadCause> {
        let environment = |name: &str| match variables.iter().find(|(set, _)| *set == name) {
            Some((_, value)) => Some(OsString::from(value)),
            None => env::var_os(name),
        };
        choose(self.loader.classes(plugin, self.root.path(), &environment)?, None)
    }

    #[track_caller]
    fn refuses(&self, plugin: &str, words: &str) {
        let message = self.load(plugin).unwrap_err().to_string();
        assert!(message.starts_with(&format!("cannot load plugin `{plugin}`: ")), "{message}");
        assert!(message.contains(words), "{message}");
    }

    /// The libraries in the cache.
    fn cached(&self) -> Vec<PathBuf> {
        let inside = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        inside(self.path("cache")).flat_map(inside).filter(|file| !file.ends_with("inputs")).collect()
    }
}

#[test]
fn a_library_gives_its_class() {
    let folder = Folder::new();
    folder.build("phone.so", &plugin(), &["-fvisibility=hidden"]);
    let class = Loader::default().load("phone.so", None, folder.root.path()).unwrap();
    assert_eq!(class.name(), "phone");
    assert!(class.is_row_independent());
    assert!(std::thread::spawn(move || class.create().is_ok()).join().unwrap());
}

#[test]
fn a_file_that_is_no_library_for_this_machine_is_named_as_what_it_is() {
    let folder = Folder::new();
    folder.build("good.so", &plugin(), &[]);
    let good = fs::read(folder.path("good.so")).unwrap();
    let patched = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    folder.build("object.so", &plugin(), &["-c"]);
    folder.write("riscv.so", patched(18, 243));
    folder.write("narrow.so", patched(4, 1));
    folder.write("half.so", &good[..good.len() / 2]);
    folder.write("old.dll", "MZ\u{90}");
    folder.write("notes.so", "not a library");
    folder.write("empty.so", "");

    folder.refuses("gone.so", &format!("there is no file {}", folder.path("gone.so").display()));
    folder.refuses("gone.c", "there is no file");
    folder.refuses("riscv.so", "it was built for riscv64");
    folder.refuses("narrow.so", "it was built for a 32-bit system");
    folder.refuses("old.dll", "it was built for Windows");
    folder.refuses("half.so", "the file is cut short");
    folder.refuses("object.so", "the file is an object file");
    folder.refuses("notes.so", "the file is another kind of file");
    folder.refuses("empty.so", "the file is empty");
    folder.refuses("./build", "the file is a folder");
}

#[test]
fn a_missing_dependency_or_symbol_is_named() {
    let folder = Folder::new();
    let source = format!("{}\nint helper(void);\nint use(void) {{ return helper(); }}", plugin());
    folder.build("libdtshelper.so", "int helper(void) { return 1; }", &[]);
    folder.build("needy.so", &source, &["-L.", "-ldtshelper"]);
    folder.build("loose.so", &source, &[]);
    folder.refuses("needy.so", "it needs the library libdtshelper.so, which was not found");
    folder.refuses("loose.so", "it uses `helper`, which nothing defines");
    folder.refuses("libdtshelper.so", "it does not export DTSGetPluginInfo");
}

#[test]
fn the_handshake_refuses_another_abi() {
    let folder = Folder::new();
    folder.build("newer.so", &plugin_with_info("info.ulAbiVersion = 2"), &[]);
    folder.build("packed.so", &plugin(), &["-fpack-struct=1"]);
    folder.build("null.so", &plugin_with_info("return NULL"), &[]);
    folder.build("none.so", &plugin_with_info("info.cClasses = 0"), &[]);
    folder.build("ended.so", &plugin_with(r#"{"a", NULL, 0, Create}, {NULL, NULL, 0, NULL}"#), &[]);
    folder.refuses(
        "newer.so",
        "it was built for version 2 of the plugin ABI, and this dtspump knows version 1",
    );
    folder.refuses("packed.so", "bytes where the host's has");
    folder.refuses("null.so", "gives a null pointer");
    folder.refuses("none.so", "gives no classes");
    folder.refuses("ended.so", "a class that lacks its name");
}

#[test]
fn a_changed_rust_layout_is_refused() {
    static THEIR_HEADER: AbiHeader = AbiHeader::VALUE;
    let offering = |header: &str| {
        let layout = VARIANT::LAYOUT;
        plugin_with_info(&format!(
            "info.pRustAbiHeader = {header}; info.pRustTypeLayout = (void *){layout:p}"
        ))
    };
    let folder = Folder::new();
    folder.build("changed.so", &offering(&format!("(void *){:p}", &THEIR_HEADER)), &[]);
    folder.build("foreign.so", &offering("calloc(1, 64)"), &[]);
    folder.refuses("changed.so", "its Rust types are laid out unlike the host's");
    folder.refuses("foreign.so", "another version of abi_stable");
}

#[test]
fn one_of_several_classes_must_be_chosen() {
    let folder = Folder::new();
    folder.build("two.so", &plugin_with(r#"{"a", NULL, 0, Create}, {"b", NULL, 0, Create}"#), &[]);
    let load = |class| folder.loader.load("two.so", Some(class), folder.root.path());
    folder.refuses("two.so", "it has several classes; set `class` to one of: a, b");
    assert!(load("c").unwrap_err().to_string().contains("it has no class `c`; set `class` to one of: a, b"));
    assert_eq!(load("b").unwrap().name(), "b");
    assert!(!load("b").unwrap().is_row_independent());
}

#[test]
fn a_name_is_looked_for_on_the_search_path_alone() {
    let mut folder = Folder::new();
    folder.loader.search_path = vec![folder.path("first"), folder.path("second")];
    folder.write("second/my-phone.c", plugin_with(r#"{"later", NULL, 0, Create}"#));
    folder.write("local.c", plugin());
    assert_eq!(folder.load("my-phone").unwrap().name(), "later");
    fs::create_dir(folder.path("first")).unwrap();
    folder.build("first/libmy_phone.so", &plugin(), &[]);
    assert_eq!(folder.load("my-phone").unwrap().name(), "phone");
    folder.refuses(
        "local",
        &format!("tried {}, {}", folder.path("first").display(), folder.path("second").display()),
    );
}

#[test]
fn source_that_does_not_build_says_why() {
    let mut folder = Folder::new();
    folder.write("typo.c", "#include <dtspump.h>\nint broken = ;\n");
    folder.write("loose.c", format!("{}\nint helper(void);\nint use(void) {{ return helper(); }}", plugin()));
    folder.refuses("typo.c", "typo.c:2");
    folder.refuses("loose.c", "helper");
    assert_eq!(folder.cached(), [] as [PathBuf; 0]);

    let message = folder.load_under("typo.c", &[("PATH", ""), ("CC", "")]).unwrap_err().to_string();
    assert!(message.contains("there is no C compiler to build it with (tried cc, gcc, clang)"), "{message}");
    folder.loader.compile_sources = false;
    folder.refuses("typo.c", "does not compile plugins from source");
}

#[test]
fn an_exception_in_cpp_comes_out_as_text() {
    let folder = Folder::new();
    let source = r#"
        #include "dtspump.h"
        #include <stdexcept>
        static HRESULT Create(IDTSDataPumpTransform **) { throw std::runtime_error("no licence key"); }
        static const DTSPluginClass classes[] = {{"throws", "", 0, Create}};
        DTS_PLUGIN(classes)"#;
    folder.write("throws.cpp", source);
    let class = folder.load("throws.cpp").unwrap();
    assert_eq!(class.create().err(), Some(dtspump_plugin::sys::E_UNEXPECTED));
    assert_eq!(class.take_exception().as_deref(), Some("no licence key"));
    assert_eq!(class.take_exception(), None);
}

#[test]
fn the_compiler_runs_again_only_when_an_input_or_an_option_changes() {
    let folder = Folder::new();
    let tools = tempfile::tempdir().unwrap();
    let (script, log) = (tools.path().join("counting"), tools.path().join("log"));
    fs::write(&script, format!("echo >> '{}'\nexec cc \"$@\"\n", log.display())).unwrap();
    let compiler = format!("sh {}", script.display());
    let load = |flags| {
        let class = folder.load_under("-named.c", &[("CC", &compiler), ("CFLAGS", flags)]).unwrap();
        (class.name().to_owned(), fs::read(&log).unwrap().len())
    };
    let source = |suffix| {
        let plugin = plugin_with(&format!(r#"{{NAME "{suffix}", NULL, 0, Create}}"#));
        format!(
            "#include <math.h>\n#include \"inc/a name.h\"\ndouble wave(double x) {{ return sin(x); }}\n{plugin}"
        )
    };

    folder.write("-named.c", source("1"));
    folder.write("inc/a name.h", "#define NAME \"a\"");
    assert_eq!(load(""), ("a1".into(), 1));
    assert_eq!(load(""), ("a1".into(), 1));
    folder.write("inc/a name.h", "#define NAME \"b\"");
    assert_eq!(load(""), ("b1".into(), 2));
    folder.write("-named.c", source("2"));
    assert_eq!(load(""), ("b2".into(), 3));
    folder.write("-named.c", source("2"));
    assert_eq!(load(""), ("b2".into(), 3));
    assert_eq!(folder.cached().len(), 1, "older builds are removed");
    assert_eq!(load("-O0"), ("b2".into(), 4));
    let stat = Command::new("stat").args(["-c", "%a"]).arg(folder.path("cache")).output().unwrap();
    assert_eq!(stat.stdout, b"700\n");
}

#[test]
fn runs_may_fill_the_cache_at_once() {
    let folder = Folder::new();
    folder.write("phone.c", plugin());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(folder.load("phone.c").unwrap().name(), "phone"));
        }
    });
    assert_eq!(folder.cached().len(), 1);
}

#[test]
fn a_cache_that_others_can_write_to_is_not_used() {
    let mut folder = Folder::new();
    folder.write("phone.c", plugin());
    fs::create_dir(folder.path("cache")).unwrap();
    assert!(Command::new("chmod").arg("777").arg(folder.path("cache")).status().unwrap().success());
    assert_eq!(folder.load("phone.c").unwrap().name(), "phone");
    assert_eq!(folder.cached(), [] as [PathBuf; 0]);
    folder.loader.cache = Some(folder.path("phone.c/cannot be made"));
    assert_eq!(folder.load("phone.c").unwrap().name(), "phone");
}

#[test]
fn stock_names_come_first_and_a_near_miss_is_pointed_out() {
    let mut folder = Folder::new();
    folder.loader.search_path = vec![folder.path("")];
    folder.write("upper.c", plugin());
    for name in ["copy", "upper", "lower"] {
        let class = folder.load(name).unwrap();
        assert!(class.name() == name && class.create().is_ok());
    }
    folder.refuses("uper", "did you mean `upper`?");
}
