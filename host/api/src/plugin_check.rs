//! Tests a plugin against the rules of the ABI, as `dtspump plugin check` does.
//!
//! ```no_run
//! use dtspump::Isolation;
//! use dtspump::plugin_check::{PluginCheck, check_plugin};
//!
//! let report = check_plugin(&PluginCheck::new("phone.c"), Some(&Isolation::new("dtspump")), |_| {})?;
//! assert!(report.status.is_success());
//! # Ok::<(), dtspump::package::PackageError>(())
//! ```

use dtspump_connectors::CONNECTORS;
use dtspump_package::PackageError;
use dtspump_plugin_check::CheckStep;
pub use dtspump_plugin_check::{CheckResult, ClassReport, PluginCheck, PluginReport, Verdict, check_names};

use crate::job::{Isolation, PortablePackage, Work};

/// Runs the checks on each class of a plugin. As each check ends, `on_result` gets its class's report so far.
///
/// With an `isolation`, each check has a child process of its own, and fails if that crashes or outlasts the
/// check's time limit. With none, the checks run on this thread, which suits a debugger.
pub fn check_plugin(
    check: &PluginCheck,
    isolation: Option<&Isolation>,
    mut on_result: impl FnMut(&ClassReport),
) -> Result<PluginReport, PackageError> {
    let package = check.package.as_ref().map(PortablePackage::new).transpose()?;
    let run_step = |step: CheckStep| {
        let Some(isolation) = isolation else { return Ok(step.run(check, CONNECTORS)) };
        let isolation = isolation.clone().time_limit(step.time_limit);
        isolation.call(Work::CheckPlugin { check: Box::new(check.clone()), package: package.clone(), step })
    };
    dtspump_plugin_check::check_plugin(check, CONNECTORS, &run_step, &mut on_result)
}
