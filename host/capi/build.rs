//! Names the shared library, and keeps it loaded: threads that have used it hold its destructors.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libdtspump.so.{}", env!("CARGO_PKG_VERSION_MAJOR"));
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
