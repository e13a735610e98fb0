//! Safe handles on the driver manager. All of the connector's `unsafe` is in this folder.
//!
//! The manager is opened at run time, so that the program neither needs it to start nor contains it.

/// Calls a function whose first argument is the handle of a statement or a connection.
macro_rules! call {
    ($owner:expr, $name:ident($($argument:expr),*)) => {
        ($owner.handle.api.$name)($owner.handle.raw, $($argument),*)
    };
}

/// Calls a function as `call!` does, and gives its error or says whether it had any data.
macro_rules! checked {
    ($owner:expr, $($call:tt)*) => { $owner.handle.check(call!($owner, $($call)*)) };
}

mod array;
pub mod codes;
mod connection;
mod functions;
mod statement;

use std::ffi::c_void;

pub use array::{Binding, ValueArray};
use codes::{NO_DATA, SUCCESS, SUCCESS_WITH_INFO};
pub use connection::ConnectionHandle;
pub use dtspump_database::dialect::Diagnostic;
use functions::DriverManager;
pub use functions::manager;
pub use statement::{ResultColumn, StatementHandle};

/// The error for a driver that does something wrong, and does not say so.
fn misbehaved(message: &str) -> Diagnostic {
    Diagnostic { state: "IM001".into(), native: 0, message: message.into() }
}

pub type OdbcResult<T> = Result<T, Diagnostic>;

struct Handle {
    api: &'static DriverManager,
    kind: i16,
    raw: *mut c_void,
}

// SAFETY: ODBC lets any thread use any handle.
unsafe impl Send for Handle {}
// SAFETY: as above; the manager and the drivers do their own locking.
unsafe impl Sync for Handle {}

impl Handle {
    fn new(api: &'static DriverManager, kind: i16, parent: Option<&Self>) -> OdbcResult<Self> {
        let mut raw = std::ptr::null_mut();
        // SAFETY: the parent is alive, and only an environment has none.
        let code = unsafe { (api.SQLAllocHandle)(kind, parent.map_or(raw, |it| it.raw), &mut raw) };
        match parent {
            Some(parent) => parent.check(code).map(drop)?,
            None if raw.is_null() => return Err(misbehaved("the driver manager did not start")),
            None => {}
        }
        Ok(Self { api, kind, raw })
    }

    /// Says whether a call that succeeded had any data.
    fn check(&self, code: i16) -> OdbcResult<bool> {
        match code {
            SUCCESS | SUCCESS_WITH_INFO => Ok(true),
            NO_DATA => Ok(false),
            _ => Err(self.diagnostic()),
        }
    }

    /// The first record of the last call that is no mere warning, else its first record.
    fn diagnostic(&self) -> Diagnostic {
        let records = || (1..100).map_while(|number| self.record(number));
        let found = records().find(|it| !it.state.starts_with("01")).or_else(|| records().next());
        found.unwrap_or_else(|| misbehaved("the driver failed, and gave no reason"))
    }

    fn record(&self, number: i16) -> Option<Diagnostic> {
        let Self { api, kind, raw } = *self;
        let (mut state, mut native, mut text) = ([0; 6], 0, [0; 2048]);
        // SAFETY: the handle is alive, and the buffers are at least as long as is stated.
        let code = unsafe {
            let (state, text) = (state.as_mut_ptr(), text.as_mut_ptr());
            (api.SQLGetDiagRecW)(kind, raw, number, state, &mut native, text, 2000, &mut 0)
        };
        let diagnostic = || Diagnostic { state: until_nul(&state), native, message: until_nul(&text) };
        matches!(code, SUCCESS | SUCCESS_WITH_INFO).then(diagnostic)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: it is freed once, and each owner drops it before its parent.
        unsafe { (self.api.SQLFreeHandle)(self.kind, self.raw) };
    }
}

/// The text before the first NUL. Drivers disagree on whether a length counts bytes or characters, but all write
/// the NUL.
fn until_nul(text: &[u16]) -> String {
    String::from_utf16_lossy(text.split(|&unit| unit == 0).next().unwrap_or_default())
}

fn wide(text: &str) -> Vec<u16> {
    text.encode_utf16().chain([0]).collect()
}

/// An attribute's value, which travels in a pointer.
fn number(value: usize) -> *mut c_void {
    std::ptr::without_provenance_mut(value)
}
