//! Sources and destinations: the traits that the pump drives.

pub mod names;

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dtspump_package::{Located, Location, ResolvedTask, TextOptions, path_of};
use dtspump_runtime::convert::Spelling;
use dtspump_runtime::variables::Variables;

use crate::caller::{Caller, Listener};
use crate::database::{Capabilities, IfMissing, Session};
use crate::error::{Error, RowError};
use crate::report::QueryCounts;
use crate::rows::{Chunk, ColumnMapping, ColumnSchema, Encoded, Slot, Syntax};
pub use crate::rows::{ChunkFile, Decoder, Encoder};
use crate::{database, os};

/// An open destination with its shape, or why it did not open.
pub type DestinationResult = Result<(Shape, Box<dyn Destination>), Error>;

/// The connectors of this build. The engine reaches them only through this trait.
pub trait Connectors: Sync {
    fn open_source(&self, context: &Context<'_>) -> Result<Source, Error>;
    /// Looks at the task's destination, and changes nothing.
    fn open_destination(&self, context: &Context<'_>) -> DestinationResult;
    /// Opens a session whose statements stop when `cancel` is set.
    fn connect(
        &self,
        database: &Located<Location>,
        if_missing: IfMissing,
        cancel: &Arc<AtomicBool>,
    ) -> Result<Box<dyn Session>, Error>;
    /// What a location's database can do, or [`Capabilities::BASELINE`] if it is no database of this build.
    fn capabilities(&self, location: &Location) -> Capabilities;
}

/// What a connector gets from the run.
pub struct Context<'a> {
    pub connectors: &'static dyn Connectors,
    pub task: &'a ResolvedTask,
    pub variables: &'a Variables,
    pub listener: &'a dyn Listener,
    /// The calling thread, which has the job's streams.
    pub caller: Option<&'a Arc<Caller>>,
    pub cancel: &'a Arc<AtomicBool>,
    /// The most threads to work on.
    pub threads: usize,
    /// In a preview, the source row at which a look for keys or types may stop. The source may be endless.
    pub look_ahead: Option<u64>,
}

impl<'a> Context<'a> {
    /// A context in which to inspect a task's source or destination, with one thread, no streams and no notices.
    pub fn quiet(
        connectors: &'static dyn Connectors,
        task: &'a ResolvedTask,
        variables: &'a Variables,
        cancel: &'a Arc<AtomicBool>,
    ) -> Self {
        let listener = &();
        Self { connectors, task, variables, listener, caller: None, cancel, threads: 1, look_ahead: None }
    }

    /// The bytes that a source aims to put in a chunk.
    pub fn chunk_bytes(&self) -> usize {
        self.connectors.capabilities(&self.task.destination).chunk_bytes
    }
}

/// Fails if the run has been cancelled.
pub fn check_cancel(cancel: &AtomicBool) -> Result<(), Error> {
    if cancel.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
}

/// The part of reading that must happen in order. One thread at a time calls it.
pub trait Reader: Send {
    /// Fills `chunk` with the next rows, or with bytes for the [`Decoder`], and sets `is_last` at the end.
    ///
    /// The call returns within a moment, if need be with no rows, so that the pump can be stopped.
    fn read(&mut self, chunk: &mut Chunk) -> Result<(), Error>;
    /// The fields of the source's [`Slot::Array`]s, if the source is a stream.
    fn stream_schema(&self) -> Option<arrow_schema::Schema> {
        None
    }
    /// Tells a stream which columns are read. The others will never be asked for.
    fn narrow(&mut self, _is_read: &dyn Fn(Slot) -> bool) -> Result<(), Error> {
        Ok(())
    }
}

/// How the rows of a source are put in a rejects file.
pub trait RejectFormat: Send {
    fn extension(&self) -> &str;
    fn write_header(&mut self, out: &mut Vec<u8>) -> io::Result<()>;
    fn write_row(&mut self, chunk: &Chunk, row: usize, out: &mut Vec<u8>) -> io::Result<()>;
    /// The line on which a row starts, if the source has lines. Rows are asked for in order.
    fn line_of(&mut self, chunk: &Chunk, row: usize) -> Option<u64>;
}

/// An open source.
pub struct Source {
    /// The source's name, as messages show it.
    pub name: String,
    /// The source's columns, and where its chunks keep each.
    pub columns: Vec<(ColumnSchema, Slot)>,
    /// The syntax of the chunks' records, if the source is delimited text.
    pub syntax: Option<Syntax>,
    /// The name of the source's encoding, if it is a text file.
    pub encoding: Option<&'static str>,
    /// How the source's text spells numbers and dates.
    pub spelling: Spelling,
    /// The line on which the first chunk starts.
    pub first_line: u64,
    pub bytes_total: Option<u64>,
    pub reader: Box<dyn Reader>,
    pub decoder: Option<Box<dyn Decoder>>,
    pub rejects: Box<dyn RejectFormat>,
}

/// What planning needs to know about a destination.
#[derive(Default)]
pub struct Shape {
    /// The destination's name, as messages show it.
    pub name: String,
    /// The columns that the destination has already, and will keep.
    pub existing: Option<Vec<ColumnSchema>>,
    /// The names of further columns, whose values the destination computes itself.
    pub computed: Vec<String>,
    /// The names of existing columns whose values would go nowhere, since no query takes them.
    pub unused: Vec<String>,
    /// Whether the columns have types of their own. A text file's columns take any value.
    pub is_typed: bool,
    /// How the destination spells numbers and dates as text.
    pub spelling: Spelling,
}

/// The moment at which the rows that a destination has taken can no longer be undone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Durability {
    /// Rows are final as soon as they are written.
    Write,
    /// Rows are final when their batch is committed.
    Batch,
    /// Rows are final when the task has finished.
    Finish,
}

