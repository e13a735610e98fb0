//! Sources and destinations that go row by row.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dtspump::sdk::ColumnType;
use dtspump::stream::arrow_array::RecordBatch;
use dtspump::stream::arrow_schema::SchemaRef;
use dtspump::stream::{BatchBuilder, BatchValues, Breakdown, Destination, Refusal, Source, StreamError};
use dtspump::{Column, Job};

use crate::border::{CArena, CText, UsageError, UserData, items, required, sized};
use crate::call::{Call, END, OK, REFUSE, STOP, WAIT};
use crate::job::{JobHandle, set_up};
use crate::value::{CPair, CValue};

/// A batch is as large as the job takes in one piece, since each piece costs two wakings of a thread.
const BATCH_BYTES: usize = 512 << 10;
const BATCH_ROWS: u64 = 16 << 10;

type ReadCallback = extern "C" fn(UserData, &mut Call, *mut CValue) -> c_int;
type WriteCallback = extern "C" fn(UserData, &mut Call, *const CValue, usize) -> c_int;

#[repr(C)]
struct CRowSource<'a> {
    size: usize,
    context: UserData,
    columns: *const [CText<'a>; 2],
    column_count: usize,
    read: Option<ReadCallback>,
}

#[repr(C)]
struct CRowDestination {
    size: usize,
    context: UserData,
    prepare: Option<extern "C" fn(UserData, &mut Call, *const CPair, usize) -> c_int>,
    write: Option<WriteCallback>,
    finish: Option<extern "C" fn(UserData, &mut Call) -> c_int>,
    may_refuse: c_int,
}

/// What a row source or destination needs in order to call the program.
struct CallbackState {
    context: UserData,
    call: Call,
    cancel: Arc<AtomicBool>,
}

impl CallbackState {
    fn new(context: UserData, job: &Job<'_>) -> Self {
        Self { context, call: Call::default(), cancel: job.cancel_flag() }
    }

    fn check(&mut self, code: c_int) -> Result<(), StreamError> {
        match code {
            OK => Ok(()),
            STOP => {
                self.cancel.store(true, Ordering::SeqCst);
                Err("the program stopped it".into())
            }
            _ => Err(self.call.error_message(code).into()),
        }
    }
}

struct RowSource {
    callbacks: CallbackState,
    read: ReadCallback,
    builder: BatchBuilder,
    row: Vec<CValue>,
    rows_read: u64,
    has_ended: bool,
}

impl Source for RowSource {
    fn schema(&self) -> SchemaRef {
        self.builder.schema()
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>, StreamError> {
        if self.has_ended {
            return Ok(None);
        }
        let (mut size, last_row) = (0, self.rows_read + BATCH_ROWS);
        while size < BATCH_BYTES
            && self.rows_read < last_row
            && !self.callbacks.cancel.load(Ordering::Relaxed)
        {
            self.row.fill(CValue::NULL);
            match (self.read)(self.callbacks.context, &mut self.callbacks.call, self.row.as_mut_ptr()) {
                OK => self.rows_read += 1,
                code @ (END | WAIT) => {
                    self.has_ended = code == END;
                    break;
                }
                code => self.callbacks.check(code)?,
            }
            for (column, cell) in self.row.iter().enumerate() {
                // SAFETY: what a row points at lasts until the next call.
                let pushed = match unsafe { cell.get() } {
                    Ok(value) => self.builder.push(column, value),
                    Err(cause) => Err(cause.into()),
                };
                if let Err(cause) = pushed {
                    let (row, name) = (self.rows_read, self.schema().field(column).name().clone());
                    return Err(format!("row {row}, column `{name}`: {cause}").into());
                }
                size = size.saturating_add(cell.length).saturating_add(8);
            }
        }
        self.builder.take().map(Some)
    }
}

struct RowDestination {
    callbacks: CallbackState,
    spec: CRowDestination,
    write: WriteCallback,
    /// The reader of each batch, once the columns are known.
    values: Option<BatchValues>,
    /// Whether the destination takes rejects, and so also the values that any other would refuse.
    takes_any_value: bool,
}

impl RowDestination {
    /// # Safety
    /// `spec` is null, or points at as many bytes as its `size` says.
    unsafe fn new(spec: *const CRowDestination, job: &Job<'_>) -> Result<Self, UsageError> {
        // SAFETY: the caller's promise.
        let spec = unsafe { sized(spec, "destination") }?;
        let (callbacks, write) = (CallbackState::new(spec.context, job), required(spec.write, "write")?);
        Ok(Self { callbacks, spec, write, values: None, takes_any_value: false })
    }

