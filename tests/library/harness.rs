//! The SDK's test harness makes the same calls as the host, and gets the same rows.

use std::collections::VecDeque;
use std::fs;
use std::sync::Mutex;

use dtspump::package::Package;
use dtspump::sdk::{
    Column, Error, Host, Level, Output, Phases, Result, Row, Schema, Status, Transform, TransformFlags,
    plugin_info,
};
use dtspump::{Job, Value};
use dtspump_seeded::seeded;
use dtspump_test::{Cells, Outcome, Setup, values};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::Diary;

/// What the transform does in one call: the cells that it sets, as bits, and what it returns.
type Step = (u8, Result<Status, &'static str>);

#[derive(Clone, Debug)]
struct Case {
    phases: Phases,
    is_row_independent: bool,
    preserves_cells: bool,
    source_rows: usize,
    steps: VecDeque<Step>,
}

/// The case that is running, and the calls that it has had. The host makes them on a thread of its own.
static RUNNING: Mutex<Option<(Case, Vec<String>)>> = Mutex::new(None);

fn with_case<T>(body: impl FnOnce(&mut Case, &mut Vec<String>) -> T) -> T {
    let mut running = RUNNING.lock().unwrap();
    let (case, calls) = running.as_mut().unwrap();
    body(case, calls)
}

fn record(call: impl Into<String>) {
    with_case(|_, calls| calls.push(call.into()));
}

/// Records all that it is shown in each call, and then takes the case's next step.
struct Recorder;

impl Recorder {
    fn step(&self, row: &mut Row) -> Result<Status> {
        let (info, destination) = (row.phase_info(), &row.destination);
        let cells = [row.source.value(0).ok(), destination.value(0).ok(), destination.value(1).ok()];
        record(format!("{info:?} given {:?} and {cells:?}", row.status()));
        // Some row must be written, or else a task in which rows fail has failed as a whole.
        let is_plain = info.source_row == 1 && info.phase == Phases::TRANSFORM;
        let (step, number) =
            with_case(|case, calls| (case.steps.pop_front().filter(|_| !is_plain), calls.len() as i64));
        let (set, result) = step.unwrap_or((0b11, Ok(Status::OK)));
        for column in (0..2).filter(|column| set >> column & 1 == 1) {
            // It has no cells in some phases, which the record shows.
            let _ = row.destination.set(column, number);
        }
        if set & 0b100 != 0 {
            row.host().log(Level::Info, &format!("call {number}"));
        }
        result.map_err(|kind| if kind == "fatal" { Error::fatal(kind) } else { Error::row(kind) })
    }
}

macro_rules! steps {
    ($($method:ident)*) => {$(
        fn $method(&mut self, row: &mut Row) -> Result<Status> {
            self.step(row)
        }
    )*};
}

impl Transform for Recorder {
    const NAME: &str = "recorder";
    type Parameters = ();

    fn new((): (), _: &Host) -> Result<Self> {
        record("new");
        Ok(Self)
    }

    fn is_row_independent(&self) -> bool {
        record("is_row_independent");
        with_case(|case, _| case.is_row_independent)
    }

    fn phases(&self) -> Phases {
        record("phases");
        with_case(|case, _| case.phases)
    }

    fn describe(&mut self, source: &[Column], listed: Option<&[String]>) -> Result<Option<Vec<Output>>> {
        record(format!("describe {source:?} {listed:?}"));
        Ok(None)
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        record(format!("validate {schema:?}"));
        Ok(())
    }

    steps!(pre_source_data transform on_transform_failure on_insert_success on_insert_failure);
    steps!(post_source_data on_batch_complete on_pump_complete);

    fn close(&mut self) -> Result<()> {
        record("close");
        Ok(())
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        record("drop");
    }
}

#[derive(Debug, Default, PartialEq)]
struct Run {
    calls: Vec<String>,
    log: Vec<String>,
    /// The destination's lines and the numbers of the failed rows, if the run succeeded.
    result: Option<(Vec<String>, Vec<u64>)>,
}

fn recording(case: &Case, run: fn(&Case) -> Run) -> Run {
    *RUNNING.lock().unwrap() = Some((case.clone(), Vec::new()));
    let run = run(case);
    Run { calls: with_case(|_, calls| calls.clone()), ..run }
}

fn in_the_host(case: &Case) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let rows: String = (1..=case.source_rows).map(|row| format!("row {row}\n")).collect();
    fs::write(folder.path().join("in.csv"), format!("name\n{rows}")).unwrap();
    let flags = if case.preserves_cells { ", flags = ['preserve_dest_rows']" } else { "" };
    let text = format!(
        "[[task]]\nmax_errors = 100\nsource.file = 'in.csv'\ncopy_rest = false\n\
         destination = {{ file = 'out.csv', types = {{ needed = 'int64 not null', optional = 'int64' }} }}\n\
         transform = [{{ plugin = 'recorder', source = ['name'], destination = ['needed', 'optional']{flags} }}]"
    );
    let package = Package::from_toml(&text, folder.path().join("job.toml")).unwrap();
    let mut diary = Diary::new();
    // SAFETY: the SDK made the table.
    let report = unsafe { Job::new(&package).link(plugin_info!(Recorder)) }.observer(&mut diary).run();
    diary.log.retain(|line| line.starts_with("call"));
    let result = report.status.is_success().then(|| {
        let written = fs::read_to_string(folder.path().join("out.csv")).unwrap();
        (written.lines().skip(1).map(str::to_owned).collect(), diary.errors.iter().map(|it| it.row).collect())
    });
    Run { log: diary.log, result, ..Run::default() }
}

