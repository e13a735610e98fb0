//! An `ArrowArrayStream` of the program's, as a source.

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use dtspump::stream::CStream;

use crate::border::{Text, required};
use crate::job::{JobHandle, set_up};

#[unsafe(no_mangle)]
extern "C" fn dtspump_job_arrow_source(
    job: Option<&JobHandle>,
    name: Text<'_>,
    stream: Option<&mut FFI_ArrowArrayStream>,
) {
    let stream = stream.map(|stream| std::mem::replace(stream, FFI_ArrowArrayStream::empty()));
    set_up(job, "dtspump_job_arrow_source", |job| {
        let name = name.get("name")?;
        // SAFETY: the program keeps to the header.
        let source = unsafe { CStream::new(required(stream, "stream")?) }
            .map_err(|cause| format!("stream {name}: {cause}"))?;
        Ok(job.source(name, source))
    });
}