/// What became of the rows that were given to [`Destination::write`].
pub enum WriteOutcome {
    All,
    /// Some row was refused, and none was written. The row's index comes too, if it is known.
    Refused(RowError, Option<usize>),
    /// The row at this index was refused, and those before it were written. Each is a whole source row.
    Before(usize, RowError),
}

/// The part of writing that must happen in order. One thread at a time calls it.
pub trait Destination: Send {
    /// Learns that the source is a stream with these fields. This is called before `prepare`.
    fn follow_stream(&mut self, _source: arrow_schema::Schema) {}
    /// Whether the destination will ask for a column's values. One stream passes another's columns on unread.
    fn reads(&self, _mapping: &ColumnMapping) -> bool {
        true
    }
    /// Learns the columns, and how each gets its values. `source` is the syntax of delimited source records.
    fn prepare(
        &mut self,
        mappings: &[ColumnMapping],
        source: Option<&Syntax>,
    ) -> Result<Box<dyn Encoder>, Error>;
    /// The statement with which `begin` would make the table, if it would. Ask after `prepare`.
    fn create_table(&self) -> Option<String> {
        None
    }
    /// Starts the writing. This is the first call that may change anything.
    fn begin(&mut self) -> Result<(), Error>;
    fn durability(&self) -> Durability;
    /// Whether `begin` removes rows that the source reads, so that a row which is not written is lost.
    fn empties_source(&self) -> bool {
        false
    }
    /// Whether the task's source reads rows of the table that this destination writes. Ask before `begin`.
    fn is_read_by_source(&self, _context: &Context<'_>) -> Result<bool, Error> {
        Ok(false)
    }
    /// The connection of a database destination. What runs there sees the rows so far, and commits with them.
    fn session(&self) -> Option<database::SharedSession> {
        None
    }
    /// Takes rows that are sure to be refused out of the first `count`, where that is quicker than having `write`
    /// fail over each. It writes nothing, and gives the source row and the error of each, in order.
    fn remove_refused(&self, _encoded: &mut Encoded, _count: usize) -> Result<Vec<(u32, RowError)>, Error> {
        Ok(Vec::new())
    }
    fn write(&mut self, encoded: &Encoded, rows: Range<usize>) -> Result<WriteOutcome, Error>;
    /// Sets a point to which later writes can be undone. There is one at a time, and no commit passes it.
    fn mark(&mut self) -> Result<(), Error>;
    fn release_mark(&mut self, keep_rows: bool) -> Result<(), Error>;
    /// Commits the rows so far. This is called only with [`Durability::Batch`].
    fn commit_batch(&mut self) -> Result<(), Error> {
        Ok(())
    }
    /// What each of a data driven task's queries has done, as far as that is committed.
    fn query_counts(&self) -> Vec<(&'static str, QueryCounts)> {
        Vec::new()
    }
    /// Writes the rows that are still buffered, so that little is left that could fail `finish`, which comes next.
    fn write_out(&mut self) -> Result<(), Error> {
        Ok(())
    }
    /// Makes the last commit.
    fn finish(&mut self) -> Result<(), Error>;
    /// What the user should know about the rows, once they are all written.
    fn notices(&self) -> Vec<String> {
        Vec::new()
    }
    /// Undoes all that is not committed.
    fn abandon(&mut self);
}

/// A path to the file that holds a task's source.
pub fn source_file(task: &ResolvedTask) -> &Path {
    file_of(&task.source).unwrap_or(Path::new(os::STANDARD_INPUT))
}

/// A path to the file that holds a task's destination.
pub fn destination_file(task: &ResolvedTask) -> &Path {
    os::output_path(file_of(&task.destination).unwrap_or(Path::new(os::STANDARD_OUTPUT)))
}

/// The path of a location, or `None` for standard input or output. A server or a stream has the empty path.
fn file_of(location: &Location) -> Option<&Path> {
    (!matches!(location, Location::Standard(_))).then(|| path_of(location).unwrap_or(Path::new("")))
}

/// How a source or destination spells numbers and dates as text.
pub fn spelling_of(options: &TextOptions) -> Spelling {
    let date_format = options.date_format.as_deref().cloned();
    Spelling { date_format, decimal: options.decimal.as_deref().copied() }
}
