//! Reads a connection URL, the `PG*` variables and the password file, with libpq's meanings.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use dtspump_core::os;
use dtspump_package::{ConnectionString, PackageError};
use percent_encoding::percent_decode_str;

use super::keys::{self, KEYS, SERVER_VARIABLES};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    /// A name, an address, or the folder of a socket.
    pub name: String,
    /// The address to connect to. If it is given, `name` serves only the certificate and the password file.
    pub address: Option<IpAddr>,
    pub port: u16,
}

impl Host {
    pub fn is_local(&self) -> bool {
        self.address.is_none() && self.name.starts_with('/')
    }
}

pub struct ConnectSettings {
    /// The hosts, which are tried in order.
    pub hosts: Vec<Host>,
    pub user: String,
    pub database: String,
    pub ssl_mode: SslMode,
    /// The time allowed for a login. `None` is no limit.
    pub connect_timeout: Option<Duration>,
    pub keepalive: Option<Duration>,
    pub keepalive_interval: Option<Duration>,
    pub send_timeout: Option<Duration>,
    given: HashMap<&'static str, String>,
}

impl ConnectSettings {
    pub fn read(url: &ConnectionString) -> Result<Self, PackageError> {
        Self::with_variables(&url.reveal().to_string_lossy(), |name| env::var(name).ok())
    }

    fn with_variables(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self, PackageError> {
        let mut given = parse_url(url)?;
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        fold_requiressl(&mut given);
        for (key, name, _) in KEYS.into_iter().filter(|(_, name, _)| !name.is_empty()) {
            if let Some(value) = variable(name) {
                given.entry(key).or_insert(value);
            }
        }
        fold_requiressl(&mut given);
        keys::check(&given)?;
        for (parameter, name) in SERVER_VARIABLES {
            let value = variable(name).filter(|it| !it.eq_ignore_ascii_case("default"));
            given.extend(value.map(|value| (parameter, value)));
        }
        let get = |key| given.get(key).map(String::as_str);
        let duration = |key, unit: fn(u64) -> Duration, default| {
            let count = get(key).map_or(Ok(default), str::parse::<u32>);
            let count = count.map_err(|_| PackageError::new(format!("`{key}` must be a whole number")))?;
            Ok::<_, PackageError>((count > 0).then(|| unit(count.into())))
        };
        let user = get("user").map(str::to_owned).or_else(os::user_name);
        let user = user.ok_or_else(|| PackageError::new("the connection names no user"))?;
        Ok(Self {
            hosts: hosts(get("host"), get("hostaddr"), get("port").unwrap_or_default())?,
            database: get("dbname").unwrap_or(&user).to_owned(),
            user,
            ssl_mode: ssl_mode(get("sslmode"), get("sslrootcert") == Some("system"))
                .map_err(PackageError::new)?,
            connect_timeout: duration("connect_timeout", Duration::from_secs, 10)?,
            keepalive: duration("keepalives_idle", Duration::from_secs, 15)?
                .filter(|_| get("keepalives") != Some("0")),
            keepalive_interval: duration("keepalives_interval", Duration::from_secs, 5)?,
            send_timeout: duration("tcp_user_timeout", Duration::from_millis, 120_000)?,
            given,
        })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.given.get(key).map(String::as_str)
    }

    /// What the login tells the server.
    pub fn startup_parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        let name = self.get("application_name").or(self.get("fallback_application_name"));
        let always = [
            ("user", &*self.user),
            ("database", &self.database),
            ("client_encoding", "UTF8"),
            ("application_name", name.unwrap_or("dtspump")),
        ];
        let others = ["options"].into_iter().chain(SERVER_VARIABLES.map(|(parameter, _)| parameter));
        always.into_iter().chain(others.filter_map(|key| Some((key, self.get(key)?))))
    }

    /// Whether `require_auth` allows this method. It lists those that may be used, or with `!` those that may not.
    pub fn allows_login(&self, method: &str) -> bool {
        self.get("require_auth").is_none_or(|list| {
            list.split(',').any(|listed| listed.trim_start_matches('!') == method) != list.starts_with('!')
        })
    }

