//! Sources and destinations that go row by row.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dtspump::sdk::ColumnType;
use dtspump::stream::arrow_array::RecordBatch;
use dtspump::stream::arrow_schema::SchemaRef;
use dtspump::stream::{BatchBuilder, BatchValues, Breakdown, Destination, Refusal, Source, StreamError};
use dtspump::{Column, Job};

use crate::border::{Context, Loans, Mistake, Text, items, required, sized};
use crate::call::{Call, END, OK, REFUSE, STOP, WAIT};
use crate::job::{JobHandle, set_up};
use crate::value::{CValue, Pair};

/// A batch is as large as the job takes in one piece, since each piece costs two wakings of a thread.
const BATCH_BYTES: usize = 512 << 10;
const BATCH_ROWS: u64 = 16 << 10;

type Read = extern "C" fn(Context, &mut Call, *mut CValue) -> c_int;
type Write = extern "C" fn(Context, &mut Call, *const CValue, usize) -> c_int;

#[repr(C)]
struct CRowSource<'a> {
    size: usize,
    context: Context,
    columns: *const [Text<'a>; 2],
    column_count: usize,
    read: Option<Read>,
}

#[repr(C)]
struct CRowDestination {
    size: usize,
    context: Context,
    prepare: Option<extern "C" fn(Context, &mut Call, *const Pair, usize) -> c_int>,
    write: Option<Write>,
    finish: Option<extern "C" fn(Context, &mut Call) -> c_int>,
    may_refuse: c_int,
}

/// The program's end of a stream.
struct Party {
    context: Context,
    call: Call,
    cancel: Arc<AtomicBool>,
}

impl Party {
    fn new(context: Context, job: &Job<'_>) -> Self {
        Self { context, call: Call::default(), cancel: job.cancel_flag() }
    }

    fn check(&mut self, answer: c_int) -> Result<(), StreamError> {
        match answer {
            OK => Ok(()),
            STOP => {
                self.cancel.store(true, Ordering::SeqCst);
                Err("the program stopped it".into())
            }
            _ => Err(self.call.complaint(answer).into()),
        }
    }
}

struct RowSource {
    party: Party,
    read: Read,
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
        while size < BATCH_BYTES && self.rows_read < last_row && !self.party.cancel.load(Ordering::Relaxed) {
            self.row.fill(CValue::NULL);
            match (self.read)(self.party.context, &mut self.party.call, self.row.as_mut_ptr()) {
                OK => self.rows_read += 1,
                answer @ (END | WAIT) => {
                    self.has_ended = answer == END;
                    break;
                }
                answer => self.party.check(answer)?,
            }
            for (column, cell) in self.row.iter().enumerate() {
                // SAFETY: what a row points at lasts until the next call.
                let pushed = match unsafe { cell.get() } {
                    Ok(value) => self.builder.push(column, value),
                    Err(cause) => Err(cause.into()),
                };
                if let Err(cause) = pushed {
                    let (row, schema) = (self.rows_read, self.schema());
                    return Err(
                        format!("row {row}, column `{}`: {cause}", schema.field(column).name()).into()
                    );
                }
                size = size.saturating_add(cell.length).saturating_add(8);
            }
        }
        self.builder.take().map(Some)
    }
}

struct RowDestination {
    party: Party,
    spec: CRowDestination,
    write: Write,
    /// `None` until the columns are known.
    values: Option<BatchValues>,
    /// Whether it takes rejects, which may have failed over the very values that another could not be given.
    takes_any_value: bool,
}

impl RowDestination {
    /// # Safety
    /// As for [`sized`].
    unsafe fn new(spec: *const CRowDestination, job: &Job<'_>) -> Result<Self, Mistake> {
        // SAFETY: the caller's promise.
        let spec = unsafe { sized(spec, "destination") }?;
        Ok(Self {
            party: Party::new(spec.context, job),
            write: required(spec.write, "write")?,
            spec,
            values: None,
            takes_any_value: false,
        })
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
        let (columns, mut loans) =
            (self.values.insert(BatchValues::new(schema)?).columns(), Loans::default());
        let Some(prepare) = self.spec.prepare else { return Ok(()) };
        let answer = prepare(self.party.context, &mut self.party.call, loans.columns(columns), columns.len());
        self.party.check(answer)
    }

    fn write(&mut self, batch: RecordBatch) -> Result<(), StreamError> {
        let values = self.values.as_mut().ok_or("it has no columns yet")?;
        let flaw = values.load(&batch)?.into_iter().next().filter(|_| !self.takes_any_value);
        let width = batch.num_columns();
        let (mut cells, mut scratches) = (vec![CValue::NULL; width], vec![Vec::new(); width]);
        for row in 0..flaw.as_ref().map_or(batch.num_rows(), |(row, _)| *row) {
            for (column, (cell, scratch)) in cells.iter_mut().zip(&mut scratches).enumerate() {
                *cell = match values.text(row, column) {
                    Some(text) => CValue::text(text),
                    None => CValue::lend(values.get(row, column), scratch),
                };
            }
            match (self.write)(self.party.context, &mut self.party.call, cells.as_ptr(), width) {
                OK => {}
                REFUSE => {
                    let mut message = self.party.call.complaint(REFUSE);
                    if !self.may_refuse() {
                        message = format!("it refused a row ({message}); set `may_refuse` to allow that");
                    }
                    return Err(self.refusal(row, message));
                }
                answer => self.party.check(answer).map_err(|cause| Breakdown { rows: row, cause })?,
            }
        }
        flaw.map_or(Ok(()), |(row, message)| Err(self.refusal(row, message)))
    }

    fn may_refuse(&self) -> bool {
        self.spec.may_refuse != 0
    }

    fn finish(&mut self) -> Result<(), StreamError> {
        let answer = self.spec.finish.map_or(OK, |finish| finish(self.party.context, &mut self.party.call));
        self.party.check(answer)
    }
}

fn column([name, written]: &[Text<'_>; 2]) -> Result<Column, Mistake> {
    let name = name.get("columns[].name")?.to_owned();
    let written = written.optional("columns[].type")?.unwrap_or("text");
    let ColumnType { data_type, nullable } =
        written.parse().map_err(|cause| format!("column `{name}`: {cause}"))?;
    Ok(Column { name, data_type, nullable })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_job_row_source(
    job: Option<&JobHandle>,
    name: Text<'_>,
    spec: *const CRowSource<'_>,
) {
    set_up(job, "dtspump_job_row_source", |job| {
        // SAFETY: the program keeps to the header.
        let spec = unsafe { sized(spec, "source") }?;
        // SAFETY: as above.
        let columns = required(unsafe { items(spec.columns, spec.column_count) }, "columns")?;
        let source = RowSource {
            party: Party::new(spec.context, &job),
            read: required(spec.read, "read")?,
            builder: BatchBuilder::new(columns.iter().map(column).collect::<Result<_, _>>()?),
            row: vec![CValue::NULL; columns.len()],
            rows_read: 0,
            has_ended: false,
        };
        Ok(job.source(name.get("name")?, source))
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dtspump_job_row_destination(
    job: Option<&JobHandle>,
    name: Text<'_>,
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
    source: Text<'_>,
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
