//! The language as a DTS engine: what it tells the host of a script, and how it moves cells.

use std::rc::Rc;

use dtspump_automation::{Locale, Result, Variant};
use dtspump_plugin::{Column, DataType, Host, PhaseInfo, Value};
use dtspump_script::{Cells, Engine, Environment, ScriptSettings, Side};
use dtspump_vbscript::VbScript;

/// The source has the text columns `a` and `b`, and the destination `x` and `y`.
#[derive(Default)]
struct Row {
    written: [String; 2],
    copies: usize,
}

const SOURCE: [&str; 2] = ["one", "2"];

impl Cells for Row {
    fn get(&mut self, side: Side, column: usize) -> Result<Value<'_>> {
        Ok(Value::Text(if side == Side::Source { SOURCE[column] } else { &self.written[column] }))
    }

    fn set(&mut self, column: usize, value: Value<'_>) -> Result<()> {
        self.written[column] =
            Variant::from_value(value, DataType::Int32).to_text(Locale::unspecified())?.to_string();
        Ok(())
    }

    fn copy(&mut self, destination: usize, source: usize) -> Result<()> {
        self.copies += 1;
        self.set(destination, Value::Text(SOURCE[source]))
    }

    fn phase_info(&self) -> PhaseInfo {
        unreachable!("no script here asks")
    }
}

/// Compiles `Main` with this body, after the given top level.
fn compile(top: &str, body: &str) -> (VbScript, Rc<Environment>) {
    let locale = Locale::unspecified();
    let settings =
        ScriptSettings { locale, folder: ".".into(), is_preview: true, encoding: encoding_rs::UTF_8 };
    let environment = Environment::new(&Host::default(), settings).unwrap();
    let source = format!("{top}\nFunction Main\nMain = DTSTransformStat_OK\n{body}\nEnd Function");
    (VbScript::compile(&source, environment.clone()).unwrap(), environment)
}

fn run(top: &str, body: &str) -> Result<Row> {
    let (mut engine, environment) = compile(top, body);
    let column = |name: &str| Column { name: name.into(), data_type: DataType::TEXT, nullable: true };
    let mut schema = dtspump_plugin::Schema::default();
    (schema.source, schema.destination) = (vec![column("a"), column("b")], vec![column("x"), column("y")]);
    environment.row.set_columns(&schema);
    let (main, mut row) = (engine.function("MAIN").unwrap(), Row::default());
    engine.bind_columns()?;
    environment.row.lend(&mut row, || engine.start().and_then(|()| engine.call(&main)))?;
    Ok(row)
}

fn is_independent(top: &str, body: &str) -> bool {
    let engine = compile(top, body).0;
    engine.is_row_independent(&engine.function("Main").unwrap())
}

