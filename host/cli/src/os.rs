//! Child processes and fatal signals on Linux. This is the command's: the library may do none of it.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};
use std::{io, mem, ptr, thread};

use dtspump::crash::{self, CrashRecord, Death};
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGKILL, SIGSEGV, SIGTERM, SIGTRAP};

pub struct Child(libc::pid_t);

/// Splits the process, which must have one thread. The child gets `None`: it keeps `record`, and does not
/// outlive its parent.
pub fn fork(record: &CrashRecord) -> io::Result<Option<Child>> {
    // SAFETY: with one thread, the child inherits no lock that is held. The other calls take no pointers.
    unsafe {
        // If it came in ignored, the child's status would be thrown away.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        let parent = libc::getpid();
        match libc::fork() {
            -1 => return Err(io::Error::last_os_error()),
            0 => libc::prctl(libc::PR_SET_PDEATHSIG, SIGKILL),
            child => return Ok(Some(Child(child))),
        };
        if libc::getppid() != parent {
            libc::raise(SIGKILL);
        }
    }
    record.keep();
    note_the_thread_that_dies();
    Ok(None)
}

/// Makes a write past `ulimit -f` an error that names its file, in place of the end of the process.
pub fn ignore_the_file_size_signal() {
    // SAFETY: it takes no pointers.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

pub fn note_the_thread_that_dies() {
    extern "C" fn on_exit() {
        crash::blame_this_thread();
    }
    extern "C" fn on_signal(signal: libc::c_int) {
        crash::blame_this_thread();
        // SAFETY: both are safe in a handler. The signal ends the process as the handler returns.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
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

/// Whether a process ended because it was asked to.
pub fn is_interruption(death: Death) -> bool {
    matches!(death, Death::Signal(SIGINT | SIGTERM))
}

/// Ends a child at once. Its exit handlers are the parent's, or those of a plugin that may have spoilt memory.
pub fn end_child() -> ! {
    // SAFETY: a null pointer asks for every C stream to be flushed.
    unsafe { libc::fflush(ptr::null_mut()) };
    signal_hook::low_level::exit(0)
}

/// Throws away all that this process writes to standard output and standard error.
pub fn discard_output() -> io::Result<()> {
    let nowhere = File::options().write(true).open("/dev/null")?;
    for descriptor in [libc::STDOUT_FILENO, libc::STDERR_FILENO] {
        // SAFETY: the descriptor stays open, and only leads elsewhere.
        unsafe { libc::dup2(nowhere.as_raw_fd(), descriptor) };
    }
    Ok(())
}

impl Child {
    /// From now on, Ctrl-C and SIGTERM go to the child in place of this process.
    pub fn pass_on_interruptions(&self) -> io::Result<()> {
        let id = self.0;
        [SIGINT, SIGTERM].into_iter().try_for_each(|signal| {
            // SAFETY: `kill` is safe in a handler.
            unsafe { signal_hook::low_level::register(signal, move || _ = libc::kill(id, signal)) }.map(drop)
        })
    }

    /// Waits for its end. At the `limit`, it is killed.
    pub fn wait(self, limit: Option<Duration>) -> Death {
        let (start, mut status) = (Instant::now(), 0);
        let flags = if limit.is_some() { libc::WNOHANG } else { 0 };
        // SAFETY: the process is our child and has not been waited for, so the id is still its own.
        unsafe {
            while libc::waitpid(self.0, &mut status, flags) != self.0 {
                if let Some(limit) = limit.filter(|&limit| start.elapsed() >= limit) {
                    libc::kill(self.0, SIGKILL);
                    libc::waitpid(self.0, &mut status, 0);
                    return Death::TimeLimit(limit);
                }
                thread::sleep(Duration::from_millis(1));
            }
        }
        if libc::WIFSIGNALED(status) {
            Death::Signal(libc::WTERMSIG(status))
        } else {
            Death::Exit(libc::WEXITSTATUS(status))
        }
    }
}
