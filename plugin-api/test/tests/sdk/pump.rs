//! What a plugin's author uses: `Setup` and `Pump`.

use dtspump_plugin::{Error, Host, Level, Lookup, Phases, Result, Row, Schema, Status, Transform, Value};
use dtspump_test::{Null, Outcome, Setup, values};

use crate::support::fatal;

#[derive(serde::Deserialize)]
struct Parameters {
    recovers: bool,
}

/// Writes a row for each word, with what a lookup says of it.
struct Words {
    lengths: Lookup,
    recovers: bool,
    next: usize,
}

impl Transform for Words {
    const NAME: &str = "words";
    const PHASES: Phases = Phases::all();
    type Parameters = Parameters;

    fn new(Parameters { recovers }: Parameters, host: &Host) -> Result<Self> {
        Ok(Self { lengths: host.lookup("lengths")?, recovers, next: 0 })
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        schema.expect_columns(1, 2)
    }

    fn pre_source_data(&mut self, row: &mut Row) -> Result<Status> {
        let title: String = row.host().variable("Title")?.get()?;
        row.destination.set(0, &title).map(|()| Status::OK)
    }

    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        let Some(text) = row.source.text(0)? else { return Ok(Status::OK) };
        let words: Vec<_> = text.split(' ').collect();
        match words[self.next] {
            "skip" => return Ok(Status::SKIP_ROW),
            "last" => return Ok(Status::NO_MORE_ROWS | Status::SKIP_ROW),
            "abort" => return Ok(Status::ABORT_PUMP),
            "bad" => return Err(Error::row("a bad word")),
            word => {
                row.destination.set(0, word)?;
                row.destination.set(1, self.lengths.get::<i64>(&[Value::Text(word)])?)?;
            }
        }
        self.next = (self.next + 1) % words.len();
        Ok(if self.next == 0 { Status::OK } else { Status::SKIP_FETCH })
    }

    fn on_transform_failure(&mut self, row: &mut Row) -> Result<Status> {
        row.destination.set(0, "mended")?;
        Ok(if self.recovers { Status::OK } else { Status::EXCEPTION_ROW })
    }

    fn on_pump_complete(&mut self, row: &mut Row) -> Result<Status> {
        row.host().log(Level::Info, "over");
        row.host().variable("Title")?.set("done").map(|()| Status::OK)
    }
}

fn words() -> Setup {
    let setup = Setup::new::<Words>().source("line text").destination("word text not null; length int8");
    setup.variable("Title", "words").parameter("recovers", false)
}

fn with_lengths() -> Setup {
    words().lookup("lengths", [(values!["one"], values![3]), (values!["huge"], values![300])])
}

#[test]
fn a_run_goes_through_every_phase() {
    let mut pump = with_lengths().start().unwrap();
    assert_eq!(pump.header(), [values!["words", Null]]);
    let long = "é".repeat(5000);
    pump.expect(values![&long], values![&long, Null]);
    let Ok(Outcome::Written(rows)) = pump.row(values!["one two"]) else { panic!() };
    assert_eq!(rows, [values!["one", 3], values!["two", Null]]);
    assert_eq!(pump.row(values!["skip"]), Ok(Outcome::Skipped));
    assert_eq!(pump.expect_failure(values!["bad"]), "a bad word");
    assert!(pump.expect_failure(values!["huge"]).contains("int8"));
    assert_eq!(pump.expect_failure(values![Null]), "column `word` cannot be NULL");
    assert_eq!(pump.row(values!["last"]), Ok(Outcome::Skipped));
    assert!(pump.row(values!["one"]).is_err());

    assert!(pump.finish().unwrap().is_empty());
    assert_eq!(pump.log(), ["over"]);
    assert_eq!(pump.variable("Title").unwrap().value(), Some(Value::Text("done")));
}

#[test]
fn a_failure_phase_recovers_a_row() {
    let mut pump = with_lengths().parameter("recovers", true).start().unwrap();
    pump.expect(values!["bad"], values!["mended", Null]);
    assert_eq!(pump.row(values!["abort"]), fatal("the transform aborted the task."));
}

#[test]
fn a_lookup_can_fail_or_be_missing() {
    let mut pump = words().failing_lookup("lengths", "no such table").start().unwrap();
    assert!(pump.expect_failure(values!["one"]).contains("no such table"));
    assert!(words().start().is_err_and(|error| error.0.contains("no lookup `lengths`")));
}

#[test]
fn a_slip_in_the_test_is_named() {
    let refusal = |setup: Setup| setup.start().err().unwrap().0;
    assert_eq!(refusal(with_lengths().source("line")), "column `line`: give a name and a type");
    assert!(refusal(with_lengths().parameter("recover", true)).contains("`recover` is not known"));
    let mut pump = with_lengths().start().unwrap();
    assert_eq!(pump.row(values![1, 2]), fatal("the source row: there are 2 values for 1 columns"));
}

#[test]
#[should_panic(expected = "for [Text(\"one\")]")]
fn a_wrong_row_fails_the_test() {
    with_lengths().start().unwrap().expect(values!["one"], values!["one", 4]);
}
