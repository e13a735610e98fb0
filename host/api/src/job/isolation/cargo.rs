//! Arrays and schemas on their way between the processes.

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, SchemaRef};
use dtspump_core::arrow::size_of_values;
use dtspump_core::caller::{Reply, Request};
use dtspump_text::binary::guarded;

/// The part of a request or a reply that goes to another process in Arrow's own form.
pub enum Cargo<'a> {
    Schema(&'a mut SchemaRef),
    Rows(&'a mut RecordBatch),
}

impl<'a> Cargo<'a> {
    pub fn of_request(request: &'a mut Request) -> Option<Self> {
        match request {
            Request::Prepare(schema, _) => Some(Self::Schema(schema)),
            Request::Write { own, .. } => Some(Self::Rows(own)),
            _ => None,
        }
    }

    pub fn of_reply(reply: &'a mut Reply) -> Option<Self> {
        match reply {
            Reply::Schema(schema) => Some(Self::Schema(schema)),
            Reply::Rows(rows) => Some(Self::Rows(rows)),
            _ => None,
        }
    }

    pub fn pack(self, out: &mut Vec<u8>) -> Result<(), ArrowError> {
        match self {
            Self::Schema(schema) => StreamWriter::try_new(out, schema)?.finish(),
            Self::Rows(rows) => {
                out.reserve(rows.columns().iter().map(size_of_values).sum::<usize>() * 9 / 8 + 1024);
                let mut writer = StreamWriter::try_new(out, rows.schema_ref())?;
                writer.write(rows).and_then(|()| writer.finish())
            }
        }
    }

    /// An engine's arrays are validated, since a plugin may have spoilt them.
    pub fn unpack(self, bytes: Vec<u8>, is_from_engine: bool) -> Result<(), ArrowError> {
        // SAFETY: the caller's arrays are as sound as they would be for an engine in its own process, which
        // fails just the rows that are not UTF-8.
        let mut decoder = unsafe { StreamDecoder::new().with_skip_validation(!is_from_engine) };
        let found = guarded(|| decoder.decode(&mut bytes.into())).map_err(ArrowError::IpcError)?;
        let missing = || ArrowError::IpcError("the frame is cut short".into());
        match self {
            Self::Schema(schema) => *schema = decoder.schema().ok_or_else(missing)?,
            Self::Rows(rows) => *rows = found.ok_or_else(missing)?,
        }
        Ok(())
    }
}
