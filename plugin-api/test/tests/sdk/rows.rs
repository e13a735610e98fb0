use std::path::Path;
use std::sync::atomic::Ordering;

use dtspump_plugin::Value::{Int, Null, Text};
use dtspump_plugin::com::{Com, Invoke};
use dtspump_plugin::jiff::civil::{Date, date};
use dtspump_plugin::sys::{DISPID_VALUE, DTSLogLevel_Warning, IDispatch};
use dtspump_plugin::{
    Decimal, Error, Host, Level, Phases, Result, Row, Schema, Status, Transform, Value, plugin_info,
};
use dtspump_test::{Setup, values};

use crate::support::*;

type Body = fn(&mut Row) -> Result<()>;

thread_local! {
    static BODY: std::cell::Cell<Body> = const { std::cell::Cell::new(|_| Ok(())) };
}

/// Runs the test's own function in each phase that it takes.
struct Probe(Host);

impl Transform for Probe {
    const NAME: &str = "probe";
    const PHASES: Phases = Phases::all();
    type Parameters = ();

    fn new((): (), host: &Host) -> Result<Self> {
        host.variable("Closed")?.set(false)?;
        Ok(Self(host.clone()))
    }

    fn validate(&mut self, _: &Schema) -> Result<()> {
        Ok(())
    }

    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        BODY.get()(row).map(|()| Status::OK)
    }

    fn pre_source_data(&mut self, row: &mut Row) -> Result<Status> {
        self.transform(row)
    }

    fn on_pump_complete(&mut self, row: &mut Row) -> Result<Status> {
        self.transform(row)
    }

    fn close(&mut self) -> Result<()> {
        self.0.variable("Closed")?.set(true)
    }
}

fn probe_in(context: &Context, source: &str, destination: &str, body: Body) -> Driver {
    BODY.set(body);
    let mut driver = create(plugin_info!(Probe), 0, context);
    driver.initialize(&Parameter::None).and_then(|()| driver.validate(source, destination)).unwrap();
    driver
}

fn probe(source: &str, destination: &str, body: Body) -> Driver {
    probe_in(&Context::default(), source, destination, body)
}

fn decimal(units: i128, scale: u8) -> Value<'static> {
    Value::Decimal(Decimal { units, scale })
}

#[test]
fn cells_are_read_as_the_type_asked_for() {
    let mut driver = probe(
        "a text; b text; c text; d int32; e int64",
        "a int64; b date; c decimal(9,2); d text; e int8",
        |row| {
            row.destination.set(0, row.source.get::<i64>(0)?)?;
            row.destination.set(1, row.source.get::<Date>(1)?)?;
            row.destination.set(2, row.source.decimal(2, 2)?)?;
            row.destination.set(3, row.source.text(3)?.as_deref())?;
            row.destination.set(4, row.source.get::<i8>(4)?)
        },
    );
    let good = [Text("-12"), Text("2031-03-09"), Text("1.5"), Int(7), Int(-128)];
    driver.expect(&good, &[Int(-12), Value::Date(date(2031, 3, 9)), decimal(150, 2), Text("7"), Int(-128)]);
    driver.expect(&[Null; 5], &[Null; 5]);

    for (column, bad, shown) in [
        (0, Text("1.5"), "`a`"),
        (1, Text("2031-02-29"), "`b`"),
        (2, Text("1.005"), "`c`"),
        (4, Int(128), "`e`"),
    ] {
        let mut values = good;
        values[column] = bad;
        let reason = driver.reject(&values);
        assert!(reason.contains(shown), "{reason}");
    }
}

#[test]
fn a_cell_can_be_set_again_and_read_back() {
    let mut driver = probe("a text", "a text; b int16; c text", |row| {
        let long = "é".repeat(10_000);
        row.destination.set(0, &long)?;
        assert_eq!(row.destination.value(0)?, Text(&long));
        row.copy(0, 0)?;
        row.copy(0, 1)?;
        assert_eq!(row.destination.value(1)?, Int(12));
        // An error that the transform handles leaves a NULL, and no cell that is marked as failed.
        assert!(row.destination.set(1, 70_000).is_err_and(|error| !error.is_fatal()));
        assert!(row.destination.write_text(2, 10_000, |text| text.fill(0xE9)).is_err());
        row.destination.write_text(2, 10_000, |text| text.fill(b'x'))?;
        assert_eq!(row.destination.value(2)?, Text(&"x".repeat(10_000)));
        row.destination.set(2, Null)?;
        Ok(())
    });
    driver.expect(&[Text("12")], &[Text("12"), Null, Null]);
}

