//! `dtspump._native`: jobs and Arrow batches, for the Python package beside it. Its stub says what each part does.

#![cfg(feature = "extension")]

mod batch;
mod callbacks;
mod capsule;
mod heap;
mod job;
mod report;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{batch::Batch, capsule::export_stream, job::Pull, job::check, job::pull, job::run};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    #[pyo3(signature = (arguments, command=None))]
    fn main(py: Python<'_>, arguments: Vec<OsString>, command: Option<(PathBuf, Vec<OsString>)>) -> u8 {
        let child = command.map(|(program, arguments)| dtspump::Isolation::new(program).arguments(arguments));
        py.detach(|| dtspump::cli::main_with_child(arguments, child))
    }

    #[pyfunction]
    fn find_plugin(name: &str) -> Option<PathBuf> {
        dtspump::catalog::list().plugins.into_iter().find(|entry| entry.name == name)?.file
    }
}
