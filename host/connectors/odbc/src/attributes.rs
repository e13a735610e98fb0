//! A connection string, and what may be shown of it.

use dtspump_core::redact::Redact;
use dtspump_package::{ConnectionString, ODBC_SHOWN_KEYS, add_passwords, hide_passwords, odbc_pairs};
use dtspump_runtime::variables::Secrets;

pub struct OdbcAttributes(String);

impl OdbcAttributes {
    pub fn new(text: &ConnectionString) -> Self {
        Self(text.reveal().to_string_lossy().trim().to_owned())
    }

    /// The whole string, and then `more`.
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

    /// A driver's message, without any secret that it repeats.
    pub fn redact(&self, message: &str) -> String {
        let (secrets, mut message) = (Secrets::default(), message.to_owned());
        add_passwords(&format!("odbc:{}", self.0), &[], &secrets);
        message.redact(&secrets);
        message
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
