//! Isolated runs, and where their program is by default.

use std::path::PathBuf;
use std::time::Duration;

use dtspump::Isolation;
use dtspump_core::os;

use crate::border::Text;
use crate::job::{JobHandle, set_up};

fn default_program() -> PathBuf {
    let beside = os::own_binary().and_then(|file| Some(file.parent()?.parent()?.join("bin/dtspump")));
    beside.filter(|program| program.is_file()).unwrap_or_else(|| "dtspump".into())
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_isolate(job: Option<&JobHandle>, program: Text<'_>, seconds: f64) {
    set_up(job, "dtspump_job_isolate", |job| {
        let isolation = Isolation::new(program.path().unwrap_or_else(default_program));
        let limit =
            Duration::try_from_secs_f64(seconds).map_err(|_| format!("{seconds} is no number of seconds"))?;
        Ok(job.isolate(if seconds == 0.0 { isolation } else { isolation.time_limit(limit) }))
    });
}
