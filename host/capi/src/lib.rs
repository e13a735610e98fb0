//! `libdtspump`: the functions of `include/dtspump_host.h`, on the public API of the `dtspump` crate.
//!
//! The header is the specification, and the safety contract of every function here. Each `#[repr(C)]` struct
//! mirrors the one of its name there.

mod arrow;
mod border;
mod call;
mod code;
mod job;
mod keys;
mod package;
mod report;
mod rows;
mod settings;
mod sinks;
mod value;

#[unsafe(no_mangle)]
extern "C" fn dtspump_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
