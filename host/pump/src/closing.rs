//! The closing calls of a task's transforms, and what they write to the log.

use std::collections::HashSet;
use std::sync::Mutex;

use dtspump_core::caller::{Listener, LogLine};
use dtspump_core::error::Error;
use dtspump_core::mutex::lock;
use dtspump_plugin::sys::{HRESULT, S_OK};
use dtspump_plugin_host::{Instance, Place};

/// Each thread may have an instance of a transform. A line that several of them write is logged once, and
/// none is dropped, so the log is the same whichever instance saw a row.
#[derive(Default)]
pub struct Closing {
    helper_lines: Mutex<Vec<LogLine>>,
}

impl Closing {
    /// Closes a helper thread's instances. Their lines wait for those of the lead thread's.
    pub fn close_helper(&self, instances: Vec<Instance>, place: &Place) -> Result<(), Error> {
        let mut lines = Vec::new();
        let closed = close_each(instances, place, S_OK, &mut |line| lines.push(line));
        lock(&self.helper_lines).append(&mut lines);
        closed
    }

    /// Closes instances of the lead thread, once the helpers have ended. `result` is the task's.
    pub fn close_lead(
        &self,
        instances: Vec<Instance>,
        place: &Place,
        result: HRESULT,
        listener: &dyn Listener,
    ) -> Result<(), Error> {
        let mut logged = HashSet::new();
        let closed = close_each(instances, place, result, &mut |line| {
            listener.log(&line);
            logged.insert((line.transform, line.text));
        });
        for line in lock(&self.helper_lines).drain(..) {
            if logged.insert((line.transform.clone(), line.text.clone())) {
                listener.log(&line);
            }
        }
        closed
    }
}

/// Makes each closing call and releases each instance, whatever the others answer.
fn close_each(
    instances: Vec<Instance>,
    place: &Place,
    result: HRESULT,
    log: &mut dyn FnMut(LogLine),
) -> Result<(), Error> {
    instances.into_iter().map(|instance| instance.close(place, result, log)).fold(Ok(()), Result::and)
}