    /// The file that `key` names, or else `default` in the home folder if it is there.
    pub fn file(&self, key: &str, default: &str) -> Option<PathBuf> {
        let at_home = || env::home_dir().map(|home| home.join(default)).filter(|file| file.exists());
        self.get(key).map(PathBuf::from).or_else(at_home)
    }

    /// The database as messages show it.
    pub fn name(&self) -> String {
        let show = |Host { name, address, port }: &Host| {
            let name = address.map_or(name.clone(), |address| address.to_string());
            if name.contains(':') { format!("[{name}]:{port}") } else { format!("{name}:{port}") }
        };
        let hosts: Vec<_> = self.hosts.iter().map(show).collect();
        format!("postgresql://{}@{}/{}", self.user, hosts.join(","), self.database)
    }

    /// The password for a host. The error says where one could be put.
    pub fn password(&self, host: &Host) -> Result<String, String> {
        if let Some(password) = self.get("password") {
            return Ok(password.to_owned());
        }
        let missing = "the server wants a password; put it in the URL, in PGPASSWORD or in ~/.pgpass";
        let file = self.file("passfile", ".pgpass").ok_or(missing)?;
        let unread = |cause: &str| format!("the server wants a password, and {} {cause}", file.display());
        let text = fs::read_to_string(&file).map_err(|error| unread(&format!("cannot be read: {error}")))?;
        if !os::is_private(&file) {
            return Err(unread("is ignored, since others may read it; chmod it to 600"));
        }
        let name = if host.name == os::postgres_socket_folder() { "localhost" } else { &host.name };
        let wanted = [name, &host.port.to_string(), &self.database, &self.user];
        text.lines().find_map(|line| password_in(line, wanted)).ok_or_else(|| unread("has none for it"))
    }
}

/// Turns the old `requiressl=1` into `sslmode=require`, unless an `sslmode` is given.
fn fold_requiressl(given: &mut HashMap<&'static str, String>) {
    if given.remove("requiressl").is_some_and(|value| value.starts_with('1')) {
        given.entry("sslmode").or_insert_with(|| "require".into());
    }
}

/// The password of a line `host:port:database:user:password`, if it is for `wanted`.
fn password_in(line: &str, wanted: [&str; 4]) -> Option<String> {
    let (mut fields, mut characters) = (vec![String::new()], line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(String::new()),
            '\\' => fields.last_mut()?.push(characters.next().unwrap_or('\\')),
            other => fields.last_mut()?.push(other),
        }
    }
    let fits = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
    fields.into_iter().nth(4).filter(|_| fits)
}

/// The keys in a URL. No error quotes it, since any part of a mistyped one may be a password.
fn parse_url(url: &str) -> Result<HashMap<&'static str, String>, PackageError> {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    // People leave `@`, `/` and `?` unescaped in passwords.
    let keys_start = KEYS.iter().filter_map(|(key, ..)| rest.find(&format!("?{key}="))).min();
    let (login, rest) = match rest[..keys_start.unwrap_or(rest.len())].rfind('@') {
        Some(at) => (&rest[..at], &rest[at + 1..]),
        None => ("", rest),
    };
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
    if [user, servers, database].iter().any(|part| part.to_ascii_lowercase().contains("password=")) {
        return Err(PackageError::new("the URL has a `password` key before its `?`")
            .help("write postgresql://user@host/database?password=..."));
    }
    let split = |server| match str::rsplit_once(server, ':').filter(|_| !server.ends_with(']')) {
        Some((name, port)) => (name.trim_matches(['[', ']']), port),
        None => (server.trim_matches(['[', ']']), ""),
    };
    let (names, ports): (Vec<_>, Vec<_>) = servers.split(',').map(split).unzip();
    let (names, ports) = (names.join(","), ports.join(","));

    let mut pairs = vec![("user", user), ("password", password), ("dbname", database)];
    pairs.extend([("host", &*names), ("port", &*ports)]);
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        // The form that JDBC's URLs have.
        let (key, value) = if pair == "ssl=true" { ("sslmode", "require") } else { (key, value) };
        let (key, ..) = KEYS.into_iter().find(|(known, ..)| *known == key).ok_or_else(|| {
            let usual = KEYS.map(|(key, ..)| key)[..keys::USUAL].join(", ");
            PackageError::new("the URL has an unknown key after its `?`")
                .help(format!("the usual keys are {usual}; in a value, write & as %26"))
        })?;
        pairs.push((key, value));
    }
    let decode = |(key, value)| match percent_decode_str(value).decode_utf8() {
        Ok(value) if !value.contains('\0') => Ok((key, value.into_owned())),
        _ => Err(PackageError::new(format!("the URL's {key} is not text")).help("write % as %25")),
    };
    pairs.into_iter().filter(|(_, value)| !value.is_empty()).map(decode).collect()
}

