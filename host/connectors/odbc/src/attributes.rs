//! A connection string, and what may be shown of it.

use dtspump_package::{ConnectionString, ODBC_SHOWN_KEYS, hide_passwords, odbc_pairs};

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

    /// The data source as messages show it. Drivers have keys of their own for secrets, so only known keys show.
    pub fn name(&self) -> String {
        let shown = odbc_pairs(&self.0)
            .filter(|(key, _)| ODBC_SHOWN_KEYS.iter().any(|it| it.eq_ignore_ascii_case(key)));
        let shown: Vec<_> = shown.map(|(key, value)| format!("{key}={value}")).collect();
        // After a brace that is never closed, the password is a part of another value.
        format!("odbc:{}", hide_passwords(&shown.join(";")))
    }

    /// A driver's message, without any secret that it repeats.
    pub fn censor(&self, message: &str) -> String {
        const SECRET: [&str; 4] = ["pwd", "password", "secret", "token"];
        let is_secret = |key: &str| SECRET.iter().any(|it| key.to_lowercase().contains(it));
        let secrets = odbc_pairs(&self.0).filter(|(key, value)| is_secret(key) && !value.is_empty());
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
