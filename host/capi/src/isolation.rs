//! Isolated runs, and where their program is by default.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dtspump::Isolation;

use crate::border::Text;
use crate::job::{JobHandle, set_up};

/// The file that this code was loaded from. Unlike `dladdr`, the kernel gives its whole path.
fn own_file() -> Option<PathBuf> {
    let (maps, here) = (fs::read("/proc/self/maps").ok()?, (own_file as *const ()).addr());
    String::from_utf8_lossy(&maps).lines().find_map(|line| {
        let (start, end) = line.split_once(' ')?.0.split_once('-')?;
        let addresses = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        Some(line[line.find('/').filter(|_| addresses.contains(&here))?..].into())
    })
}

fn default_program() -> PathBuf {
    let beside = own_file().and_then(|file| Some(file.parent()?.parent()?.join("bin/dtspump")));
    beside.filter(|program| program.is_file()).unwrap_or_else(|| "dtspump".into())
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_isolate(job: Option<&JobHandle>, program: Text<'_>, seconds: f64) {
    set_up(job, "dtspump_job_isolate", |job| {
        let isolation = Isolation::new(program.path().map_or_else(default_program, Path::to_owned));
        let limit =
            Duration::try_from_secs_f64(seconds).map_err(|_| format!("{seconds} is no number of seconds"))?;
        Ok(job.isolate(if seconds == 0.0 { isolation } else { isolation.time_limit(limit) }))
    });
}
