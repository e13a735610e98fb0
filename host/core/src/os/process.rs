//! The running process: its threads, limits, heap, arguments and end.

use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

/// A number, never 0, that no other live thread has. A signal handler may ask for it.
pub(crate) fn thread_id() -> u64 {
    // SAFETY: it takes nothing, and only reads a register.
    unsafe { libc::pthread_self() as u64 }
}

pub(super) fn resource_limit(resource: libc::c_int) -> libc::rlim_t {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is live, and is all that the call writes.
    unsafe { libc::getrlimit(resource as _, &mut limit) };
    limit.rlim_cur
}

/// Whether the process has a limit on its memory or its processor time, at which it would die.
pub fn has_fatal_limit() -> bool {
    let resources = [libc::RLIMIT_AS, libc::RLIMIT_DATA, libc::RLIMIT_CPU];
    resources.into_iter().any(|resource| resource_limit(resource as _) != libc::RLIM_INFINITY)
}

/// The bytes that `malloc` has handed out and not had back, if it says.
pub fn heap_in_use() -> Option<i64> {
    // Small blocks in this thread's cache count as in use. Filling the cache makes that a constant.
    for size in (24..=1032).step_by(16) {
        // SAFETY: it takes no pointers.
        let blocks = std::hint::black_box([size; 32].map(|size| unsafe { libc::malloc(size) }));
        // SAFETY: each block is freed once, and never touched.
        blocks.into_iter().for_each(|block| unsafe { libc::free(block) });
    }
    // SAFETY: it takes nothing. Its newer twin, with wider fields, would rule out older systems.
    #[cfg(target_env = "gnu")]
    let bytes = Some(unsafe { libc::mallinfo() }).map(|it| i64::from(it.uordblks) + i64::from(it.hblkhd));
    #[cfg(not(target_env = "gnu"))]
    let bytes = None;
    bytes.filter(|&bytes| bytes > 0)
}

/// The library or program that this code was loaded from. Unlike `dladdr`, the kernel gives its whole path.
pub fn own_binary() -> Option<PathBuf> {
    let (maps, here) = (fs::read("/proc/self/maps").ok()?, (own_binary as *const ()).addr());
    String::from_utf8_lossy(&maps).lines().find_map(|line| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let addresses = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        Some(line[line.find('/').filter(|_| addresses.contains(&here))?..].into())
    })
}

/// Hides secrets in the arguments that `ps` shows for this process: the bytes that `find` gives for each argument
/// become stars. Copies that were taken before stay whole. It gives `None` if the system does not allow it.
pub fn hide_in_arguments(find: impl Fn(&str) -> Vec<Range<usize>>) -> Option<()> {
    // The 48th and 49th fields bound the arguments. The second is the program's name, in brackets.
    let status = fs::read("/proc/self/stat").ok()?;
    let status = String::from_utf8_lossy(&status);
    let mut bounds = status.rsplit_once(')')?.1.split_whitespace().skip(45).map_while(|it| it.parse().ok());
    let (start, end): (u64, u64) = (bounds.next()?, bounds.next()?);

    let memory = File::options().read(true).write(true).open("/proc/self/mem").ok()?;
    let mut arguments = vec![0; end.checked_sub(start)? as usize];
    memory.read_exact_at(&mut arguments, start).ok()?;
    for word in arguments.split_mut(|&byte| byte == 0) {
        // One byte stands for each that is not ASCII, so that the places fit.
        let text =
            String::from_iter(word.iter().map(|&byte| if byte.is_ascii() { byte.into() } else { '_' }));
        find(str::from_utf8(word).unwrap_or(&text)).into_iter().for_each(|place| word[place].fill(b'*'));
    }
    memory.write_all_at(&arguments, start).ok()
}

/// Writes out what C code has printed and still holds in its buffers.
pub fn flush_c_streams() {
    // SAFETY: a null pointer asks for every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Ends the process, and runs no exit handlers.
pub fn exit_at_once(code: u8) -> ! {
    signal_hook::low_level::exit(code.into())
}
