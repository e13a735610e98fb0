//! Runs in a child process.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use dtspump::package::Package;
use dtspump::plugin_check::{PluginCheck, Verdict, check_plugin};
use dtspump::{Error, ErrorCode, Flow, Isolation, Job, Observer, Progress, RowError, Status, Value};
use tempfile::TempDir;

use crate::support::*;

const COMMAND: &str = env!("CARGO_BIN_EXE_dtspump");

/// The command, with these settings for `crash.c`.
fn child(settings: &[&str]) -> Isolation {
    let cache = format!("XDG_CACHE_HOME={}/cache", env!("CARGO_TARGET_TMPDIR"));
    Isolation::new("env").arguments([settings, &[&cache, COMMAND]].concat())
}

/// A package whose task takes the stream `in` through `crash.c`.
fn crashing(destination: &str) -> (TempDir, Package) {
    let folder = tempfile::tempdir().unwrap();
    let plugin = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/e2e/plugins/crash.c");
    fs::copy(plugin, folder.path().join("crash.c")).unwrap();
    let text = format!(
        "connections.db = 'out.db'\n[[task]]\nname = 'risky'\nsource.stream = 'in'\n{destination}\n\
         transform = [{{ plugin = 'crash.c', columns = ['word'] }}]"
    );
    let package = Package::from_toml(&text, folder.path().join("job.toml")).unwrap();
    (folder, package)
}

fn words<'a>(package: &Package, isolation: Isolation) -> Job<'a> {
    let rows = batch([("word", texts(["one", "two", "three"]))]);
    Job::new(package).compile_plugins(true).source("in", reader(&rows)).isolate(isolation)
}

#[test]
fn a_plugin_that_dies_or_hangs_is_named_and_the_next_run_succeeds() {
    let (folder, package) = crashing("destination.file = 'out.csv'");
    let run = |isolation| words(&package, isolation).run();
    assert_success(&words(&package, child(&[])).check());
    for (how, code, says) in [
        ("segv", ErrorCode::Crashed, "SIGSEGV"),
        ("stack", ErrorCode::Crashed, "SIGSEGV"),
        ("abort", ErrorCode::Crashed, "SIGABRT"),
        ("exit", ErrorCode::Crashed, "called exit("),
        ("_exit", ErrorCode::Crashed, "called exit("),
        ("hang", ErrorCode::TimeLimit, "time limit of 5s"),
    ] {
        fs::write(folder.path().join("out.csv"), "old").unwrap();
        let isolation = child(&[&format!("CRASH={how}"), "CRASH_AT=two"]);
        let isolation = if how == "hang" { isolation.time_limit(Duration::from_secs(5)) } else { isolation };
        let failure = run(isolation).failure_details().unwrap();
        assert!(failure.message.contains(says) && failure.message.contains("in Execute"), "{failure:?}");
        assert_eq!((failure.code, failure.row, failure.rows_committed), (code, Some(2), 0), "{how}");
        assert_eq!((failure.task.unwrap(), failure.plugin.unwrap()), ("risky".into(), "crash.c".into()));
        assert_eq!(fs::read_to_string(folder.path().join("out.csv")).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);

        assert_success(&run(child(&[])));
        assert_eq!(fs::read_to_string(folder.path().join("out.csv")).unwrap(), "word\none\ntwo\nthree\n");
    }
}

#[test]
fn a_crash_tells_what_a_table_or_a_stream_has_kept() {
    let settings = ["CRASH=segv", "CRASH_AT=three"];
    for keys in
        ["destination = { connection = 'db', table = 't' }\nbatch_size = 1", "destination.stream = 'out'"]
    {
        let (_folder, package) = crashing(&format!("{keys}\nbulk = false"));
        let report = words(&package, child(&settings)).destination("out", Vec::new()).run();
        assert_eq!(report.failure_details().unwrap().rows_committed, 2, "{keys}");
    }
}

#[test]
fn a_plugin_that_ignores_cancellation_is_killed() {
    let (_folder, package) = crashing("destination.stream = 'out'\nbulk = false");
    let mut rows = words(&package, child(&["CRASH=hang", "CRASH_AT=two"])).rows("out").unwrap();
    assert_eq!(column(&[rows.next().unwrap().unwrap()], "word"), ["one"]);
    assert_eq!(rows.finish().status, Status::Cancelled);
}

struct StopAtFile<'a>(&'a Path);

impl Observer for StopAtFile<'_> {
    fn tick(&mut self) -> Flow {
        if self.0.exists() { Flow::Stop } else { Flow::Continue }
    }
}

#[test]
fn what_a_plugin_has_started_does_not_outlive_a_child_that_dies_or_is_killed() {
    for (how, code) in [("CRASH=segv", ErrorCode::Crashed), ("CRASH=hang", ErrorCode::Cancelled)] {
        let (folder, package) = crashing("destination.file = 'out.csv'");
        let held = folder.path().join("held");
        let job = words(&package, child(&[how, "CRASH_AT=one", &format!("HELPER={}", held.display())]));
        let job = if code == ErrorCode::Cancelled { job.observer(StopAtFile(&held)) } else { job };
        assert_eq!(job.run().failure().unwrap().code(), code);

        // A killed process takes a moment to go.
        let held = fs::File::open(held).unwrap();
        let mut tries = (0..6000).inspect(|_| thread::sleep(Duration::from_millis(10)));
        assert!(tries.any(|_| held.try_lock().is_ok()), "{how}: the helper is still there");
    }
}