fn hosts(names: Option<&str>, addresses: Option<&str>, ports: &str) -> Result<Vec<Host>, PackageError> {
    let count = |list: &str| list.split(',').count();
    let (names, addresses) = (names.or(addresses).unwrap_or_default(), addresses.unwrap_or_default());
    if !addresses.is_empty() && count(addresses) != count(names) {
        return Err(PackageError::new("`hostaddr` (PGHOSTADDR) must have one address for each host"));
    }
    let host = |((name, address), port): ((&str, &str), &str)| {
        let port = if port.is_empty() { Ok(5432) } else { port.parse() };
        let port = port.map_err(|_| {
            PackageError::new("the connection's port is not a number up to 65535")
                .help("a URL looks like postgresql://user:password@host:5432/database")
        })?;
        let name =
            [name, address].into_iter().find(|it| !it.is_empty()).unwrap_or(os::postgres_socket_folder());
        let address = (!address.is_empty()).then(|| address.parse()).transpose().map_err(|_| {
            PackageError::new("`hostaddr` (PGHOSTADDR) is not an IP address").help("a name goes in `host`")
        })?;
        Ok(Host { name: name.to_owned(), address, port })
    };
    names.split(',').zip(addresses.split(',').cycle()).zip(ports.split(',').cycle()).map(host).collect()
}

fn ssl_mode(name: Option<&str>, trusts_system: bool) -> Result<SslMode, &'static str> {
    match name {
        Some("verify-full") => Ok(SslMode::VerifyFull),
        None if trusts_system => Ok(SslMode::VerifyFull),
        // Anyone can get a certificate from a public authority, for some name.
        Some(_) if trusts_system => Err("sslrootcert=system needs sslmode=verify-full"),
        Some("disable") => Ok(SslMode::Disable),
        Some("allow") => Ok(SslMode::Allow),
        Some("prefer") | None => Ok(SslMode::Prefer),
        Some("require") => Ok(SslMode::Require),
        Some("verify-ca") => Ok(SslMode::VerifyCa),
        Some(_) => Err("`sslmode` is disable, allow, prefer, require, verify-ca or verify-full"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(url: &str) -> ConnectSettings {
        let variable = |name: &str| {
            [("PGUSER", "env"), ("PGPORT", "7")].iter().find(|it| it.0 == name).map(|it| it.1.into())
        };
        ConnectSettings::with_variables(url, variable).unwrap()
    }

    #[test]
    fn a_url_wins_over_variables() {
        assert_eq!(read("postgres://h").name(), "postgresql://env@h:7/env");
        assert_eq!(read("postgresql://a%40b@[::1]:1,h/d%20b").name(), "postgresql://a@b@[::1]:1,h:5432/d b");
        assert_eq!(read("postgresql://h:1/d?user=a@b&host=%2Frun").name(), "postgresql://a@b@/run:1/d");
    }

    #[test]
    fn a_password_may_be_left_unescaped() {
        let settings = read("postgresql://u:a@b/c?d:#%25@h/d?sslmode=require");
        assert_eq!(settings.name(), "postgresql://u@h:7/d");
        assert_eq!((settings.get("password"), settings.ssl_mode), (Some("a@b/c?d:#%"), SslMode::Require));
    }

    #[test]
    fn a_password_line_has_wildcards_and_escapes() {
        let wanted = ["::1", "5432", "d", "u"];
        assert_eq!(password_in(r"\:\:1:*:d:u:a\:b\\", wanted).as_deref(), Some(r"a:b\"));
        assert_eq!(password_in("*:*:other:u:p", wanted), None);
        assert_eq!(password_in("*:*:*:*", wanted), None);
    }
}
