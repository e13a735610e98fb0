use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::ptr;

use dtspump_plugin::sys::{IDTSTransformDescription, S_OK};
use dtspump_plugin::{Error, Host, Result, Row, Schema, Status, Transform, com_call, plugin_info};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::support::*;
use dtspump_test::Parameter::{Bool, Integer, List};

/// Fails in `new`, with the parameters that it got as the message.
struct Echo<P>(PhantomData<P>);

impl<P: DeserializeOwned + Debug + 'static> Transform for Echo<P> {
    const NAME: &str = "echo";
    type Parameters = P;

    fn new(parameters: P, _: &Host) -> Result<Self> {
        Err(Error::fatal(format_args!("{parameters:?}")))
    }

    fn validate(&mut self, _: &Schema) -> Result<()> {
        unreachable!()
    }

    fn transform(&mut self, _: &mut Row) -> Result<Status> {
        unreachable!()
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Case {
    Upper,
    Lower,
}

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "only Debug reads the fields")]
struct Options {
    count: u8,
    case: Option<Case>,
    #[serde(default)]
    range: (f64, bool),
}

fn driver(class: usize) -> Driver {
    let info = plugin_info!(Echo<Options>, Echo<()>, Echo<BTreeMap<String, serde_json::Value>>);
    create(info, class, &Context::default())
}

fn outcome(class: usize, entries: &[(&str, Parameter)]) -> String {
    let table =
        Parameter::Table(entries.iter().map(|(key, value)| (key.to_string(), value.clone())).collect());
    let mut driver = driver(class);
    let parameters = if entries.is_empty() { Parameter::None } else { table };
    driver.initialize(&parameters).and_then(|()| driver.validate("", "")).unwrap_err().0
}

fn text(text: &str) -> Parameter {
    Parameter::Text(text.into())
}

#[test]
fn parameters_reach_their_types() {
    let range = List(vec![Integer(2), text("true")]);
    assert_eq!(
        outcome(0, &[("count", text("7")), ("case", text("lower")), ("range", range)]),
        "Options { count: 7, case: Some(Lower), range: (2.0, true) }"
    );
    assert_eq!(outcome(1, &[]), "()");
    assert_eq!(outcome(2, &[]), "{}");
    let nested = Parameter::Table(vec![("b".into(), List(vec![Bool(true)]))]);
    assert_eq!(outcome(2, &[("a", nested)]), r#"{"a": Object {"b": Array [Bool(true)]}}"#);
}

#[test]
fn a_wrong_parameter_is_named() {
    let cases = [
        (0, vec![], "`count` is missing"),
        (0, vec![("cuont", Integer(1))], "`cuont` is not known; the keys are `count`, `case`, `range`"),
        (0, vec![("count", Integer(300))], "`count`: invalid value: integer `300`, expected u8"),
        (0, vec![("case", text("title"))], "`case`: unknown variant `title`, expected `upper` or `lower`"),
        (
            0,
            vec![("range", List(vec![Bool(true)]))],
            "`range`: item 1: invalid type: boolean `true`, expected f64",
        ),
        (
            0,
            vec![("range", List(vec![Integer(1), Bool(true), Integer(3)]))],
            "`range`: expected 2 items, found 3",
        ),
        (1, vec![("count", Integer(1))], "`count` is not known, as it takes none"),
    ];
    for (class, entries, message) in cases {
        assert_eq!(outcome(class, &entries), format!("parameters: {message}"));
    }
}

#[test]
fn the_description_lists_the_keys() {
    for (class, expected) in [(0, Some("count case range")), (1, Some("")), (2, None)] {
        let description = driver(class).transform.query::<IDTSTransformDescription>().unwrap();
        let (mut names, mut count) = (ptr::null(), 0);
        // SAFETY: the names last as long as the transform.
        let keys = unsafe {
            let is_known = com_call!(description, GetParameterNames(&mut names, &mut count)) == S_OK;
            let keys: Vec<_> = (0..count as usize)
                .map(|index| CStr::from_ptr(*names.add(index)).to_str().unwrap())
                .collect();
            is_known.then(|| keys.join(" "))
        };
        assert_eq!(keys.as_deref(), expected);
    }
}
