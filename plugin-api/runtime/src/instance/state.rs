//! The calls by which a transform gives its state to a checkpoint, and takes it back.

use std::ptr;

use dtspump_plugin::sys::*;
use dtspump_plugin::{SavedState, com_call};

use super::set_up::lent;
use super::{Instance, optional};
use crate::failure::{TransformError, TransformErrorCause};
use crate::log::Log;
use crate::tracker::Method;

/// What is known of a transform's state without asking it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Statefulness {
    Unknown,
    /// The transform keeps no state, unless it says otherwise.
    RowIndependent,
    /// The package has `stateless = true`.
    Vouched,
    /// The transform has once given more than the limit. To ask again would cost that much for every batch.
    TooLarge,
}

impl Instance {
    /// Whether the package says that a resumed task may start the transform afresh.
    pub fn is_vouched_stateless(&self) -> bool {
        self.statefulness == Statefulness::Vouched
    }

    /// The transform's state, in at most `limit` bytes.
    pub fn save_state(&mut self, limit: u32, log: Log<'_>) -> Result<SavedState, TransformError> {
        let too_large = || {
            SavedState::Unsaved(format!("it has more than the {} KiB that a checkpoint keeps", limit >> 10))
        };
        match self.statefulness {
            Statefulness::Vouched => return Ok(SavedState::Stateless),
            Statefulness::TooLarge => return Ok(too_large()),
            Statefulness::Unknown | Statefulness::RowIndependent => {}
        }
        let (saver, mut start, mut size) = (self.query::<IDTSTransformState>(), ptr::null(), 0);
        let _entered = self.tracker.enter(Method::SaveState);
        // SAFETY: the state is the transform's own, and both places outlive the call.
        let result = saver.as_ref().map_or(E_NOTIMPL, |it| unsafe {
            com_call!(it, SaveState(self.state, limit, &mut start, &mut size))
        });
        let records = self.check(Method::SaveState, optional(result), None, log)?;
        Ok(match result {
            S_OK if size == 0 => SavedState::Stateless,
            S_OK if size > limit => {
                self.statefulness = Statefulness::TooLarge;
                too_large()
            }
            S_OK if start.is_null() => {
                let reason = "SaveState gave a size and no bytes".into();
                return Err(self.error(None, TransformErrorCause::Breach, reason));
            }
            // SAFETY: with S_OK, the transform has lent that many bytes until the next call.
            S_OK => SavedState::Bytes(unsafe { lent(start, size) }.to_vec()),
            E_NOTIMPL if self.statefulness == Statefulness::RowIndependent => SavedState::Stateless,
            E_NOTIMPL => SavedState::Unknown,
            _ if records.is_empty() => SavedState::Unsaved("it could not be saved".into()),
            _ => SavedState::Unsaved(records.join("; ")),
        })
    }

    /// Gives the transform back what [`Self::save_state`] gave in the stopped run. The error is its reason to refuse.
    pub fn restore_state(&mut self, saved: &[u8], log: Log<'_>) -> Result<(), String> {
        let saver =
            self.query::<IDTSTransformState>().ok_or("this version of its plugin cannot take it back")?;
        let _entered = self.tracker.enter(Method::RestoreState);
        // SAFETY: the bytes are lent for the call, and there are no more than the limit under which they were saved.
        let result =
            unsafe { com_call!(saver, RestoreState(self.state, saved.as_ptr(), saved.len() as ULONG)) };
        self.check(Method::RestoreState, result, None, log).map(drop).map_err(|error| error.to_string())
    }
}
