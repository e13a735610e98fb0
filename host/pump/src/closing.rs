//! The closing calls of a task's transforms, and what they write to the log.

use std::collections::HashSet;

use dtspump_core::error::Error;
use dtspump_core::mutex::lock;
use dtspump_plugin::sys::{HRESULT, S_OK};
use dtspump_runtime::instance::Instance;
use dtspump_runtime::protocol::TransformChain;

use crate::stages::Stages;

/// Merges what the instances on all threads log as they close. A line that several of them write is logged once, and
/// none is dropped, so the log is the same whichever instance saw a row.
impl Stages<'_> {
    /// Closes a helper thread's instances. Their lines wait for those of the lead thread's.
    pub fn close_helper(&self, transforms: &mut TransformChain) -> Result<(), Error> {
        let mut lines = Vec::new();
        let closed = transforms.close(|_| true, S_OK, &mut |line| lines.push(line));
        lock(&self.helper_lines).append(&mut lines);
        Ok(closed?)
    }

    /// Closes the lead thread's instances for which `is_due` holds, once the helpers have ended. `result` is the task's.
    pub fn close_lead(
        &self,
        transforms: &mut TransformChain,
        is_due: impl Fn(&Instance) -> bool,
        result: HRESULT,
    ) -> Result<(), Error> {
        let mut logged = HashSet::new();
        let closed = transforms.close(is_due, result, &mut |line| {
            self.listener.log(&line);
            logged.insert((line.transform, line.text));
        });
        for line in lock(&self.helper_lines).drain(..) {
            if logged.insert((line.transform.clone(), line.text.clone())) {
                self.listener.log(&line);
            }
        }
        Ok(closed?)
    }
}
