//! Packages, batches and a linked plugin for the tests.

use std::sync::Arc;

use dtspump::package::Package;
use dtspump::sdk::{Host, Phases, Result, Row, Schema, Status, Transform, plugin_info};
use dtspump::stream::arrow_array::cast::AsArray;
use dtspump::stream::arrow_array::{
    ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchReader, StringArray,
};
use dtspump::{Flow, Job, LogLine, Observer, Progress, Report, RowError};

/// One task from the stream `in` to the stream `out`, with more of its keys.
pub fn streaming(keys: &str) -> Package {
    let text = format!("[[task]]\nsource.stream = 'in'\ndestination.stream = 'out'\n{keys}");
    Package::from_toml(&text, "job.toml").unwrap()
}

pub fn texts<T: AsRef<str>>(values: impl IntoIterator<Item = T>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(values))
}

pub fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true))).unwrap()
}

pub fn reader(batch: &RecordBatch) -> impl RecordBatchReader + use<> {
    RecordBatchIterator::new([Ok(batch.clone())], batch.schema())
}

pub fn whole(batches: &[RecordBatch]) -> RecordBatch {
    arrow_select::concat::concat_batches(&batches[0].schema(), batches).unwrap()
}

/// A column of some batches as text, with `NULL` for NULL.
pub fn column(batches: &[RecordBatch], name: &str) -> Vec<String> {
    let array = arrow_cast::cast(&whole(batches)[name], &arrow_schema::DataType::Utf8).unwrap();
    array.as_string::<i32>().iter().map(|value| value.unwrap_or("NULL").to_owned()).collect()
}

#[track_caller]
pub fn assert_success(report: &Report) {
    assert!(report.status.is_success(), "{}", report.failure().unwrap());
}

/// The keys that have [`Obey`] follow the column `order`.
pub const OBEY: &str = "transform = [{ plugin = 'obey', columns = ['order'] }]\n";

/// A job that knows the plugins here.
pub fn job<'a>(package: &Package) -> Job<'a> {
    // SAFETY: the SDK made the table.
    unsafe { Job::new(package).link(plugin_info!(Obey, Watch)) }
}

/// Does as its column says, a word for each pass, and writes that word.
pub struct Obey(usize);

impl Transform for Obey {
    const NAME: &str = "obey";
    const ROW_INDEPENDENT: bool = true;
    type Parameters = ();

    fn new((): (), _: &Host) -> Result<Self> {
        Ok(Self(0))
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        schema.expect_columns(1, 1)
    }

    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        let order = row.source.text(0)?.unwrap_or_default().into_owned();
        let mut words = order.split(' ').skip(std::mem::take(&mut self.0)).enumerate();
        let (_, word) = words.next().unwrap_or_default();
        row.destination.set(0, word)?;
        match word {
            "fail" => Err(dtspump::sdk::Error::row("told to fail")),
            "skip" => Ok(Status::SKIP_ROW),
            "abort" => Ok(Status::ABORT_PUMP),
            "panic" => panic!("told to panic"),
            _ if let left @ 1.. = words.count() => {
                self.0 = order.split(' ').count() - left;
                Ok(Status::OK | Status::SKIP_FETCH)
            }
            _ => Ok(Status::OK),
        }
    }
}

/// Has the pump write row by row, and ends with a footer.
pub struct Watch;

impl Transform for Watch {
    const NAME: &str = "watch";
    const PHASES: Phases = Phases::TRANSFORM.union(Phases::ON_INSERT_FAILURE).union(Phases::POST_SOURCE_DATA);
    type Parameters = ();

    fn new((): (), _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn validate(&mut self, _: &Schema) -> Result<()> {
        Ok(())
    }

    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        row.destination.set(0, "row").map(|()| Status::OK)
    }

    fn post_source_data(&mut self, row: &mut Row) -> Result<Status> {
        row.destination.set(0, "footer").map(|()| Status::OK)
    }
}

/// Keeps all that it hears, and checks that it is called on the thread that made it.
pub struct Diary {
    thread: std::thread::ThreadId,
    pub errors: Vec<RowError>,
    pub log: Vec<String>,
    pub progress: Vec<u64>,
    pub on_error: Flow,
    /// The answer once the run is well under way.
    pub on_tick: Flow,
    ticks: usize,
}

impl Diary {
    pub fn new() -> Self {
        let (on_error, on_tick) = Default::default();
        Self {
            thread: std::thread::current().id(),
            errors: vec![],
            log: vec![],
            progress: vec![],
            on_error,
            on_tick,
            ticks: 0,
        }
    }

    fn here(&mut self) -> &mut Self {
        assert_eq!(self.thread, std::thread::current().id());
        self
    }
}

impl Observer for Diary {
    fn log(&mut self, line: &LogLine) -> Flow {
        self.here().log.push(line.text.clone());
        Flow::Continue
    }

    fn row_failed(&mut self, error: &RowError) -> Flow {
        self.here().errors.push(error.clone());
        self.on_error
    }

    fn progress(&mut self, progress: Progress) -> Flow {
        self.here().progress.push(progress.rows_read);
        Flow::Continue
    }

    fn tick(&mut self) -> Flow {
        self.ticks += 1;
        if self.ticks > 10 { self.here().on_tick } else { Flow::Continue }
    }
}