#[test]
fn errors_fail_the_row_or_the_task() {
    let mut driver = probe("a text", "", |row| match row.source.text(0)?.as_deref() {
        Some("fatal") => Err(Error::fatal("stop")),
        Some("index") => row.copy(0, 0),
        other => Ok(other.unwrap_or_default().parse::<u8>().map(drop)?),
    });
    assert_eq!(driver.reject(&[Text("x")]), "invalid digit found in string");
    assert_eq!(driver.phase(Phases::TRANSFORM, &[Text("fatal")]), fatal("stop"));
    let no_column = "there is no destination column at index 0: this transform has 0";
    assert_eq!(driver.phase(Phases::TRANSFORM, &[Text("index")]), fatal(no_column));
    let no_cells = "the source column `a` cannot be used in this phase";
    assert_eq!(driver.phase(Phases::PRE_SOURCE_DATA, &[]), fatal(no_cells));
    assert_eq!(driver.phase(Phases::ON_TRANSFORM_FAILURE, &[Null]), Ok(Status::EXCEPTION_ROW));
}

#[test]
fn an_error_in_the_last_phase_is_not_lost_and_the_transform_is_still_closed() {
    let context = Context::default();
    let mut driver = probe_in(&context, "", "", |_| Err(Error::row("late")));
    assert_eq!(driver.phase(Phases::ON_PUMP_COMPLETE, &[]), fatal("late"));
    assert_eq!(context.variables.get("Closed").unwrap().value(), Some(Value::Bool(true)));
}

#[test]
fn a_panic_goes_to_the_host_and_ends_all_calls() {
    let mut driver = probe("a int32", "", |row| panic!("row {:?}", row.source.get::<i32>(0)?));
    let message = driver.phase(Phases::TRANSFORM, &[Int(1)]).unwrap_err().0;
    assert!(message.contains("rows.rs:") && message.ends_with(": row Some(1)"), "{message}");
    assert_eq!(driver.phase(Phases::TRANSFORM, &[Int(2)]), fatal(""));
}

#[test]
fn the_host_serves_variables_the_log_and_the_facts_of_the_run() {
    let context = Context { base_folder: "/base".into(), preview: true, ..Context::default() };
    let mut driver = probe_in(&context, "a text", "count int64", |row| {
        let host = row.host();
        if host.is_cancelled() {
            return Err(Error::cancelled());
        }
        assert!(host.is_preview() && host.resolve("x.log") == Path::new("/base/x.log"));
        host.log(Level::Warning, host.transform_name());
        let count = host.variable(&row.source.text(0)?.unwrap())?;
        count.set(count.get::<Option<i64>>()?.unwrap_or(0) + 1)?;

        let by_name: Com<IDispatch> = host.object("DTSGlobalVariables").unwrap().query().unwrap();
        assert_eq!(
            by_name.invoke(by_name.member("count")?, Invoke::Get, &[])?.to_value(&mut String::new())?,
            Int(2)
        );
        assert!(
            by_name.member("nothing").is_err()
                && by_name.invoke(DISPID_VALUE, Invoke::Get, &["rows".into()]).is_err()
        );
        assert_eq!(host.variables()?.len(), 2);
        row.destination.set(0, count.get::<i64>()?)
    });
    driver.expect(&[Text("Rows")], &[Int(1)]);
    assert_eq!(driver.objects.take_messages().log, [(DTSLogLevel_Warning, "under test".into())]);
    driver.expect(&[Text("Rows")], &[Int(2)]);
    driver.objects.take_messages();
    assert!(driver.reject(&[Text("ROWS")]).contains("Rows"));

    context.cancelled.store(true, Ordering::Relaxed);
    assert_eq!(driver.phase(Phases::TRANSFORM, &[Null]), fatal("the run was cancelled"));
}

#[test]
fn names_are_found_exactly_and_then_ignoring_case() {
    let mut schema = Schema::default();
    schema.source = columns("Été text; id int32; ID int32");
    assert_eq!(["éTÉ", "id", "ID"].map(|name| schema.source_index(name).unwrap()), [0, 1, 2]);
    let message = schema.source_index("Id").unwrap_err().to_string();
    assert_eq!(
        message,
        "there is more than one source column like `Id`; this transform has `Été`, `id`, `ID`"
    );
    assert!(schema.destination_index("id").is_err());
}

#[test]
fn a_lookup_gives_typed_answers_and_fails_only_its_row() {
    BODY.set(|row| {
        if row.phase_info().source_row == 0 {
            return Ok(());
        }
        let (days, day) = (row.host().lookup("day")?, row.source.value(0)?);
        assert_eq!((days.get(&[day])?, days.last_row_count()?), (Some(("x".to_owned(), 7)), 1));
        days.add_to_cache(5, &[Text("other")])?;
        assert_eq!(days.get(&[Text("other")])?, Some(5));
        days.remove_from_cache(&[Text("other")])?;
        assert_eq!((days.get::<i64>(&[Text("other")])?, days.last_row_count()?), (None, 0));
        assert!(row.host().lookup("night").unwrap_err().is_fatal());
        days.execute(&[day, day]).map(drop)
    });
    // The key is text, as in SQLite, so a date that went as a timestamp would not be found.
    let setup = Setup::new::<Probe>().lookup("day", [(values!["2031-03-09"], values!["x", 7])]);
    let reason = setup.source("a date").start().unwrap().expect_failure(values![date(2031, 3, 9)]);
    assert!(reason.contains("it takes 1 keys, and was given 2"), "{reason}");
}
