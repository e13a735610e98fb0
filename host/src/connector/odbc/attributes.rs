//! A connection string, and what may be shown of it.

use crate::package::{ConnectionString, hide_passwords, odbc_value_end};

pub struct Attributes(String);

impl Attributes {
    pub fn new(text: &ConnectionString) -> Self {
        Self(text.reveal().to_string_lossy().trim().to_owned())
    }

    /// The whole string, and then `more`.
    pub fn with(&self, more: &str) -> String {
        let separator = if more.is_empty() || self.0.ends_with(';') { "" } else { ";" };
        format!("{}{separator}{more}", self.0)
    }

    /// Each key with its value, which is out of its braces.
    fn pairs(&self) -> impl Iterator<Item = (&str, String)> {
        let mut rest = &*self.0;
        std::iter::from_fn(move || {
            let (key, text) = rest.split_once('=')?;
            let (value, after) = text.split_at(odbc_value_end(text));
            rest = after;
            let braced = value.trim().strip_prefix('{').and_then(|it| it.strip_suffix('}'));
            let value = braced.map_or(value.trim().to_owned(), |it| it.replace("}}", "}"));
            Some((key.rsplit(';').next()?.trim(), value))
        })
    }

    /// The data source as messages show it. Drivers have keys of their own for secrets, so only known keys show.
    pub fn name(&self) -> String {
        const SHOWN: [&str; 9] =
            ["dsn", "driver", "server", "servername", "host", "port", "database", "db", "dbq"];
        let shown = self.pairs().filter(|(key, _)| SHOWN.iter().any(|it| it.eq_ignore_ascii_case(key)));
        let shown: Vec<_> = shown.map(|(key, value)| format!("{key}={value}")).collect();
        // After a brace that is never closed, the password is a part of another value.
        format!("odbc:{}", hide_passwords(&shown.join(";")))
    }

    /// A driver's message, without any secret that it repeats.
    pub fn censor(&self, message: &str) -> String {
        const SECRET: [&str; 4] = ["pwd", "password", "secret", "token"];
        let is_secret = |key: &str| SECRET.iter().any(|it| key.to_lowercase().contains(it));
        let secrets = self.pairs().filter(|(key, value)| is_secret(key) && !value.is_empty());
        hide_passwords(
            &secrets.fold(message.to_owned(), |message, (_, secret)| message.replace(&secret, "***")),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::Attributes;

    #[test]
    fn no_secret_shows() {
        let attributes = Attributes("Driver={A B};PWD={x;Server=}}y};Server=db;;Token=t0k".into());
        assert_eq!(attributes.name(), "odbc:Driver=A B;Server=db");
        assert_eq!(attributes.censor("no x;Server=}y, no t0k"), "no ***, no ***");
        assert!(!Attributes("Driver={A;PWD=sesame".into()).name().contains("sesame"));
    }
}
