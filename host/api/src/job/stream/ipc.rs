//! Arrays and schemas in Arrow's IPC form, on their way to or from an isolated engine.

use std::io;

use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use dtspump_core::arrow::size_of_values;
use dtspump_core::caller::ArrowPayload;
use dtspump_core::error::decoding;

pub fn write_ipc(payload: ArrowPayload<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    let written = match payload {
        ArrowPayload::Schema(schema) => StreamWriter::try_new(out, schema).and_then(|mut it| it.finish()),
        ArrowPayload::Rows(rows) => {
            out.reserve(rows.columns().iter().map(size_of_values).sum::<usize>() * 9 / 8 + 1024);
            StreamWriter::try_new(out, rows.schema_ref())
                .and_then(|mut it| it.write(rows).and_then(|()| it.finish()))
        }
    };
    written.map_err(io::Error::other)
}

/// Fills in a payload from its bytes. An engine's arrays are validated, since a plugin may have corrupted them.
pub fn read_ipc(payload: ArrowPayload<'_>, bytes: Vec<u8>, is_from_engine: bool) -> io::Result<()> {
    // SAFETY: the caller's arrays are as sound as they would be for an engine in its own process, which
    // fails just the rows that are not UTF-8.
    let mut decoder = unsafe { StreamDecoder::new().with_skip_validation(!is_from_engine) };
    let found = decoding(|| decoder.decode(&mut bytes.into())).map_err(io::Error::other)?;
    let missing = || io::Error::other("the frame is cut short");
    match payload {
        ArrowPayload::Schema(schema) => *schema = decoder.schema().ok_or_else(missing)?,
        ArrowPayload::Rows(rows) => *rows = found.ok_or_else(missing)?,
    }
    Ok(())
}
