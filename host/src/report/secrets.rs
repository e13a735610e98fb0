//! Keeps secret variables out of errors. A database, like the converter, quotes the values that it refuses.

use super::{RowError, RowErrorDetails};
use crate::error::Error;
use crate::variables::Variables;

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

impl RowError {
    pub(crate) fn hide_secrets(&mut self, variables: &Variables) {
        let RowErrorDetails { message, value, .. } = &mut **self;
        for secret in variables.secret_texts() {
            value.iter_mut().chain([&mut *message]).for_each(|text| hide(text, &secret));
        }
    }
}

impl Error {
    pub(crate) fn hide_secrets(&mut self, variables: &Variables) {
        match self {
            Self::Database { message, .. }
            | Self::Transform { message, .. }
            | Self::Aborted { reason: message, .. } => {
                variables.secret_texts().iter().for_each(|secret| hide(message, secret));
            }
            Self::ExtraRow(error) => error.hide_secrets(variables),
            _ => {}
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
