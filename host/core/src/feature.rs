//! The parts of the library that a cargo feature can leave out.

/// The error for a cargo feature that a job needs and the build does not have.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("this build of dtspump leaves out the cargo feature `{0}`; build it again with that feature")]
pub struct LeftOut(pub &'static str);

/// Gives `Ok(value)`, or [`LeftOut`] in a build without the feature, where `value` is not compiled.
///
/// After a place in the package comes a `Result`, and the error points at that place.
#[macro_export]
macro_rules! with_feature {
    ($feature:tt, $value:expr) => {
        cfg_select! {
            feature = $feature => Ok::<_, $crate::feature::LeftOut>($value),
            _ => Err($crate::feature::LeftOut($feature)),
        }
    };
    ($feature:tt, $place:expr, $result:expr) => {
        $crate::with_feature!($feature, $result)
            .unwrap_or_else(|cause| Err($crate::error::Error::from($place.error(cause.to_string()))))
    };
}

pub use with_feature;
