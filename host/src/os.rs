//! Everything that is particular to one operating system.

pub mod libraries;
