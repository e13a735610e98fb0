//! The small values that keys take. Each is read by its `FromStr`, in a package and on a command line, and is
//! written so that it reads back the same.

mod format;
pub mod variables;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use bitflags::Flags;
use dtspump_plugin::{ColumnType, DateFormat, Phases, TransformFlags};
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::format::{Compression, FileFormat, Format};
use crate::error::PackageError;
use crate::located::Located;

/// Implements serde's traits for values that a package writes as text. Each comes with the way to write it.
macro_rules! serde_as_text {
    ($($type:ty: |$value:ident| $text:expr;)*) => {$(
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(PackageError::into_serde)
            }
        }

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let $value = self;
                serializer.collect_str(&$text)
            }
        }
    )*};
}

serde_as_text! {
    FileFormat: |format| format;
    Mode: |mode| word(mode);
    TextBinding: |binding| word(binding);
    Separator: |it| Separator::WORDS.iter().find(|(_, text)| *text == it.0).map_or(&*it.0, |(word, _)| word);
    Quote: |quote| String::from_iter(quote.0);
    Encoding: |encoding| encoding.0.name().to_ascii_lowercase();
}

/// How a package writes a variant of an enum.
fn word(variant: impl fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

/// The value that `name` stands for, in any letter case.
fn choose<T: Copy>(what: &str, name: &str, choices: &[(impl AsRef<str>, T)]) -> Result<T, PackageError> {
    let names = || choices.iter().map(|(choice, _)| choice.as_ref());
    let unknown = || PackageError::new(format!("unknown {what} `{name}`")).suggest(name, names());
    names().position(|choice| choice.eq_ignore_ascii_case(name)).map(|at| choices[at].1).ok_or_else(unknown)
}

/// What becomes of the rows that a destination already has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, JsonSchema)]
#[schemars(rename_all = "lowercase")]
pub enum Mode {
    /// The old rows stay. A missing table is created.
    Append,
    /// The old rows go, and the table keeps its definition.
    Truncate,
    /// The table or file is made anew.
    Replace,
    /// A row that has the same `key` is updated, and any other is added.
    Upsert,
}

impl FromStr for Mode {
    type Err = PackageError;

    fn from_str(name: &str) -> Result<Self, PackageError> {
        let modes = [Self::Append, Self::Truncate, Self::Replace, Self::Upsert];
        choose("mode", name, &modes.map(|mode| (word(mode), mode)))
    }
}

/// How a transform sees text columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, JsonSchema)]
#[schemars(rename_all = "lowercase")]
pub enum TextBinding {
    /// Text is bound as `DBTYPE_STR`.
    #[default]
    Utf8,
    /// Text is bound as `DBTYPE_WSTR`.
    Utf16,
}

impl FromStr for TextBinding {
    type Err = PackageError;

    fn from_str(name: &str) -> Result<Self, PackageError> {
        choose("text binding", name, &[Self::Utf8, Self::Utf16].map(|binding| (word(binding), binding)))
    }
}

/// How many rows may fail before a task stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaxErrors {
    /// This many rows may fail.
    Count(u64),
    /// Any number of rows may fail.
    Unlimited,
}

impl MaxErrors {
    /// The limit as a number.
    pub fn limit(self) -> u64 {
        match self {
            Self::Count(count) => count,
            Self::Unlimited => u64::MAX,
        }
    }
}

impl Default for MaxErrors {
    fn default() -> Self {
        Self::Count(0)
    }
}

impl FromStr for MaxErrors {
    type Err = PackageError;

    fn from_str(text: &str) -> Result<Self, PackageError> {
        if text.eq_ignore_ascii_case("unlimited") {
            return Ok(Self::Unlimited);
        }
        let expected = "expected a number of rows, or \"unlimited\"";
        text.parse().map(Self::Count).map_err(|_| PackageError::new(expected))
    }
}

impl Serialize for MaxErrors {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // No source has more rows than TOML's integers can count.
        match i64::try_from(self.limit()) {
            Ok(count) => serializer.serialize_i64(count),
            Err(_) => serializer.serialize_str("unlimited"),
        }
    }
}

impl<'de> Deserialize<'de> for MaxErrors {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => text,
            other => other.to_string(),
        };
        text.parse().map_err(PackageError::into_serde)
    }
}

/// A delimiter or a line end: one character or more.
///
/// Shells and TOML's single quotes pass `\t` on as two characters, so that spelling counts as a tab.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Separator(String);

impl Separator {
    pub(crate) const WORDS: [(&str, &str); 4] = [("tab", "\t"), ("lf", "\n"), ("cr", "\r"), ("crlf", "\r\n")];
}

impl FromStr for Separator {
    type Err = PackageError;

    fn from_str(text: &str) -> Result<Self, PackageError> {
        Ok(Self(match Self::WORDS.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)) {
            Some(&(_, meant)) => meant.into(),
            None if text.is_empty() => return Err(PackageError::new("expected one character or more")),
            None => text.replace("\\t", "\t").replace("\\r", "\r").replace("\\n", "\n"),
        }))
    }
}

