//! Keeps secrets and passwords out of all that a run says. The rows that it writes are never touched.
//!
//! No message is careful on its own. What leaves the engine is an event, a report, a crash note or a row's
//! reason, and each implements [`Redact`], which is applied to it as a whole on its way out.

use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::path::PathBuf;

use dtspump_runtime::row_error::{RowError, RowErrorDetails};
use dtspump_runtime::variables::{Secrets, Variable};
use serde_json::Value as Json;

use crate::error::PackageError;
use crate::password::passwords_in_text;

/// The places of `secrets` in `text`, and of whatever is written as a connection's password.
fn find(text: &str, secrets: &Secrets) -> Vec<Range<usize>> {
    let mut places = secrets.find_in(text);
    places.extend(passwords_in_text(text));
    places
}

/// Something that may show a secret.
pub trait Redact {
    /// Puts `***` for each of `secrets`, and for each password in a URL or a connection string.
    fn redact(&mut self, secrets: &Secrets);
}

/// Redacts each of the `parts` of something.
pub fn redact_all<const N: usize>(parts: [&mut dyn Redact; N], secrets: &Secrets) {
    parts.into_iter().for_each(|part| part.redact(secrets));
}

/// Whether `text` has something that [`Redact`] would hide.
pub fn text_has_secret(text: &str, secrets: &Secrets) -> bool {
    !find(text, secrets).is_empty()
}

/// Whether a value, or any item of an array, has something that [`Redact`] would hide.
pub fn value_has_secret(value: &Variable, secrets: &Secrets) -> bool {
    match value {
        Variable::Array(items) => items.iter().any(|item| value_has_secret(item, secrets)),
        other => other.text().is_some_and(|text| text_has_secret(&text, secrets)),
    }
}

/// `text` as it may be shown, or `None` if that is as it stands.
fn redacted(text: &str, secrets: &Secrets) -> Option<String> {
    hide(text, find(text, secrets))
}

/// A file's path as it may be shown, or `None` if that is as it stands. Its reader may have to open it.
pub fn redacted_path(path: &str, secrets: &Secrets) -> Option<String> {
    hide(path, [secrets.find_in_path(path), passwords_in_text(path)].concat())
}

fn hide(text: &str, mut places: Vec<Range<usize>>) -> Option<String> {
    places.sort_by_key(|place| place.start);
    let (mut shown, mut done) = (String::new(), None);
    for place in places {
        if done.is_none_or(|done| place.start > done) {
            shown.extend([&text[done.unwrap_or(0)..place.start], "***"]);
        }
        done = done.max(Some(place.end));
    }
    done.map(|done| shown + &text[done..])
}

impl Redact for String {
    fn redact(&mut self, secrets: &Secrets) {
        if let Some(shown) = redacted(self, secrets) {
            *self = shown;
        }
    }
}

impl Redact for RowError {
    /// The row itself is data, as it is in the rejects.
    fn redact(&mut self, secrets: &Secrets) {
        let RowErrorDetails { source, file, transform, value, message, .. } = &mut **self;
        redact_all([source, file, transform, value, message], secrets);
    }
}

impl Redact for PathBuf {
    fn redact(&mut self, secrets: &Secrets) {
        self.as_mut_os_string().redact(secrets);
    }
}

impl Redact for OsString {
    fn redact(&mut self, secrets: &Secrets) {
        if let Some(shown) = redacted_path(&self.to_string_lossy(), secrets) {
            *self = shown.into();
        }
    }
}

impl Redact for io::Error {
    fn redact(&mut self, secrets: &Secrets) {
        if let Some(shown) = redacted(&self.to_string(), secrets) {
            *self = Self::new(self.kind(), shown);
        }
    }
}

impl Redact for Json {
    fn redact(&mut self, secrets: &Secrets) {
        match self {
            Self::String(text) => text.redact(secrets),
            Self::Number(number) if text_has_secret(&number.to_string(), secrets) => *self = "***".into(),
            Self::Array(items) => items.redact(secrets),
            Self::Object(members) => members.values_mut().for_each(|member| member.redact(secrets)),
            Self::Null | Self::Bool(_) | Self::Number(_) => {}
        }
    }
}

impl<T: Redact> Redact for Option<T> {
    fn redact(&mut self, secrets: &Secrets) {
        self.iter_mut().for_each(|it| it.redact(secrets));
    }
}

impl<T: Redact> Redact for Vec<T> {
    fn redact(&mut self, secrets: &Secrets) {
        self.iter_mut().for_each(|it| it.redact(secrets));
    }
}

impl Redact for PackageError {
    /// The secrets in the quoted line are hidden as the error is rendered.
    fn redact(&mut self, secrets: &Secrets) {
        redact_all([&mut self.message, &mut self.help], secrets);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(message: &str, add: impl FnOnce(&Secrets)) -> String {
        let (mut message, secrets) = (message.to_owned(), Secrets::default());
        add(&secrets);
        message.redact(&secrets);
        message
    }

    #[test]
    fn a_secret_is_hidden_whole_cut_short_or_escaped() {
        let hidden = |message, secret| shown(message, |secrets| secrets.add(secret));
        assert_eq!(hidden("hünter2 is no xhünter2, hünter", "hünter2"), "*** is no x***, hünter");
        assert_eq!(hidden(r#""xhünte"... and `hünt...`"#, "hünter2"), r#""x***"... and `***...`"#);
        let long = "the first line's end\nand a second line";
        assert_eq!(hidden("(1, the first line...)", long), "(1, ***...)");
        assert_eq!(hidden("'the first line''s end; and a second line'", long), "'***; ***'");
        assert_eq!(hidden(r#"'it''s"\' or "it's\"\\""#, r#"it's"\"#), r#"'***' or "***""#);
        assert_eq!(hidden("a table", "a"), "a table");
        assert_eq!(hidden("", "hunter2"), "");
    }

    #[test]
    fn a_short_password_is_not_found_inside_a_word() {
        assert_eq!(
            shown("tests/latest: 'test'", |secrets| secrets.add_password("test")),
            "tests/latest: '***'"
        );
    }

    #[test]
    fn a_password_is_known_by_where_it_is_written() {
        for (text, expected) in [
            ("at mysql://me:p@s/s@db/dw, by me@db", "at mysql://me:***@db/dw, by me@db"),
            ("postgresql:/me:12/3@db and ftp://a:b@c", "postgresql:/me:***@db and ftp://a:***@c"),
            ("postgres://db/dw?password=a;b&user=me failed", "postgres://db/dw?password=***&user=me failed"),
            (
                "odbc:DSN=erp;PWD={a;}} b};Token=c d;UID=me\nnext",
                "odbc:DSN=erp;PWD=***;Token=***;UID=me\nnext",
            ),
            ("host=db Password = 'a b' user=me", "host=db Password = '***' user=me"),
            ("in `Open \"postgresql://me:abc...`", "in `Open \"postgresql://me:***...`"),
            ("pwd=abc is wrong", "pwd=*** is wrong"),
        ] {
            assert_eq!(shown(text, |_| ()), expected);
        }
        for plain in [
            "postgresql://me@db:5432/dw: no mail for me@db",
            "https://example.com:8080/@me?page_token=5",
            "like postgresql://user:password@host/database, or ?password=...",
            "SET password = ? WHERE pwd=$1",
            "odbc:DSN=erp;PWD=${Key}",
            "postgresql://db:54... and postgresql://db:5432/sal... and postgresql://me@db:ab...",
            "key=1;sort_key=2",
        ] {
            assert_eq!(shown(plain, |_| ()), plain);
        }
    }
}
