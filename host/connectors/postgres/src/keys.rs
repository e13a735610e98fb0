//! libpq's connection keys and variables, and the values of each that can be obeyed.

use std::collections::HashMap;

use dtspump_package::PackageError;

#[derive(Clone, Copy)]
pub enum AllowedValues {
    /// Any value, or one that is checked where it is used.
    Any,
    /// Only these values. To ignore another would connect to another server, or with less care, than was asked.
    Only(&'static [&'static str]),
}

use AllowedValues::{Any, Only};

const TLS_VERSIONS: AllowedValues = Only(&["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"]);

const LOGIN_METHODS: [&str; 7] = ["none", "password", "md5", "scram-sha-256", "gss", "sspi", "oauth"];

/// How many of the first [`KEYS`] a message lists.
pub const USUAL: usize = 13;

/// Each key of a URL, and the variable that stands in for it.
pub const KEYS: [(&str, &str, AllowedValues); 42] = [
    ("host", "PGHOST", Any),
    ("port", "PGPORT", Any),
    ("dbname", "PGDATABASE", Any),
    ("user", "PGUSER", Any),
    ("password", "PGPASSWORD", Any),
    ("passfile", "PGPASSFILE", Any),
    ("options", "PGOPTIONS", Any),
    ("application_name", "PGAPPNAME", Any),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Any),
    ("sslmode", "PGSSLMODE", Any),
    ("sslrootcert", "PGSSLROOTCERT", Any),
    ("sslcert", "PGSSLCERT", Any),
    ("sslkey", "PGSSLKEY", Any),
    ("hostaddr", "PGHOSTADDR", Any),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Only(&["disable", "random"])),
    ("fallback_application_name", "", Any),
    ("keepalives", "", Only(&["0", "1"])),
    ("keepalives_idle", "", Any),
    ("keepalives_interval", "", Any),
    ("tcp_user_timeout", "", Any),
    ("require_auth", "PGREQUIREAUTH", Any),
    ("requiressl", "PGREQUIRESSL", Any),
    ("sslcertmode", "PGSSLCERTMODE", Only(&["allow", "disable"])),
    ("sslsni", "PGSSLSNI", Only(&["0", "1"])),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", TLS_VERSIONS),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", TLS_VERSIONS),
    ("sslnegotiation", "PGSSLNEGOTIATION", Only(&["postgres"])),
    ("channel_binding", "PGCHANNELBINDING", Only(&["disable", "prefer"])),
    ("gssencmode", "PGGSSENCMODE", Only(&["disable", "prefer"])),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Only(&["any"])),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", Only(&["3.0"])),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION", Only(&["3.0", "3.2", "latest"])),
    ("service", "PGSERVICE", Only(&[])),
    // These are refused where libpq would act on them: when a certificate is checked, and on a local socket.
    ("sslcrl", "PGSSLCRL", Any),
    ("sslcrldir", "PGSSLCRLDIR", Any),
    ("requirepeer", "PGREQUIREPEER", Any),
    // These shape only the bytes on the way, and no value.
    ("client_encoding", "PGCLIENTENCODING", Any),
    ("sslcompression", "PGSSLCOMPRESSION", Any),
    // These shape only a login by Kerberos, which is refused if the server asks for it.
    ("krbsrvname", "PGKRBSRVNAME", Any),
    ("gsslib", "PGGSSLIB", Any),
    ("gssdelegation", "PGGSSDELEGATION", Any),
    ("replication", "", Only(&["0", "false", "off", "no"])),
];

/// The settings of the server that a variable gives at the login. A URL has no key for them.
pub const SERVER_VARIABLES: [(&str, &str); 3] =
    [("datestyle", "PGDATESTYLE"), ("timezone", "PGTZ"), ("geqo", "PGGEQO")];

/// Refuses each value that cannot be obeyed. No error quotes one, since it may be part of a password.
pub fn check(given: &HashMap<&'static str, String>) -> Result<(), PackageError> {
    for (key, variable, takes) in KEYS {
        let (Some(value), Only(allowed)) = (given.get(key), takes) else { continue };
        // libpq takes names such as TLSv1.2 in any case, and its own words only as they are.
        let is_name = |it: &str| it.contains(char::is_uppercase);
        if allowed.iter().any(|it| it == value || is_name(it) && it.eq_ignore_ascii_case(value)) {
            continue;
        }
        let variable = if variable.is_empty() { String::new() } else { format!(" ({variable})") };
        let (what, help) = match allowed {
            [] => (", which", "leave it out, and name the server in the URL".to_owned()),
            _ => (" to a value that", format!("leave it out, or set it to {}", allowed.join(" or "))),
        };
        let message = format!("the connection sets `{key}`{variable}{what} is not supported");
        return Err(PackageError::new(message).help(help));
    }
    given.get("require_auth").map_or(Ok(()), |list| check_login_methods(list))
}

fn check_login_methods(list: &str) -> Result<(), PackageError> {
    let sign = if list.starts_with('!') { "!" } else { "" };
    if list.split(',').all(|it| it.strip_prefix(sign).is_some_and(|method| LOGIN_METHODS.contains(&method))) {
        return Ok(());
    }
    Err(PackageError::new("`require_auth` (PGREQUIREAUTH) is not a list of login methods")
        .help(format!("list some of {}, with `!` before each or before none", LOGIN_METHODS.join(", "))))
}