impl Deref for Separator {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// The character that encloses a field, or `None` (written `""`) if fields are never enclosed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quote(pub Option<char>);

impl FromStr for Quote {
    type Err = PackageError;

    fn from_str(text: &str) -> Result<Self, PackageError> {
        match text.parse() {
            Ok(quote) => Ok(Self(Some(quote))),
            Err(_) if text.is_empty() => Ok(Self(None)),
            Err(_) => Err(PackageError::new("expected one character, or \"\" for no quoting")),
        }
    }
}

/// A character encoding, named by any of its labels on the web.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(pub &'static encoding_rs::Encoding);

impl Encoding {
    pub(crate) const COMMON: [&str; 8] =
        ["utf-8", "utf-16le", "utf-16be", "windows-1252", "latin1", "iso-8859-15", "shift_jis", "gbk"];
}

impl FromStr for Encoding {
    type Err = PackageError;

    fn from_str(label: &str) -> Result<Self, PackageError> {
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).map(Self).ok_or_else(|| {
            PackageError::new(format!("unknown encoding `{label}`"))
                .help(format!("common ones are {}", Self::COMMON.join(", ")))
        })
    }
}

/// The value of a key that a package may leave out.
type Given<T> = Option<Located<T>>;

/// The types of columns, by name.
pub type Types = BTreeMap<Located<String>, Located<ColumnType>>;

/// A column's type as a package writes it, such as `decimal(10,2) not null`.
pub struct WrittenType(pub ColumnType);

impl<'de> Deserialize<'de> for WrittenType {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(D::Error::custom)
    }
}

/// Reads `types`.
pub fn read_types<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Types, D::Error> {
    let written = BTreeMap::<Located<String>, Located<WrittenType>>::deserialize(deserializer)?;
    Ok(written.into_iter().map(|(column, written)| (column, written.with(written.0))).collect())
}

/// Reads `date_format`.
pub fn read_date_format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Given<DateFormat>, D::Error> {
    let pattern = Located::<String>::deserialize(deserializer)?;
    Ok(Some(pattern.with(DateFormat::new(&pattern).map_err(D::Error::custom)?)))
}

/// Reads `flags`. An empty list is DTS's Strict, and `"default"` stands for the default set.
pub fn read_flags<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Given<TransformFlags>, D::Error> {
    // These say nothing about schemas, so on their own they add to the default and do not replace it.
    let additions = TransformFlags::ALLOW_STRING_TRUNCATION
        | TransformFlags::ALLOW_NUMERIC_TRUNCATION
        | TransformFlags::PRESERVE_DEST_ROWS;
    let mut flags = flag_set(deserializer, "flag", ("default", TransformFlags::default()))?;
    if let Some(flags) = flags.as_mut().filter(|flags| !flags.is_empty() && additions.contains(flags.value)) {
        flags.value |= TransformFlags::default();
    }
    Ok(flags)
}

/// Reads `phases`.
pub fn read_phases<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Given<Phases>, D::Error> {
    flag_set(deserializer, "phase", ("all", Phases::all()))
}

/// Reads a list of the set's own constant names, in lower case.
fn flag_set<'de, D: Deserializer<'de>, F: Flags + Copy>(
    deserializer: D,
    what: &str,
    (group_name, group): (&str, F),
) -> Result<Given<F>, D::Error> {
    let mut choices: Vec<_> =
        F::FLAGS.iter().map(|flag| (flag.name().to_ascii_lowercase(), *flag.value())).collect();
    choices.push((group_name.into(), group));
    let names = Located::<Vec<String>>::deserialize(deserializer)?;
    let add = |set: F, name: &String| choose(what, name, &choices).map(|flag| set.union(flag));
    Ok(Some(names.with(names.iter().try_fold(F::empty(), add).map_err(PackageError::into_serde)?)))
}

/// Writes `types`.
pub fn write_types<S: Serializer>(types: &Types, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(types.iter().map(|(column, given)| (column, given.to_string())))
}

/// Writes `date_format`.
pub fn write_date_format<S: Serializer>(date: &Given<DateFormat>, serializer: S) -> Result<S::Ok, S::Error> {
    date.as_ref().map(ToString::to_string).serialize(serializer)
}

/// Writes `flags` or `phases`.
pub fn write_names<S: Serializer, F: Flags>(set: &Given<F>, serializer: S) -> Result<S::Ok, S::Error> {
    let names =
        |set: &Located<F>| Vec::from_iter(set.iter_names().map(|(name, _)| name.to_ascii_lowercase()));
    set.as_ref().map(names).serialize(serializer)
}

/// Stands for the value of `flags` or `phases` in the JSON Schema.
pub struct NamesOf<F>(std::marker::PhantomData<F>);
