//! Where a password stands in a connection string, a line of a package or a message.

use std::ops::Range;

use dtspump_runtime::variables::Secrets;

/// How a key that names a password ends, in any text.
const PASSWORD_KEYS: [&str; 2] = ["password", "pwd"];

/// How a key that names a secret ends in an ODBC string, where each driver has keys of its own.
pub const ODBC_SECRET_KEYS: [&str; 9] =
    ["password", "pwd", "passphrase", "secret", "token", "accesskey", "accountkey", "apikey", "secretkey"];

/// The ODBC keys that say which database is meant. Messages show these keys.
pub const ODBC_SHOWN_KEYS: [&str; 9] =
    ["dsn", "driver", "server", "servername", "host", "port", "database", "db", "dbq"];

/// `text` with a `*` for each byte of any password in it, so that offsets into it still hold.
///
/// It knows `scheme://user:password@host`, and `password=...` or `pwd=...` in any letter case.
pub fn hide_passwords(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let start = shown.len();
        shown.push_str(line);
        let line = line.trim_end();
        for password in in_url(line).into_iter().chain(after_key(line)) {
            let stars = "*".repeat(password.len());
            shown.replace_range(start + password.start..start + password.end, &stars);
        }
    }
    shown
}

/// A connection string with `${NAME}` in place of each password. `variable` gives each name.
pub fn replace_passwords(connection: &str, mut variable: impl FnMut() -> String) -> String {
    let (mut replaced, mut done) = (String::new(), 0);
    for password in passwords_in_connection(connection) {
        replaced += &format!("{}${{{}}}", &connection[done..password.start], variable());
        done = password.end;
    }
    replaced + &connection[done..]
}

/// The place of each password in a text that is one whole connection string, in order.
pub fn passwords_in_connection(connection: &str) -> Vec<Range<usize>> {
    let is_odbc = is_odbc(connection);
    let (mut places, mut done) = (Vec::<Range<usize>>::new(), 0);
    while let Some(equals) = key_end(&connection[done..], is_odbc) {
        let (start, value) = (done + equals + 1, &connection[done + equals + 1..]);
        done = start + if is_odbc { odbc_value_end(value) } else { value.find('&').unwrap_or(value.len()) };
        places.push(start..done);
    }
    let before_keys = &connection[..places.first().map_or(connection.len(), |first| first.start)];
    in_url(before_keys).into_iter().chain(places).collect()
}

/// Adds the passwords of `connection` to `secrets`. `filled_in` has what its variables stood for.
pub fn add_passwords(connection: &str, filled_in: &[String], secrets: &Secrets) {
    // With `postgres:postgres@`, hiding the word wherever it stands would give the password away.
    let rest = replace_passwords(connection, String::new);
    let is_shown_anyway =
        |password: &str| rest.split(['/', ':', '@', '?', '&', '=', ';']).any(|it| it == password);
    let add = |password: &str| {
        if !is_shown_anyway(password) {
            secrets.add_password(password);
        }
    };
    for place in passwords_in_connection(connection) {
        let written = &connection[place];
        add(written);
        add(&out_of_braces(written));
        add(&percent_encoding::percent_decode_str(written).decode_utf8_lossy());
    }
    // A driver may take its secret under any key.
    let pairs = odbc_pairs(connection.split_once(':').filter(|_| is_odbc(connection)).unwrap_or_default().1);
    let is_plain =
        |key: &str| ODBC_SHOWN_KEYS.iter().chain(&["uid", "user"]).any(|it| it.eq_ignore_ascii_case(key));
    for (key, value) in pairs.filter(|(_, value)| filled_in.contains(value)) {
        if !is_plain(key) && !ends_with_any(key, &ODBC_SECRET_KEYS) {
            secrets.add_password(&value);
        }
    }
}

/// The place of each password in a message, which may have words of its own around any connection strings.
pub fn passwords_in_text(text: &str) -> Vec<Range<usize>> {
    let (mut places, mut start) = (Vec::new(), 0);
    let shifted = |place: Range<usize>, by: usize| by + place.start..by + place.end;
    // Nearly every message ends here, and there may be one for each row.
    if memchr::memchr2(b'@', b'=', text.as_bytes()).is_none() && !text.contains("://") {
        return places;
    }
    for word in text.split_inclusive(|letter: char| letter.is_whitespace() || letter == '"') {
        let password = in_url(word).filter(|place| !is_port(word, place)).or_else(|| in_cut_url(word));
        places.extend(password.map(|place| shifted(place, start)));
        start += word.len();
    }
    start = 0;
    for line in text.split_inclusive('\n') {
        places.extend(after_keys(line.trim_end()).into_iter().map(|place| shifted(place, start)));
        start += line.len();
    }
    // These stand where a password would, in advice, in SQL and in a package.
    places.retain(|place| {
        let value = &text[place.clone()];
        let is_mark = value.trim_matches(['.', '?', '*', ',', ')']).is_empty();
        let is_parameter = value.strip_prefix('$').is_some_and(|rest| {
            rest.parse::<u16>().is_ok() || rest.starts_with('{') && rest.find('}') == Some(rest.len() - 1)
        });
        !is_mark && !is_parameter && value != "password"
    });
    places
}

