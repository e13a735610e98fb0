//! The JSON Schema of a package file, for editors.
//!
//! The keys and their descriptions come from the types' `JsonSchema`. This module adds the values that
//! have a spelling of their own.

use std::borrow::Cow;

use bitflags::Flags;
use dtspump_plugin::{Phases, TransformFlags};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use crate::located::Located;
use crate::spec::{Package, TaskKind};
use crate::values::variables::VariableSpec;
use crate::values::{Encoding, FileFormat, MaxErrors, NamesOf, Quote, Separator, WrittenType};

impl Package {
    /// The JSON Schema (draft 7) of a package file.
    pub fn json_schema() -> String {
        let mut settings = SchemaSettings::draft07();
        settings.transforms.insert(0, Box::new(RecursiveTransform(fit_to_toml)));
        let mut schema = settings.into_generator().into_root_schema_for::<Self>();
        schema.insert("title".into(), "dtspump package".into());
        let task = schema.pointer_mut("/definitions/Task").expect("a package has tasks");
        task["oneOf"] = Value::from_iter(TaskKind::ALL.map(keys_of_kind));
        serde_json::to_string_pretty(&schema).expect("a schema is JSON") + "\n"
    }
}

fn keys_of_kind(kind: TaskKind) -> Value {
    json!({
        "description": format!("A task that {}.", kind.action()),
        "required": kind.required_keys(),
        "propertyNames": { "enum": kind.keys() },
    })
}

/// Takes the nulls out of a schema. TOML has none: an optional key is one that is left out.
fn fit_to_toml(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| match keyword.as_str() {
        "default" => value.is_number() || value.is_boolean() || value.is_string(),
        // These name Rust's integer types, which validators do not know.
        "format" => false,
        _ => true,
    });
    if let Some(Value::String(description)) = keywords.get_mut("description") {
        *description =
            description.split("\n\n").map(|it| it.replace('\n', " ")).collect::<Vec<_>>().join("\n\n");
    }
    if let Some(Value::Array(values)) = keywords.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = keywords.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = &types[..] {
            keywords["type"] = only.clone();
        }
    }
    if let Some(Value::Array(choices)) = keywords.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
        if let [Value::Object(only)] = &choices[..] {
            let only = only.clone();
            keywords.remove("anyOf");
            keywords.extend(only);
        }
    }
}

impl<T: JsonSchema> JsonSchema for Located<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("Located<{}>", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

macro_rules! schemas {
    ($($type:ty: |$generator:pat_param| $schema:expr;)*) => {$(
        impl JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    )*};
}

schemas! {
    FileFormat: |_| text_such_as(FileFormat::all().map(|format| format.to_string()));
    Encoding: |_| text_such_as(Encoding::COMMON);
    Separator: |_| text_such_as([",", ";", "|"].into_iter().chain(Separator::WORDS.map(|(word, _)| word)));
    WrittenType: |_| text_such_as([
        "bool", "int32", "int64", "int64 not null", "float64", "decimal(10,2)", "money", "text", "text(50)",
        "binary", "date", "time", "timestamp", "timestamptz", "uuid",
    ]);
    Quote: |_| json_schema!({ "type": "string", "maxLength": 1 });
    MaxErrors: |_| json_schema!({ "anyOf": [{ "type": "integer", "minimum": 0 }, { "enum": ["unlimited"] }] });
    NamesOf<TransformFlags>: |_| names_of::<TransformFlags>("default");
    NamesOf<Phases>: |_| names_of::<Phases>("all");
    VariableSpec: |generator| json_schema!({
        "anyOf": [
            { "type": ["string", "number", "boolean", "array"] },
            {
                "type": "object",
                "properties": {
                    "type": generator.subschema_for::<WrittenType>(),
                    "value": { "description": "Its first value." },
                    "secret": { "description": "Whether it is left out of reports.", "type": "boolean" },
                },
                "additionalProperties": false,
            },
        ],
    });
}

/// The schema of any text, for which an editor offers `examples`. The reader knows more spellings than are worth listing.
fn text_such_as(examples: impl IntoIterator<Item = impl Into<Value>>) -> Schema {
    json_schema!({ "type": "string", "minLength": 1, "examples": Value::from_iter(examples) })
}

fn names_of<F: Flags>(group: &str) -> Schema {
    let names = F::FLAGS.iter().map(|flag| flag.name()).chain([group]).map(str::to_ascii_lowercase);
    json_schema!({ "type": "array", "items": json!({ "enum": Value::from_iter(names) }) })
}
