//! The keys of a package, as messages name them.
//!
//! A message never spells a key out. It formats one of the constants here, as in `format!("lower {SKIP}")`. The
//! author of a package then reads `` `skip` ``, and a user of `dtspump copy` reads `--skip`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// A key of a package, alone or with a value. It is displayed by the name that the user knows.
#[derive(Clone, Copy)]
pub struct Key {
    name: &'static str,
    is_of_destination: bool,
    value: Option<&'static str>,
}

impl Key {
    /// The key that has this name, in any letter case.
    pub const fn new(name: &'static str) -> Self {
        Self { name, is_of_destination: false, value: None }
    }

    /// The destination's key, where the source has one of the same name.
    pub const fn of_destination(self) -> Self {
        Self { is_of_destination: true, ..self }
    }

    /// The key with a value, which is written as TOML.
    pub const fn set_to(self, value: &'static str) -> Self {
        Self { value: Some(value), ..self }
    }
}

macro_rules! keys {
    ($($name:ident $(= $key:expr)?),+ $(,)?) => {$(
        #[doc = concat!("`", stringify!($name $(= $key)?), "`, for a message.")]
        pub const $name: Key = [$($key,)? Key::new(stringify!($name))][0];
    )+};
}

keys! {
    FORMAT, TABLE, SHEET, QUERY, PARAMETERS, SELECT, COLUMNS, SKIP, SKIP_FOOTER, KEEP_EMPTY_ROWS, MODE, KEY,
    HEADER, DELIMITER, LINE_END, QUOTE, ESCAPE, ENCODING, NULL, DATE_FORMAT, DECIMAL, WIDTHS,
    MAX_ERRORS, REJECTS, BATCH_SIZE, FIRST_ROW, LAST_ROW, PLUGIN, CLASS, FLAGS, PARALLEL, STATELESS,
    TO_TABLE = TABLE.of_destination(),
    TO_LINE_END = LINE_END.of_destination(),
    TO_QUOTE = QUOTE.of_destination(),
    TO_ESCAPE = ESCAPE.of_destination(),
    TO_ENCODING = ENCODING.of_destination(),
    TO_NULL = NULL.of_destination(),
    TO_WIDTHS = WIDTHS.of_destination(),
}

/// What a program's users call the keys of a package, such as `--skip` for `skip`.
///
/// A key that both ends have is the source's, unless it is written as `destination.null`. A key with a value, such
/// as `header = false`, may have a name of its own. `parameter` stands for any one of a transform's.
pub type KeyNames = Arc<BTreeMap<String, String>>;

const DESTINATION: &str = "destination.";

thread_local! {
    static NAMES: RefCell<KeyNames> = RefCell::default();
}

/// The names that this thread's messages use. There are none outside [`with_key_names`].
pub fn key_names() -> KeyNames {
    NAMES.with_borrow(Arc::clone)
}

/// Runs `body`, whose messages call a package's keys by these `names`. So do the jobs that it runs.
///
/// This is for a program that builds a package from settings of its own, as `dtspump copy` does from its flags.
/// Display an error inside `body` too. A key that `names` lacks is said to be one that only a package has.
pub fn with_key_names<T>(names: KeyNames, body: impl FnOnce() -> T) -> T {
    struct Restore(KeyNames);

    impl Drop for Restore {
        fn drop(&mut self) {
            NAMES.set(self.0.clone());
        }
    }

    let _outer = Restore(NAMES.replace(names));
    body()
}

/// Runs `body`, which serves both ends, for the destination. Its messages then name the destination's keys.
pub fn for_destination<T>(body: impl FnOnce() -> T) -> T {
    let mut names = key_names();
    for (path, name) in key_names().iter() {
        if let Some(key) = path.strip_prefix(DESTINATION) {
            Arc::make_mut(&mut names).insert(key.to_owned(), name.clone());
        }
    }
    with_key_names(names, body)
}

/// `work`, for another thread, which then names keys as this one does.
pub fn inheriting_key_names<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let names = key_names();
    || with_key_names(names, work)
}

/// The parameter `name` of a transform, as the user would give it.
pub fn named_parameter(name: &str) -> String {
    key_names().get("parameter").map_or(format!("`parameters.{name}`"), |flag| format!("{flag} {name}=..."))
}

/// How the user would name the columns of a transform.
pub fn column_lists() -> String {
    let lists = format!("{COLUMNS}, or in `source` and `destination`");
    key_names().get("plugin").map_or(lists, |flag| format!("{flag} PLUGIN=COLUMN"))
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (names, key) = (key_names(), self.name.to_ascii_lowercase());
        let value = |separator| self.value.map(|value| format!("{separator}{value}")).unwrap_or_default();
        let path = if self.is_of_destination { &format!("{DESTINATION}{key}") } else { &key };
        match (names.get(&format!("{path}{}", value(" = "))), names.get(path)) {
            (Some(name), _) => formatter.write_str(name),
            (None, Some(name)) => write!(formatter, "{name}{}", value(" ")),
            _ if names.is_empty() => write!(formatter, "`{key}{}`", value(" = ")),
            _ => write!(formatter, "`{key}{}` (in a package)", value(" = ")),
        }
    }
}
