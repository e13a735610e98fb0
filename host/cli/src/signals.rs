//! Ctrl-C and SIGTERM: cancel the run, and end the process if the run does not answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use dtspump::{Error, Report};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::terminal::{Tone, say};
use super::{Exit, print_json};

/// How long a cancelled run has to wind up.
const PATIENCE: Duration = Duration::from_secs(2);
/// Signals closer together than this are one request: `timeout` sends to a process and then to its group.
const ECHO: Duration = Duration::from_millis(100);
/// How long the last words may take, since standard error may be a full pipe.
const LAST_WORDS: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(10);

/// Set by whichever thread reports the end, so that `--json` prints one object.
static ENDING: AtomicBool = AtomicBool::new(false);

pub fn watch(cancel: Arc<AtomicBool>, json: bool) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let watch = move || {
        signals.forever().next();
        cancel.store(true, Ordering::SeqCst);
        thread::sleep(ECHO);
        signals.pending().for_each(drop);
        wait_until(PATIENCE, || signals.pending().next().is_some());
        end_now(json)
    };
    thread::Builder::new().name("signals".into()).spawn(watch).map(drop)
}

/// Called when the run has returned. If the process is already being ended, it waits for that.
pub fn claim_the_ending() {
    while ENDING.swap(true, Ordering::SeqCst) {
        thread::park();
    }
    dtspump::crash::note_the_end();
}

fn end_now(json: bool) -> ! {
    let is_ours = !ENDING.swap(true, Ordering::SeqCst);
    dtspump::crash::note_the_end();
    dtspump::remove_unfinished_files();
    let speaker = thread::spawn(move || {
        if is_ours {
            if json {
                print_json(&Report::failed(Error::Cancelled));
            }
            say(
                Tone::Error,
                "the run was cancelled, and ended by force; what it had not committed is undone",
            );
        }
    });
    wait_until(LAST_WORDS, || is_ours && speaker.is_finished());
    // No exit handlers: they would tear down a plugin that is still running.
    signal_hook::low_level::exit(Exit::TaskFailed as i32)
}

fn wait_until(limit: Duration, mut is_over: impl FnMut() -> bool) {
    let start = Instant::now();
    while start.elapsed() < limit && !is_over() {
        thread::sleep(POLL);
    }
}