#[test]
fn streams_sinks_and_the_report_are_those_of_a_run_in_this_process() {
    let folder = tempfile::tempdir().unwrap();
    let script = "Function Main()\n\
        DTSDestination(\"n\") = DTSGlobalVariables(\"Top\").Value \\ (DTSSource(\"n\") Mod 1000)\n\
        Main = DTSTransformStat_OK\nEnd Function";
    fs::write(folder.path().join("divide.vbs"), script).unwrap();
    let mut package = streaming("max_errors = 50\ntransform = [{ plugin = 'divide.vbs', columns = ['n'] }]");
    package.folder = folder.path().into();
    let numbers = || texts((1..=40_000).map(|number| number.to_string()));
    let rows = batch([("id", numbers()), ("n", numbers())]);

    let [here, there] = [None, Some(Isolation::new(COMMAND))].map(|isolation| {
        let (mut out, mut rejects, mut diary) = (Vec::new(), Vec::new(), Diary::new());
        let job = Job::new(&package).variable("Top", Value::Int(5000)).observer(&mut diary);
        let job = job.source("in", reader(&rows)).destination("out", &mut out).rejects("in", &mut rejects);
        let report = isolation.into_iter().fold(job, Job::isolate).run();
        assert_eq!(report.tasks[0].counts.rows_failed, 40, "{report:?}");
        let errors =
            Vec::from_iter(diary.errors.iter().map(|error| (error.to_string(), error.failed_row.clone())));
        let task = &report.tasks[0];
        (whole(&out), whole(&rejects), errors, task.counts, task.columns.clone(), report.variables)
    });
    assert_eq!(here, there);
}

#[test]
fn a_sink_stops_the_child() {
    let (_folder, package) = crashing("destination.file = 'out.csv'");
    let mut diary = Diary::new();
    diary.on_tick = Flow::Stop;
    let job = words(&package, child(&["CRASH=hang", "CRASH_AT=two"]));
    assert_eq!(job.observer(&mut diary).run().status, Status::Cancelled);
}

#[test]
fn mistakes_are_explained() {
    let (_folder, package) = crashing("destination.file = 'out.csv'\nsource.select = ['wrod']");
    let message = |job: Job<'_>| job.run().failure().unwrap().to_string();
    for (isolation, part) in [
        (child(&[]), "job.toml:6: "),
        (Isolation::new("/no/such/dtspump"), "cannot start /no/such/dtspump"),
        (Isolation::new("true"), "it must be the dtspump command"),
    ] {
        let found = message(words(&package, isolation));
        assert!(found.contains(part), "{found}");
    }
    assert!(message(job(&package).isolate(child(&[]))).contains("linked classes"));
    assert!(message(words(&crashing("destination.file = '-'").1, child(&[]))).contains("pipes"));
}

#[test]
fn a_mistake_in_the_package_keeps_its_place() {
    let (_folder, package) = crashing("destination.file = 'out.csv'\nsource.select = ['wrod']");
    let report = words(&package, child(&[])).run();
    assert!(matches!(report.failure(), Some(Error::Package(error)) if error.line() == Some(6)), "{report:?}");
}

#[derive(Default)]
struct FirstFailures {
    rows: Vec<u64>,
    total: u64,
}

impl Observer for FirstFailures {
    fn row_failed(&mut self, error: &RowError) -> Flow {
        self.rows.push(error.row);
        Flow::Continue
    }

    fn progress(&mut self, progress: Progress) -> Flow {
        self.total = progress.rows_failed;
        Flow::Continue
    }

    fn failure_limit(&self) -> u64 {
        2
    }
}

#[test]
fn an_observer_may_limit_the_failed_rows_that_it_hears_of() {
    let package = streaming("max_errors = 9\nsource.types.n = 'int32'");
    let rows = batch([("n", texts(["a", "1", "b", "c", "d"]))]);
    for has_rejects in [false, true] {
        let (mut observer, mut rejects) = (FirstFailures::default(), Vec::new());
        let job = Job::new(&package).observer(&mut observer).isolate(child(&[]));
        let job = job.source("in", reader(&rows)).destination("out", Vec::new());
        let report = if has_rejects { job.rejects("in", &mut rejects) } else { job }.run();
        assert_success(&report);
        assert_eq!(
            (observer.rows, observer.total),
            (if has_rejects { vec![1, 3, 4, 5] } else { vec![1, 3] }, 4)
        );
        assert_eq!(
            rejects.iter().map(|batch| batch.num_rows()).sum::<usize>(),
            if has_rejects { 4 } else { 0 }
        );
    }
}

#[test]
fn a_program_can_inspect_and_check_a_plugin_that_crashes() {
    let (folder, _) = crashing("destination.file = 'out.csv'");
    let plugin = folder.path().join("crash.c").display().to_string();
    assert_eq!(child(&[]).plugin_info(&plugin).unwrap().classes[0].name, "crash");
    let error = child(&["CRASH=abort", "CRASH_IN=load"]).plugin_info(&plugin).unwrap_err();
    assert!(error.to_string().contains("as it is loaded"), "{error}");

    let mut check = PluginCheck::new(plugin);
    check.only = vec!["schema".into()];
    let report =
        check_plugin(&check, Some(&child(&["CRASH=segv", "CRASH_IN=ValidateSchema"])), |_| {}).unwrap();
    let results = Vec::from_iter(report.classes[0].checks.iter().map(|it| (it.name, it.status)));
    assert_eq!(
        results,
        [("load", Verdict::Passed), ("create", Verdict::Passed), ("schema", Verdict::Failed)]
    );
}

#[test]
fn a_crash_gives_the_whole_name_of_its_transform() {
    let (_folder, mut package) = crashing("destination.file = 'out.csv'");
    package.tasks[0].transforms[0].name = Some("words (old)".into());
    let failure = words(&package, child(&["CRASH=abort", "CRASH_AT=two"])).run().failure_details().unwrap();
    assert_eq!(failure.plugin.as_deref(), Some("words (old)"));
}
