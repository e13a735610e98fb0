//! Ctrl-C, the signals of a failed write, and the signals of a crash.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::{io, mem, ptr};

use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM, SIGTRAP};

/// Makes a write to a broken pipe, or past `ulimit -f`, an error and not the end of the process, on this thread
/// and those that it starts.
pub fn block_write_signals() {
    // SAFETY: the set is live, and is filled in before it is read.
    unsafe {
        let mut signals = mem::zeroed();
        libc::sigemptyset(&mut signals);
        libc::sigaddset(&mut signals, libc::SIGPIPE);
        libc::sigaddset(&mut signals, libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, ptr::null_mut());
    }
}

/// Makes a write past `ulimit -f` an error on every thread, and not the end of the process. It also lets the
/// process learn how its children end, even if it was started with that turned off.
pub fn prepare_signals() {
    // SAFETY: the calls take no pointers.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }
}

/// From now on, Ctrl-C and SIGTERM set `flag` and do not end the process. Any number of flags may be set so.
pub fn set_on_interrupt(flag: &Arc<AtomicBool>) -> io::Result<()> {
    [SIGINT, SIGTERM].into_iter().try_for_each(|it| signal_hook::flag::register(it, flag.clone()).map(drop))
}

/// Has a thread that crashes or calls `exit` call `hook` first. The hook may do only what a signal handler may.
pub fn call_before_dying(hook: fn()) {
    static HOOK: OnceLock<fn()> = OnceLock::new();
    extern "C" fn on_exit() {
        HOOK.get().inspect(|hook| hook());
    }
    extern "C" fn on_signal(signal: libc::c_int) {
        on_exit();
        // SAFETY: both are safe in a handler. The signal ends the process as the handler returns.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    HOOK.get_or_init(|| hook);
    // SAFETY: zeroes are an action with an empty mask, and the handler does only what a handler may.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_signal as extern "C" fn(libc::c_int) as usize;
        // Rust gives each of its threads a second stack, on which this runs after the first has overflowed.
        action.sa_flags = libc::SA_ONSTACK;
        for signal in [SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP] {
            libc::sigaction(signal, &action, ptr::null_mut());
        }
        libc::atexit(on_exit);
    }
}

/// The name of a signal that ends a process, and what it usually means.
pub(super) fn describe_signal(signal: i32) -> String {
    let known = match signal {
        SIGSEGV => "SIGSEGV: a bad pointer or a stack overflow",
        SIGBUS => "SIGBUS: a bad pointer",
        SIGABRT => "SIGABRT: abort, an uncaught exception, a failed assertion or a spoilt heap",
        SIGFPE => "SIGFPE: an integer division by zero, or one that overflows",
        SIGILL => "SIGILL: a trap or an illegal instruction",
        SIGTRAP => "SIGTRAP: a trap",
        libc::SIGKILL => "SIGKILL: killed by another program, or for want of memory",
        libc::SIGXCPU => "SIGXCPU: the limit on processor time",
        _ => return format!("signal {signal}"),
    };
    known.into()
}
