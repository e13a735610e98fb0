//! Shared libraries: where they live, how they are built, and why one does not open.

use std::env;
use std::env::consts::{ARCH, OS};
use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use libloading::os::unix::Library;

/// What makes a compiler build a shared library, and refuse one with a symbol that nothing defines.
pub const LINK_FLAGS: [&str; 4] = ["-shared", "-fPIC", "-Wl,-z,defs", "-lm"];

/// The ODBC driver manager, and how to get it.
pub const ODBC_MANAGER: &str = "libodbc.so.2";
pub const ODBC_ADVICE: &str =
    "install unixODBC (`apt install unixodbc`, or `dnf install unixODBC`) and your database's driver";

/// Where the user installs plugins.
pub fn user_plugin_folder() -> Option<PathBuf> {
    user_folder("XDG_DATA_HOME", ".local/share").map(|folder| folder.join("plugins"))
}

/// Where plugins that were compiled from source are kept.
pub fn user_cache_folder() -> Option<PathBuf> {
    user_folder("XDG_CACHE_HOME", ".cache").map(|folder| folder.join("plugins"))
}

/// Where the records of runs are kept that cannot lie beside their package.
pub fn user_state_folder() -> Option<PathBuf> {
    user_folder("XDG_STATE_HOME", ".local/state")
}

fn user_folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    let named = env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    let root = named.or_else(|| Some(env::home_dir()?.join(in_home)))?;
    root.is_absolute().then(|| root.join("dtspump"))
}

/// Makes `folder` and its parents, if they are missing, for this user alone.
pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Whether `folder` is this user's and nobody else can put a file in it.
pub fn is_private_folder(folder: &Path) -> bool {
    // SAFETY: geteuid takes nothing and cannot fail.
    let user = unsafe { libc::geteuid() };
    fs::metadata(folder).is_ok_and(|found| found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0)
}

/// The path that a program printed as `bytes`.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Why a file did not open as a shared library.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("it cannot be read: {0}")]
    Unreadable(io::Error),
    #[error(
        "the file is {0}; a plugin is a whole shared library (built with -shared), or a .c, .cpp, .vbs or .js file"
    )]
    NotALibrary(&'static str),
    #[error("it was built for {0}, and this is {ARCH} {OS}; build it again for this machine")]
    WrongTarget(&'static str),
    #[error(
        "it needs the library {0}, which was not found; install it, or add its folder to LD_LIBRARY_PATH"
    )]
    MissingDependency(String),
    #[error("it uses `{0}`, which nothing defines; link it with the library that has that")]
    MissingSymbol(String),
    #[error("the system refused it: {0}")]
    Refused(String),
}

/// Opens a library for good, with every symbol bound at once and none shared with other plugins.
///
/// # Safety
/// This runs the library's initializers.
pub unsafe fn open(path: &Path) -> Result<ManuallyDrop<libloading::Library>, OpenError> {
    inspect(path)?;
    let name =
        CString::new(path.as_os_str().as_bytes()).map_err(|cause| OpenError::Unreadable(cause.into()))?;
    // SAFETY: the caller vouches for the library. After a failure, `dlerror` gives null or this thread's C string.
    unsafe {
        let handle = call_dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL, libc::dlopen);
        if handle.is_null() {
            let cause = NonNull::new(libc::dlerror()).map(|text| CStr::from_ptr(text.as_ptr()));
            return Err(explain(cause.unwrap_or_default().to_string_lossy().into_owned()));
        }
        Ok(ManuallyDrop::new(Library::from_raw(handle).into()))
    }
}

type Dlopen = unsafe extern "C" fn(*const c_char, c_int) -> *mut c_void;

/// Calls `dlopen` from a frame that has no unwinding table, where the search for a handler ends.
///
/// An exception from a C++ plugin's static constructor would otherwise unwind through the loader and the host,
/// and wipe out the record of what was being loaded. Uncaught, C++ prints its text and aborts on the spot.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[unsafe(naked)]
unsafe extern "C" fn call_dlopen(_name: *const c_char, _flags: c_int, _dlopen: Dlopen) -> *mut c_void {
    // The first two arguments are in their registers already. The stack stays aligned to 16 bytes.
    std::arch::naked_asm!(
        #[cfg(target_arch = "x86_64")]
        "push rax; call rdx; pop rcx; ret",
        #[cfg(target_arch = "aarch64")]
        "stp x29, x30, [sp, #-16]!; blr x2; ldp x29, x30, [sp], #16; ret",
    )
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
unsafe fn call_dlopen(name: *const c_char, flags: c_int, dlopen: Dlopen) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe { dlopen(name, flags) }
}

fn explain(text: String) -> OpenError {
    if let Some((library, _)) = text.split_once(": cannot open shared object file") {
        OpenError::MissingDependency(library.to_owned())
    } else if let Some((_, symbol)) = text.split_once("undefined symbol: ") {
        OpenError::MissingSymbol(symbol.to_owned())
    } else {
        OpenError::Refused(text)
    }
}

/// Checks a library's ELF header. The system's loader calls a library for another processor "no such file",
/// and crashes on one that was cut short.
fn inspect(path: &Path) -> Result<(), OpenError> {
    const SHARED_OBJECT: u16 = 3;

    let mut header = [0; 64];
    let mut file = File::open(path).map_err(OpenError::Unreadable)?;
    let length = file.metadata().map_err(OpenError::Unreadable)?.len();
    file.read_exact(&mut header[..length.min(64) as usize]).map_err(OpenError::Unreadable)?;
    let half = |at: usize| u16::from_le_bytes([header[at], header[at + 1]]);
    let processor = match header {
        [0x7F, b'E', b'L', b'F', 2, 1, ..] => match half(18) {
            21 => "powerpc64",
            62 => "x86_64",
            183 => "aarch64",
            243 => "riscv64",
            258 => "loongarch64",
            _ => "another processor",
        },
        [0x7F, b'E', b'L', b'F', 1, ..] => return Err(OpenError::WrongTarget("a 32-bit system")),
        [0x7F, b'E', b'L', b'F', 2, 2, ..] => return Err(OpenError::WrongTarget("a big-endian processor")),
        [b'M', b'Z', ..] => return Err(OpenError::WrongTarget("Windows")),
        [0xCF, 0xFA, 0xED, 0xFE, ..] | [0xCA, 0xFE, 0xBA, 0xBE, ..] => {
            return Err(OpenError::WrongTarget("macOS"));
        }
        [b'!', b'<', b'a', b'r', b'c', b'h', ..] => return Err(OpenError::NotALibrary("a static library")),
        _ if length == 0 => return Err(OpenError::NotALibrary("empty")),
        _ => return Err(OpenError::NotALibrary("another kind of file")),
    };
    if processor != env::consts::ARCH {
        return Err(OpenError::WrongTarget(processor));
    }
    if half(16) != SHARED_OBJECT {
        return Err(OpenError::NotALibrary("an object file or a program"));
    }
    // The table of sections comes last in the file.
    let sections = u64::from_le_bytes(std::array::from_fn(|index| header[40 + index]));
    if length < 64 || length < sections.saturating_add(u64::from(half(58)) * u64::from(half(60))) {
        return Err(OpenError::NotALibrary("cut short"));
    }
    Ok(())
}