#[test]
fn scripts_without_state_are_row_independent() {
    for (top, body) in [
        ("", r#"n = n + 1 : DTSDestination("x") = UCase(DTSSource("a")) & n"#),
        ("", "For i = 1 To DTSSource.Count : DTSDestination(i) = DTSSource(i) : Next"),
        ("", "Main = DTSTransformStat_SkipRow Or DTSTransformStat_Info"),
        ("names = Split(\"a b\")\nFunction Pick(list) : Pick = list(0) : End Function", "s = Pick(names)"),
        ("Set re = New RegExp : re.Pattern = \"a\"", "b = re.Test(\"a\")"),
        ("Class C : Public V : End Class", "Set o = New C : o.V = 1"),
        ("", r#"Set d = CreateObject("Scripting.Dictionary") : d(1) = 1"#),
    ] {
        assert!(is_independent(top, body), "{top}\n{body}");
    }
}

#[test]
fn any_doubt_keeps_rows_in_order() {
    let bump = "Dim n, a(1)\nSub Bump(x) : x = x + 1 : End Sub\nSub Relay(x) : Bump x : End Sub";
    let bumper = "Dim n\nClass C : Public Default Sub Bump(x) : x = x + 1 : End Sub : End Class";
    let setter = "Dim n\nClass C : Public Default Property Get P(x) : End Property\n\
        Property Let P(x, v) : x = x + v : End Property : End Class";
    for (top, body) in [
        ("Dim n", "n = n + 1"),
        (setter, "Set o = New C : o(n) = 1"),
        ("n = 0", "n = n + 1"),
        ("Dim n", "For n = 1 To 2 : Next"),
        ("Dim a(1)", "a(0) = 1"),
        ("Dim a()", "ReDim a(1)"),
        ("Dim a(1)", "Erase a"),
        (bump, "Relay n"),
        (bump, "Bump a(0)"),
        (bumper, "Set o = New C : o n"),
        (bumper, "With New C : .Bump n : End With"),
        (r#"Set d = CreateObject("Scripting.Dictionary")"#, "x = d(1)"),
        ("Class C : Public V : End Class : Set o = New C", "x = o.V"),
        ("Set re = New RegExp", "re.Global = Not re.Global"),
        (r#"first = DTSSource("a")"#, "x = first"),
        ("Function F : F = DTSSource(1) : End Function : first = F", "x = first"),
        ("started = Now", "x = started"),
        ("", "x = Rnd"),
        ("", "MsgBox 1"),
        ("", "SetLocale 1031"),
        ("", r#"x = Eval("1")"#),
        ("", r#"Set files = CreateObject("Scripting.FileSystemObject")"#),
        ("", "x = DTSTransformPhaseInfo.CurrentSourceRow"),
        ("", "Main = DTSTransformStat_SkipInsert"),
        ("", "Main = DTSTransformStat_OK + DTSTransformStat_NoMoreRows"),
        ("", "Main = 8"),
        ("", r#"Main = CLng(DTSSource("b"))"#),
        (bump, "Bump Main"),
    ] {
        assert!(!is_independent(top, body), "{top}\n{body}");
    }
}

#[test]
fn columns_are_described_when_constants_name_them_all() {
    let described = |body| {
        let columns = compile(r#"Const TOTAL = "y""#, body).0.written_columns()?;
        Some(
            columns
                .into_iter()
                .map(|column| column.name + &column.copy_of.unwrap_or_default())
                .collect::<Vec<_>>(),
        )
    };
    assert_eq!(
        described(r#"DTSDestination(TOTAL) = 1 : DTSDestination.Item("x").Value = DTSSource("a")"#).unwrap(),
        ["y", "xa"]
    );
    assert_eq!(
        described(r#"DTSDestination("x") = DTSSource("a") : DTSDestination("x") = 0"#).unwrap(),
        ["x"]
    );
    for body in [
        "DTSDestination(1) = 1",
        "DTSDestination(name) = 1",
        "Set row = DTSDestination",
        r#"Execute "dtsDestination(1) = 1""#,
    ] {
        assert_eq!(described(body), None, "{body}");
    }
}

#[test]
fn a_plain_assignment_copies_the_cell() {
    let row = run("", r#"DTSDestination("X") = DTSSource("a").Value : DTSDestination(2) = DTSDestination("x") & DTSSource(2) * 2"#).unwrap();
    assert_eq!((row.written, row.copies), (["one", "one4"].map(String::from), 1));
}

#[test]
fn a_column_is_an_object_where_a_procedure_can_tell() {
    let top = "Function Label(column) : Label = column.Name & column : End Function
               Function Relay(column) : Relay = Label(column) : End Function
               Sub Fill(column) : column.Value = TypeName(DTSSource(1)) : End Sub";
    let row = run(top, r#"DTSDestination("x") = Relay(DTSSource("a")) : Fill DTSDestination("y")"#).unwrap();
    assert_eq!(row.written, ["aone", "DTSDataPumpColumn"]);
}

#[test]
fn a_misspelt_column_is_found_before_its_line_runs() {
    let error = run("", r#"If False Then x = DTSSource("c")"#).err().unwrap();
    assert_eq!(error.position.map(|position| (position.line, position.column)), Some((4, 19)));
    assert!(error.to_string().contains(r#"no column "c"; it has a, b"#), "{error}");

    let probe = r#"On Error Resume Next : x = DTSSource("c") : DTSDestination("x") = Err.Number <> 0"#;
    assert_eq!(run("", probe).unwrap().written[0], "True");
}
