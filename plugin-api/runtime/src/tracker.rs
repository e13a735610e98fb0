//! Marks each call into a plugin while it runs, so that another process can name it after a crash.

use std::any::Any;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use dtspump_plugin::Phases;

macro_rules! methods {
    ($($(#[$row:ident])? $method:ident $name:literal)*) => {
        /// A way into a plugin.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Method { $(#[doc = $name] $method),* }

        /// The name of each method in a crash report, and whether the method has a source row.
        const METHODS: &[(&str, bool)] = &[$(($name, !stringify!($($row)?).is_empty())),*];
    };
}

methods! {
    Load "its code that runs as it is loaded"
    Create "the function that creates it"
    QueryInterface "QueryInterface"
    AddRef "AddRef"
    Release "Release"
    GetVersion "GetVersion"
    GetParameterNames "GetParameterNames"
    SetExtendedInfo "SetExtendedInfo"
    Initialize "Initialize"
    AddVariable "AddVariable"
    DescribeColumns "DescribeColumns"
    IsRowIndependent "IsRowIndependent"
    PreValidateSchema "PreValidateSchema"
    ValidateSchema "ValidateSchema"
    GetTransformServerInfo "GetTransformServerInfo"
    PreSourceData "ProcessPhase (PreSourceData)"
    #[row] Execute "Execute"
    #[row] Transform "ProcessPhase (Transform)"
    #[row] OnTransformFailure "ProcessPhase (OnTransformFailure)"
    #[row] OnInsertSuccess "ProcessPhase (OnInsertSuccess)"
    #[row] OnInsertFailure "ProcessPhase (OnInsertFailure)"
    #[row] OnRowComplete "OnRowComplete"
    SaveState "SaveState"
    RestoreState "RestoreState"
    OnBatchComplete "ProcessPhase (OnBatchComplete)"
    PostSourceData "ProcessPhase (PostSourceData)"
    OnPumpComplete "ProcessPhase (OnPumpComplete)"
    OnTransformComplete "OnTransformComplete"
    SetExecuteThreadComplete "SetExecuteThreadComplete"
}

impl Method {
    #[inline(always)]
    pub(crate) fn of_phase(phase: Phases) -> Self {
        match phase {
            Phases::PRE_SOURCE_DATA => Self::PreSourceData,
            Phases::POST_SOURCE_DATA => Self::PostSourceData,
            Phases::ON_TRANSFORM_FAILURE => Self::OnTransformFailure,
            Phases::ON_INSERT_SUCCESS => Self::OnInsertSuccess,
            Phases::ON_INSERT_FAILURE => Self::OnInsertFailure,
            Phases::ON_BATCH_COMPLETE => Self::OnBatchComplete,
            Phases::ON_PUMP_COMPLETE => Self::OnPumpComplete,
            _ => Self::Transform,
        }
    }
}

/// The method as the subject of "failed".
impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Create => formatter.write_str("creating it"),
            Self::Transform => formatter.write_str("the Transform phase"),
            _ => write!(formatter, "{self:?}"),
        }
    }
}

/// The call that one instance is in. Any bytes are valid in it, so it can lie in shared memory.
#[derive(Default)]
#[repr(C)]
pub struct CallMarker {
    row: AtomicU64,
    /// One more than the [`Method`] that is running, or 0.
    method: AtomicU8,
}

impl CallMarker {
    /// The source row that the instance was last given.
    pub fn last_row(&self) -> Option<u64> {
        Some(self.row.load(Relaxed)).filter(|&row| row > 0)
    }

    /// The name of the method that is running, and its source row.
    pub fn call(&self) -> Option<(&'static str, Option<u64>)> {
        let &(name, has_row) = METHODS.get(usize::from(self.method.load(Relaxed).checked_sub(1)?))?;
        Some((name, self.last_row().filter(|_| has_row)))
    }
}

/// Writes one instance's calls to its [`CallMarker`].
pub struct CallTracker {
    marker: &'static CallMarker,
    _reservation: Box<dyn Any>,
}

/// A tracker whose marker nobody reads.
impl Default for CallTracker {
    fn default() -> Self {
        static UNREAD: CallMarker = CallMarker { row: AtomicU64::new(0), method: AtomicU8::new(0) };
        Self::new(&UNREAD, ())
    }
}

impl CallTracker {
    /// A tracker for `marker`. `reservation` is dropped with it, which tells the marker's owner that it is free again.
    pub fn new(marker: &'static CallMarker, reservation: impl Any) -> Self {
        marker.row.store(0, Relaxed);
        Self { marker, _reservation: Box::new(reservation) }
    }

    #[inline(always)]
    pub(crate) fn at_row(&self, row: u64) {
        self.marker.row.store(row, Relaxed);
    }

    /// Marks a method as running, until the result is dropped.
    #[inline(always)]
    pub fn enter(&self, method: Method) -> RunningCall {
        self.marker.method.store(method as u8 + 1, Relaxed);
        RunningCall(self.marker)
    }

    /// Marks a method as running while `call` does.
    #[inline(always)]
    pub fn during<T>(&self, method: Method, call: impl FnOnce() -> T) -> T {
        let _entered = self.enter(method);
        call()
    }
}

/// Clears the mark of a call when it is dropped.
pub struct RunningCall(&'static CallMarker);

impl Drop for RunningCall {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.method.store(0, Relaxed);
    }
}