fn in_the_harness(case: &Case) -> Run {
    let kept =
        if case.preserves_cells { TransformFlags::PRESERVE_DEST_ROWS } else { TransformFlags::empty() };
    let setup = Setup::new::<Recorder>().flags(TransformFlags::default() | kept).source("name text");
    let Ok(mut pump) = setup.destination("needed int64 not null; optional int64").start() else {
        return Run::default();
    };
    let (mut rows, mut failed) = (pump.header().to_vec(), Vec::new());
    for number in 1..=case.source_rows as u64 {
        match pump.row(values![&format!("row {number}")]) {
            Ok(Outcome::Written(written)) => rows.extend(written),
            Ok(Outcome::Failed(_)) => failed.push(number),
            Ok(Outcome::Skipped) => {}
            Err(_) => break,
        }
    }
    let line = |row: &Cells| match row.values()[..] {
        [Value::Int(needed), Value::Int(optional)] => format!("{needed},{optional}"),
        [Value::Int(needed), Value::Null] => format!("{needed},"),
        _ => panic!("{row:?} does not fit the columns"),
    };
    let result = pump.finish().ok().map(|footer| (rows.iter().chain(&footer).map(line).collect(), failed));
    Run { log: pump.log().to_vec(), result, ..Run::default() }
}

fn cases() -> impl Strategy<Value = Case> {
    let usual =
        [Status::OK, Status::SKIP_FETCH, Status::SKIP_INSERT, Status::SKIP_ROW, Status::DEST_DATA_NOT_SET];
    let rare =
        [Status::NO_MORE_ROWS, Status::ABORT_PUMP, Status::ERROR_SKIP_ROW, Status::from_bits_retain(0x100)];
    let result = prop_oneof![
        24 => (select(usual.to_vec()), select(usual[..2].to_vec())).prop_map(|(one, other)| Ok(one | other)),
        2 => select(rare.to_vec()).prop_map(Ok),
        3 => Just(Err("row")),
        1 => Just(Err("fatal")),
    ];
    let steps = prop::collection::vec_deque((prop_oneof![Just(0b11), 0..8_u8], result), 0..24);
    let phases = prop_oneof![1 => Just(0), 1 => Just(0xFF), 4 => 0..0x100_u32];
    (phases, any::<[bool; 2]>(), 0..6_usize, steps).prop_map(|(phases, flags, source_rows, steps)| Case {
        phases: Phases::from_bits_truncate(phases) | Phases::TRANSFORM,
        is_row_independent: flags[0],
        preserves_cells: flags[1],
        source_rows,
        steps,
    })
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn the_harness_and_the_host_make_the_same_calls(case in cases()) {
        let (mut host, harness) = (recording(&case, in_the_host), recording(&case, in_the_harness));
        prop_assert!(host.calls.ends_with(&["close".into(), "drop".into()]), "{host:#?}");
        // A harness that fails to start gives no pump to ask for the log.
        if harness.log.is_empty() && !host.calls.iter().any(|call| call.contains("phase: Phases(TRANSFORM)")) {
            host.log.retain(|_| host.result.is_some());
        }
        prop_assert_eq!(host, harness);
    }
}