/// Each key of an ODBC string with its value, which is out of its braces.
pub fn odbc_pairs(mut rest: &str) -> impl Iterator<Item = (&str, String)> {
    std::iter::from_fn(move || {
        let (key, text) = rest.split_once('=')?;
        let (value, after) = text.split_at(odbc_value_end(text));
        rest = after;
        Some((key.rsplit(';').next()?.trim(), out_of_braces(value)))
    })
}

fn is_odbc(connection: &str) -> bool {
    connection.trim_start().get(..5).is_some_and(|start| start.eq_ignore_ascii_case("odbc:"))
}

fn out_of_braces(value: &str) -> String {
    let braced = value.trim().strip_prefix('{').and_then(|it| it.strip_suffix('}'));
    braced.map_or(value.trim().to_owned(), |it| it.replace("}}", "}"))
}

/// Where an ODBC value ends: at the first `;` that is not in braces. Inside them, `}}` is a brace.
fn odbc_value_end(value: &str) -> usize {
    let is_braced = value.trim_start().starts_with('{');
    let mut is_open = is_braced;
    let ends = |letter| {
        is_open ^= is_braced && letter == '}';
        letter == ';' && !is_open
    };
    value.find(ends).unwrap_or(value.len())
}

/// The password in a URL. It reaches to the last `@`, since people leave one in a password unescaped.
fn in_url(line: &str) -> Option<Range<usize>> {
    let user =
        ["://", "postgresql:", "postgres:"].iter().find_map(|start| Some(line.find(start)? + start.len()))?;
    let start = user + line[user..].find(':')? + 1;
    Some(start..start + line[start..].rfind('@')?)
}

/// The password in a URL that a message has cut short before its `@`. A number in that place is a port.
fn in_cut_url(word: &str) -> Option<Range<usize>> {
    let url = &word[..word.rfind("...")?];
    let (user, password) = url.split_once("://")?.1.split_once(':')?;
    let is_port = password.split('/').next()?.bytes().all(|it| it.is_ascii_digit());
    (!user.contains(['/', '@', '[']) && !is_port).then(|| url.len() - password.len()..url.len())
}

/// Whether what looks like a password is the port and the path of a web address, as in `https://host:80/@me`.
fn is_port(url: &str, place: &Range<usize>) -> bool {
    url[..place.start].contains("http")
        && url[place.clone()].split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok())
}

/// The password after a key, up to the line's closing quote, since each kind of string ends a value in its own way.
fn after_key(line: &str) -> Option<Range<usize>> {
    let equals = key_end(line, false)?;
    let value = line[equals + 1..].trim_start_matches([' ', '"', '\'']);
    let start = line.len() - value.len();
    Some(start..start + value.trim_end_matches(['"', '\'']).len())
}

/// The value of each key that names a password. What comes before the key tells how the value ends.
fn after_keys(line: &str) -> Vec<Range<usize>> {
    let is_odbc = line.as_bytes().windows(5).any(|word| word.eq_ignore_ascii_case(b"odbc:"));
    let (mut places, mut done) = (Vec::new(), 0);
    while let Some(equals) = key_end(&line[done..], is_odbc) {
        let (key, rest) = line.split_at(done + equals);
        let before = key.trim_end().trim_end_matches(|it: char| it.is_alphanumeric() || it == '_').trim_end();
        let mut value = rest[1..].trim_start();
        let end = if before.ends_with(';') || is_odbc && before.ends_with(':') || value.starts_with('{') {
            Some(odbc_value_end(value))
        } else if before.ends_with(['?', '&']) {
            value.find(|it: char| it.is_whitespace() || it == '&')
        } else if let Some(quote) = value.chars().next().filter(|it| matches!(it, '\'' | '"')) {
            value = &value[1..];
            value.find(quote)
        } else {
            value.find(char::is_whitespace)
        };
        let start = line.len() - value.len();
        done = start + end.unwrap_or(value.len());
        places.push(start..done);
    }
    places
}

/// The `=` after the first key that names a password.
fn key_end(line: &str, is_odbc: bool) -> Option<usize> {
    let endings: &[&str] = if is_odbc { &ODBC_SECRET_KEYS } else { &PASSWORD_KEYS };
    line.match_indices('=').map(|(at, _)| at).find(|&at| ends_with_any(line[..at].trim_end(), endings))
}

fn ends_with_any(key: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| {
        let start = key.len().checked_sub(ending.len());
        start.is_some_and(|start| key.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes()))
    })
}
