//! Keeps secrets out of messages. A database quotes the values that it refuses.

use dtspump_plugin::Value;

use super::Failure;
use crate::error::Error;
use crate::report::RowError;
use crate::variables::{Variables, text_form};

/// Anything shorter would be found by chance all over a message.
const SHORTEST: usize = 4;

/// A long value may come back cut short or escaped, so any piece of it with this many characters is hidden.
const PIECE: usize = 12;

/// Puts `***` for `secret`.
fn hide(message: &mut String, secret: &str) {
    let length = secret.chars().take(PIECE).count();
    if length < SHORTEST {
        return;
    }
    let bounds = Vec::from_iter(message.char_indices().map(|(at, _)| at).chain([message.len()]));
    let pieces = bounds.iter().zip(bounds.iter().skip(length));
    let (mut shown, mut done) = (String::new(), 0);
    for (&start, &end) in pieces.filter(|&(&start, &end)| secret.contains(&message[start..end])) {
        if start >= done {
            shown.extend([&message[done..start], "***"]);
        }
        done = end;
    }
    message.replace_range(..done, &shown);
}

/// The texts that a message must not show.
pub struct Secrets(Vec<String>);

impl Secrets {
    /// What the secret variables hold now.
    pub fn among(variables: &Variables) -> Self {
        let (mut names, open) = (variables.names(), variables.unsecret());
        names.retain(|name| open.iter().all(|(other, _)| other != name));
        Self(names.iter().filter_map(|name| variables.get(name)?.text()).collect())
    }

    /// The values for a statement's `?` marks. A transform may have made any of them from a secret.
    pub fn of_parameters(values: &[Value<'_>]) -> Self {
        Self(values.iter().copied().map(text_form).collect())
    }

    fn hide(&self, message: &mut String) {
        self.0.iter().for_each(|secret| hide(message, secret));
    }

    pub fn hide_in_row(&self, error: &mut RowError) {
        self.hide(&mut error.message);
        error.value.iter_mut().for_each(|value| self.hide(value));
    }

    pub fn hide_in_error(&self, mut error: Error) -> Error {
        if let Error::Database { message, .. } = &mut error {
            self.hide(message);
        }
        error
    }

    pub fn hide_in_failure(&self, failure: Failure) -> Failure {
        match failure {
            Failure::Refused(mut refusal) => {
                self.hide(&mut refusal.message);
                Failure::Refused(refusal)
            }
            Failure::Fatal(error) => self.hide_in_error(error).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    fn hidden(message: &str, secret: &str) -> String {
        let mut message = message.to_owned();
        super::hide(&mut message, secret);
        message
    }

    #[test]
    fn a_secret_is_hidden_whole_cut_short_or_escaped() {
        assert_eq!(hidden("hünter2 is no xhünter2, hünter", "hünter2"), "*** is no x***, hünter");
        let long = "the first line's end\nand a second line";
        assert_eq!(hidden("(1, the first line...)", long), "(1, ***...)");
        assert_eq!(hidden("'the first line''s end; and a second line'", long), "'***'s end; ***'");
        assert_eq!(hidden("a table", "a"), "a table");
        assert_eq!(hidden("", "hunter2"), "");
    }
}
