//! `dtspump_package`: a package, or the error that kept it from being read.

use std::ptr;

use dtspump::package::{Package, PackageError};
use dtspump::{Error, Report};
use dtspump_core::error::catching;

use crate::border::{CArena, CText, UsageError, required};
use crate::keys::KeyTable;
use crate::report::CError;

pub struct PackageHandle {
    pub package: Result<Package, PackageError>,
    error: *const CError,
    _arena: CArena,
}

/// Makes a handle. `read` gives a mistake in the call of `function`, or else what came of reading the package.
fn make(
    function: &str,
    read: impl FnOnce() -> Result<Result<Package, PackageError>, UsageError>,
) -> Box<PackageHandle> {
    let package = catching(|| Ok(read()))
        .unwrap_or_else(|panic| Err(panic.to_string()))
        .unwrap_or_else(|mistake| Err(PackageError::new(format!("{function}: {mistake}"))));
    let failure =
        package.as_ref().err().and_then(|it| Report::failed(Error::from(it.clone())).failure_details());
    let mut arena = CArena::default();
    let error = failure.map_or(ptr::null(), |failure| arena.error(&failure));
    Box::new(PackageHandle { package, error, _arena: arena })
}

fn parse(text: &str, folder: CText<'_>) -> Result<Package, PackageError> {
    let folder = folder.path().unwrap_or_default();
    Package::from_toml(text, folder.join("(package)"))
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_package_load(path: CText<'_>) -> Box<PackageHandle> {
    make("dtspump_package_load", || required(path.path(), "path").map(Package::load))
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_package_parse(toml: CText<'_>, folder: CText<'_>) -> Box<PackageHandle> {
    make("dtspump_package_parse", || Ok(parse(toml.get("toml")?, folder)))
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_package_build(keys: Option<&KeyTable>, folder: CText<'_>) -> Box<PackageHandle> {
    make("dtspump_package_build", || {
        // The program never sees the text, so no error should point at a line of it.
        Ok(match parse(&required(keys, "keys")?.to_toml()?, folder) {
            Ok(package) => Ok(Package { origin: None, ..package }),
            Err(error) => Err(PackageError { origin: None, ..error }),
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_package_error(package: Option<&PackageHandle>) -> *const CError {
    package.map_or(ptr::null(), |package| package.error)
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_package_free(_: Option<Box<PackageHandle>>) {}
