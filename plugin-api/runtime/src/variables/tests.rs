use serde_json::json;

use super::*;

fn report(variables: &Variables) -> serde_json::Value {
    variables.to_json().into()
}

#[test]
fn set_text_takes_the_type_of_the_declared_value() {
    let variables = Variables::default();
    variables.declare("Rows", Value::Int(0).into(), None, false).unwrap();
    variables.declare("Zip", Value::Text("").into(), None, false).unwrap();
    variables.declare("Sum", Value::Text("0").into(), Some(DataType::Money), false).unwrap();
    for (name, text) in [("Rows", "5000000000"), ("Zip", "00420"), ("Sum", "1.5"), ("New", "7")] {
        variables.set_text(name, text).unwrap();
    }
    assert_eq!(
        report(&variables),
        json!({"Rows": 5_000_000_000_i64, "Zip": "00420", "Sum": "1.5000", "New": "7"})
    );
    assert!(matches!(variables.set_text("Rows", "many"), Err(VariableError::WrongType { .. })));
    assert_eq!(variables.text("Rows").unwrap().unwrap(), "5000000000");
}

#[test]
fn only_a_declared_type_binds_later_values() {
    let variables = Variables::default();
    variables.declare("Free", Value::Int(0).into(), None, false).unwrap();
    variables.declare("Small", Variable::Empty, Some(DataType::Int8), false).unwrap();
    let array = Variable::Array([Value::Int(1).into(), Variable::Empty].into());
    variables.set("Free", array.clone()).unwrap();
    assert!(matches!(variables.set("Small", array), Err(VariableError::NotScalar { .. })));
    assert!(variables.set("Small", Value::Int(300).into()).is_err());
    assert_eq!(report(&variables), json!({"Free": [1, null], "Small": null}));
    assert!(variables.text("Free").is_err() && variables.text("Small").is_err());
    assert_eq!(variables.text("Other"), Ok(None));
}

#[test]
fn names_may_not_differ_only_by_case() {
    let variables = Variables::default();
    variables.position_or_make("Total").unwrap();
    let message = variables.set("total", Variable::Empty).unwrap_err().to_string();
    assert!(message.contains("`total` differs from `Total`"), "{message}");
    assert!(variables.get("total").is_none());
    assert_eq!(variables.names(), ["Total"]);
}

#[test]
fn secrets_are_usable_but_never_shown() {
    let variables = Variables::default();
    variables.declare("Key", Value::Text("hunter2").into(), None, true).unwrap();
    variables.set_text("Host", "hunter2").unwrap();
    variables.make_secret("Host");
    assert_eq!(variables.text("Key").unwrap().unwrap(), "hunter2");
    assert_eq!(report(&variables), json!({}));
    assert!(!format!("{variables:?}").contains("hunter2"));
}

#[test]
fn an_object_may_use_the_variables_as_it_is_released() {
    struct Farewell(Variables);
    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.set_text("Said", "bye").unwrap();
        }
    }
    let variables = Variables::default();
    variables.set("Kept", Variable::Object(Arc::new(Farewell(variables.clone())))).unwrap();
    variables.set("Kept", Variable::Empty).unwrap();
    assert_eq!(variables.text("Said").unwrap().unwrap(), "bye");
}