    fn refusal(&self, row: usize, message: String) -> StreamError {
        if self.may_refuse() {
            Refusal { row, message }.into()
        } else {
            Breakdown { rows: row, cause: message.into() }.into()
        }
    }
}

impl Destination for RowDestination {
    fn prepare(&mut self, schema: &SchemaRef) -> Result<(), StreamError> {
        let (columns, mut arena) =
            (self.values.insert(BatchValues::new(schema)?).columns(), CArena::default());
        let Some(prepare) = self.spec.prepare else { return Ok(()) };
        let code =
            prepare(self.callbacks.context, &mut self.callbacks.call, arena.columns(columns), columns.len());
        self.callbacks.check(code)
    }

    fn write(&mut self, batch: RecordBatch) -> Result<(), StreamError> {
        let values = self.values.as_mut().ok_or("it has no columns yet")?;
        let bad_row = values.load(&batch)?.into_iter().next().filter(|_| !self.takes_any_value);
        let width = batch.num_columns();
        let (mut cells, mut scratches) = (vec![CValue::NULL; width], vec![Vec::new(); width]);
        for row in 0..bad_row.as_ref().map_or(batch.num_rows(), |(row, _)| *row) {
            for (column, (cell, scratch)) in cells.iter_mut().zip(&mut scratches).enumerate() {
                *cell = match values.text(row, column) {
                    Some(text) => CValue::text(text),
                    None => CValue::lend(values.get(row, column), scratch),
                };
            }
            match (self.write)(self.callbacks.context, &mut self.callbacks.call, cells.as_ptr(), width) {
                OK => {}
                REFUSE => {
                    let mut message = self.callbacks.call.error_message(REFUSE);
                    if !self.may_refuse() {
                        message = format!("it refused a row ({message}); set `may_refuse` to allow that");
                    }
                    return Err(self.refusal(row, message));
                }
                code => self.callbacks.check(code).map_err(|cause| Breakdown { rows: row, cause })?,
            }
        }
        bad_row.map_or(Ok(()), |(row, message)| Err(self.refusal(row, message)))
    }

    fn may_refuse(&self) -> bool {
        self.spec.may_refuse != 0
    }

    fn finish(&mut self) -> Result<(), StreamError> {
        let code =
            self.spec.finish.map_or(OK, |finish| finish(self.callbacks.context, &mut self.callbacks.call));
        self.callbacks.check(code)
    }
}

fn column([name, written]: &[CText<'_>; 2]) -> Result<Column, UsageError> {
    let name = name.get("columns[].name")?.to_owned();
    let written = written.optional("columns[].type")?.unwrap_or("text");
    let ColumnType { data_type, nullable } =
        written.parse().map_err(|cause| format!("column `{name}`: {cause}"))?;
    Ok(Column { name, data_type, nullable })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_job_row_source(
    job: Option<&JobHandle>,
    name: CText<'_>,
    spec: *const CRowSource<'_>,
) {
    set_up(job, "dtspump_job_row_source", |job| {
        // SAFETY: the program keeps to the header.
        let spec = unsafe { sized(spec, "source") }?;
        // SAFETY: as above.
        let columns = required(unsafe { items(spec.columns, spec.column_count) }, "columns")?;
        let (callbacks, read) = (CallbackState::new(spec.context, &job), required(spec.read, "read")?);
        let builder = BatchBuilder::new(columns.iter().map(column).collect::<Result<_, _>>()?);
        let row = vec![CValue::NULL; columns.len()];
        let source = RowSource { callbacks, read, builder, row, rows_read: 0, has_ended: false };
        Ok(job.source(name.get("name")?, source))
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_job_row_destination(
    job: Option<&JobHandle>,
    name: CText<'_>,
    spec: *const CRowDestination,
) {
    set_up(job, "dtspump_job_row_destination", |job| {
        // SAFETY: the program keeps to the header.
        let destination = unsafe { RowDestination::new(spec, &job) }?;
        Ok(job.destination(name.get("name")?, destination))
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_job_row_rejects(
    job: Option<&JobHandle>,
    source: CText<'_>,
    spec: *const CRowDestination,
) {
    set_up(job, "dtspump_job_row_rejects", |job| {
        // SAFETY: the program keeps to the header.
        let destination = unsafe { RowDestination::new(spec, &job) }?;
        if destination.may_refuse() {
            return Err("rejects cannot be refused, so leave `may_refuse` 0".into());
        }
        Ok(job.rejects(source.get("source")?, RowDestination { takes_any_value: true, ..destination }))
    });
}
