//! A connection string, and what may be shown of it.

use dtspump_package::{ConnectionString, ODBC_SECRET_KEYS, ODBC_SHOWN_KEYS, hide_passwords, odbc_pairs};

pub struct OdbcAttributes(String);

impl OdbcAttributes {
    pub fn new(text: &ConnectionString) -> Self {
        Self(text.reveal().to_string_lossy().trim().to_owned())
    }

    /// The whole connection string, and then `more`.
    pub fn with(&self, more: &str) -> String {
        let separator = if more.is_empty() || self.0.ends_with(';') { "" } else { ";" };
        format!("{}{separator}{more}", self.0)
    }

    /// The data source as messages show it. Drivers have keys of their own for secrets, so only known keys show.
    pub fn name(&self) -> String {
        let shown = odbc_pairs(&self.0)
            .filter(|(key, _)| ODBC_SHOWN_KEYS.iter().any(|it| it.eq_ignore_ascii_case(key)));
        let shown: Vec<_> = shown.map(|(key, value)| format!("{key}={value}")).collect();
        // After a brace that is never closed, the password is a part of another value.
        format!("odbc:{}", hide_passwords(&shown.join(";")))
    }

    /// A driver's message, without any secret that it repeats. The run's own redaction comes too late for a script
    /// that catches the error, and passes over a very short secret.
    pub fn redact(&self, message: &str) -> String {
        let is_secret = |key: &str| ODBC_SECRET_KEYS.iter().any(|word| key.to_lowercase().contains(word));
        let secrets = odbc_pairs(&self.0).filter(|(key, value)| is_secret(key) && !value.is_empty());
        hide_passwords(&secrets.fold(message.to_owned(), |text, (_, secret)| text.replace(&secret, "***")))
    }
}

#[cfg(test)]
mod tests {
    use super::OdbcAttributes;

    #[test]
    fn no_secret_shows() {
        let attributes =
            OdbcAttributes("Driver={A B};PWD={x;Server=}}y};Server=db;;Token=t0k;SecretId=s3c".into());
        assert_eq!(attributes.name(), "odbc:Driver=A B;Server=db");
        assert_eq!(attributes.redact("no x;Server=}y, no t0k, no s3c"), "no ***, no ***, no ***");
        assert!(!OdbcAttributes("Driver={A;PWD=sesame".into()).name().contains("sesame"));
    }
}
