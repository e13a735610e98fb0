//! A job's variables and switches.

use std::ffi::c_int;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use dtspump::{DataType, Isolation, Start};
use dtspump_core::os;
use dtspump_runtime::convert::{Rules, convert};

use crate::border::{CText, required};
use crate::job::{JobHandle, set_up};
use crate::value::CValue;

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_job_variable(
    job: Option<&JobHandle>,
    name: CText<'_>,
    data_type: CText<'_>,
    value: CValue,
) {
    set_up(job, "dtspump_job_variable", |job| {
        let (name, mut scratch) = (name.get("name")?, Vec::new());
        let explain = |cause: &dyn std::fmt::Display| format!("variable `{name}`: {cause}");
        // SAFETY: the value is lent for the call.
        let mut value = unsafe { value.get() }.map_err(|cause| explain(&cause))?;
        if let Some(data_type) = data_type.optional("type")? {
            let data_type = data_type.parse::<DataType>().map_err(|cause| explain(&cause))?;
            value = convert(value, data_type, &Rules::default(), &mut scratch)
                .map_err(|cause| explain(&cause))?;
        }
        Ok(job.variable(name, value))
    });
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_task(job: Option<&JobHandle>, name: CText<'_>) {
    set_up(job, "dtspump_job_task", |job| Ok(job.task(name.get("name")?)));
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_threads(job: Option<&JobHandle>, threads: usize) {
    set_up(job, "dtspump_job_threads", |job| {
        Ok(job.threads(NonZeroUsize::new(threads).ok_or("a job needs at least 1")?))
    });
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_compile_plugins(job: Option<&JobHandle>, allowed: c_int) {
    set_up(job, "dtspump_job_compile_plugins", |job| Ok(job.compile_plugins(allowed != 0)));
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_search_plugins(job: Option<&JobHandle>, allowed: c_int) {
    set_up(job, "dtspump_job_search_plugins", |job| Ok(job.search_plugins(allowed != 0)));
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_resume(job: Option<&JobHandle>) {
    set_up(job, "dtspump_job_resume", |job| Ok(job.start(Start::Resume)));
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_restart(job: Option<&JobHandle>) {
    set_up(job, "dtspump_job_restart", |job| Ok(job.start(Start::Restart)));
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_retry(job: Option<&JobHandle>, file: CText<'_>) {
    set_up(job, "dtspump_job_retry", |job| {
        Ok(job.start(Start::Retry(required(file.path(), "rejects_file")?)))
    });
}

fn default_program() -> PathBuf {
    let beside = os::own_binary().and_then(|file| Some(file.parent()?.parent()?.join("bin/dtspump")));
    beside.filter(|program| program.is_file()).unwrap_or_else(|| "dtspump".into())
}

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_isolate(job: Option<&JobHandle>, program: CText<'_>, seconds: f64) {
    set_up(job, "dtspump_job_isolate", |job| {
        let isolation = Isolation::new(program.path().unwrap_or_else(default_program));
        let limit =
            Duration::try_from_secs_f64(seconds).map_err(|_| format!("{seconds} is no number of seconds"))?;
        Ok(job.isolate(if seconds == 0.0 { isolation } else { isolation.time_limit(limit) }))
    });
}
