//! Stops panics at the border, and keeps their text for the host.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
    static PLACE: Cell<Option<String>> = const { Cell::new(None) };
    static LAST_PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs `body`. If it panics, prints nothing, keeps the text for [`take_panic`] and gives `None`.
pub fn guard<R>(body: impl FnOnce() -> R) -> Option<R> {
    install_hook();
    guard_with_hook_installed(body)
}

/// The text of the last panic that a barrier stopped on this thread, once.
pub fn take_panic() -> Option<String> {
    LAST_PANIC.try_with(Cell::take).ok().flatten()
}

#[inline(always)]
pub(super) fn guard_with_hook_installed<R>(body: impl FnOnce() -> R) -> Option<R> {
    let guarded = GUARDED.with(std::ptr::from_ref);
    // SAFETY: the cell has no destructor, so it lasts as long as this thread. Holding its address saves
    // a second look-up on each row, which in a shared library is a call.
    let guarded = unsafe { &*guarded };
    let outer = guarded.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(body)).map_err(keep_text).ok();
    guarded.set(outer);
    result
}

/// Silences panics inside a barrier. All others still go to the hook that was there before.
pub(super) fn install_hook() {
    static INSTALLED: Once = Once::new();
    // With `panic = "abort"` nothing is caught, and the printed text is all that the user gets.
    if cfg!(panic = "unwind") && !std::thread::panicking() {
        INSTALLED.call_once(|| {
            let before = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if GUARDED.get() {
                    let place = info.location().map(|place| format!("{}:{}", place.file(), place.line()));
                    let _ = PLACE.try_with(|last| last.set(place));
                } else {
                    before(info);
                }
            }));
        });
    }
}

#[cold]
fn keep_text(payload: Box<dyn Any + Send>) {
    let message = payload.downcast_ref::<String>().map(String::as_str);
    let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    let text = match PLACE.try_with(Cell::take) {
        Ok(Some(place)) => format!("panicked at {place}: {message}"),
        _ => format!("panicked: {message}"),
    };
    let _ = LAST_PANIC.try_with(|last| last.set(Some(text)));
    // A payload's own destructor may panic too.
    if let Err(second) = panic::catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        std::mem::forget(second);
    }
}
