//! A connection, and the cancelling of its statements.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};

use dtspump_core::mutex::lock;

use super::codes::*;
use super::{DriverManager, Handle, OdbcResult, number, until_nul, wide};

pub struct ConnectionHandle {
    pub(super) handle: Handle,
    _environment: Handle,
    /// The statement that is waiting for the server. It is not freed while it is here.
    busy: Mutex<AtomicPtr<c_void>>,
}

impl ConnectionHandle {
    pub fn open(api: &'static DriverManager, attributes: &str, login_seconds: usize) -> OdbcResult<Self> {
        let environment = Handle::new(api, HANDLE_ENV, None)?;
        // SAFETY: the handle is alive, and the attribute is a number.
        let code = unsafe { (api.SQLSetEnvAttr)(environment.raw, ATTR_ODBC_VERSION, number(OV_ODBC3), 0) };
        environment.check(code)?;
        let handle = Handle::new(api, HANDLE_DBC, Some(&environment))?;
        let (attributes, mut completed, mut length) = (wide(attributes), [0; 2048], 0);
        // SAFETY: the handle is alive, the text ends in a NUL, and the buffer is longer than is stated.
        handle.check(unsafe {
            // A driver that has no such limit still connects.
            (api.SQLSetConnectAttrW)(handle.raw, ATTR_LOGIN_TIMEOUT, number(login_seconds), 0);
            let (text, out) = (attributes.as_ptr(), completed.as_mut_ptr());
            (api.SQLDriverConnectW)(handle.raw, null_mut(), text, NTS, out, 1024, &mut length, 0)
        })?;
        Ok(Self { handle, _environment: environment, busy: Mutex::default() })
    }

    fn info(&self, kind: u16) -> OdbcResult<[u16; 256]> {
        #[repr(align(8))]
        struct Aligned([u16; 256]);

        let (mut answer, mut length) = (Aligned([0; 256]), 0);
        // SAFETY: the handle is alive, and the buffer holds any number, or 510 bytes of text.
        unsafe { checked!(self, SQLGetInfoW(kind, answer.0.as_mut_ptr().cast(), 510, &mut length)) }?;
        Ok(answer.0)
    }

    pub fn text_info(&self, kind: u16) -> OdbcResult<String> {
        self.info(kind).map(|text| until_nul(&text))
    }

    /// Asks for a number of 16 or 32 bits, all of whose meaning is in the low 16.
    pub fn number_info(&self, kind: u16) -> OdbcResult<u32> {
        self.info(kind).map(|[first, second, ..]| (first | second).into())
    }

    pub fn set_autocommit(&self, is_on: bool) -> OdbcResult<()> {
        // SAFETY: the handle is alive, and the attribute is a number.
        unsafe { checked!(self, SQLSetConnectAttrW(ATTR_AUTOCOMMIT, number(is_on.into()), 0)) }.map(drop)
    }

    /// Whether the driver knows that the server has gone.
    pub fn is_dead(&self) -> bool {
        let mut answer = 0_usize;
        // SAFETY: the handle is alive, and the attribute is a number. If the driver has none, it stays 0.
        unsafe {
            call!(self, SQLGetConnectAttrW(ATTR_CONNECTION_DEAD, (&raw mut answer).cast(), 0, null_mut()))
        };
        answer != 0
    }

    pub fn end_transaction(&self, commit: bool) -> OdbcResult<()> {
        let Handle { api, raw, .. } = &self.handle;
        // SAFETY: the handle is alive.
        self.handle.check(unsafe { (api.SQLEndTran)(HANDLE_DBC, *raw, (!commit).into()) }).map(drop)
    }

    /// Makes a call that [`Self::cancel`] can stop.
    pub(super) fn wait_for(&self, statement: &Handle, call: impl FnOnce() -> i16) -> i16 {
        *lock(&self.busy) = AtomicPtr::new(statement.raw);
        let code = call();
        *lock(&self.busy) = AtomicPtr::default();
        code
    }

    /// Asks the driver, from another thread, to stop the statement that is running, if one is.
    pub fn cancel(&self) {
        let busy = lock(&self.busy);
        let statement = busy.load(Ordering::Relaxed);
        if !statement.is_null() {
            // SAFETY: its owner cannot leave `wait_for` while the lock is held.
            unsafe { (self.handle.api.SQLCancel)(statement) };
        }
    }
}

impl Drop for ConnectionHandle {
    fn drop(&mut self) {
        // No driver may disconnect with a transaction open, and none must commit it.
        let _ = self.end_transaction(false);
        // SAFETY: the handle is alive, and its statements, which each kept it so, are gone.
        unsafe { call!(self, SQLDisconnect()) };
    }
}
