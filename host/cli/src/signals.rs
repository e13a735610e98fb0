//! Ctrl-C and SIGTERM: cancel the run, and end it by force if it does not stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use dtspump::{Error, Report, process};

use super::terminal::{Label, say};
use super::{Exit, print_json};

/// How long a cancelled run has to end, and how long cleaning up after a killed child may take.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
/// The time within which several signals are one request: `timeout` sends to a process and then to its group.
const DEBOUNCE: Duration = Duration::from_millis(100);
/// How long the last message may take, since standard error may be a full pipe.
const LAST_MESSAGE_LIMIT: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Set by whichever thread reports the end, so that `--json` prints one object.
static IS_REPORTING: AtomicBool = AtomicBool::new(false);

/// Has a first signal set `cancel`. To end the run by force, it sets `kill_child` if the run is in a child
/// process, and otherwise ends this process.
pub fn handle_interrupts(
    cancel: &Arc<AtomicBool>,
    kill_child: Option<Arc<AtomicBool>>,
    json: bool,
) -> io::Result<()> {
    let signalled = Arc::default();
    process::set_on_interrupt(cancel).and_then(|()| process::set_on_interrupt(&signalled))?;
    let escalate = move || {
        wait_until(Duration::MAX, || signalled.load(Ordering::SeqCst));
        thread::sleep(DEBOUNCE);
        signalled.store(false, Ordering::SeqCst);
        wait_until(GRACE_PERIOD, || signalled.load(Ordering::SeqCst));
        if let Some(kill_child) = kill_child {
            kill_child.store(true, Ordering::SeqCst);
            // The main thread now reports the end, unless it is stuck on a full pipe.
            thread::sleep(GRACE_PERIOD);
        }
        exit_by_force(json)
    };
    thread::Builder::new().name("signals".into()).spawn(escalate).map(drop)
}

/// Takes the right to report how the run ended. If the process is already being ended, it waits for that.
pub fn claim_final_report() {
    while IS_REPORTING.swap(true, Ordering::SeqCst) {
        thread::park();
    }
}

fn exit_by_force(json: bool) -> ! {
    let reporter = (!IS_REPORTING.swap(true, Ordering::SeqCst)).then(|| {
        thread::spawn(move || {
            if json {
                print_json(&Report::failed(Error::Killed));
            }
            say(Label::ERROR, &Error::Killed.to_string());
        })
    });
    wait_until(LAST_MESSAGE_LIMIT, || reporter.as_ref().is_some_and(|it| it.is_finished()));
    process::exit_mid_run(Exit::TaskFailed as u8)
}

fn wait_until(limit: Duration, is_over: impl Fn() -> bool) {
    let start = Instant::now();
    while start.elapsed() < limit && !is_over() {
        thread::sleep(POLL_INTERVAL);
    }
}
