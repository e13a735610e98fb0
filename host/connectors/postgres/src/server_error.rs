//! What the server says when a statement fails, and whose fault that is.

use std::io;

use super::wire::Body;

#[derive(Default)]
pub struct ServerError {
    /// The SQLSTATE.
    pub code: String,
    pub column: Option<String>,
    /// Whether the server is about to hang up.
    pub ends_session: bool,
    message: String,
    detail: String,
    context: String,
    routine: String,
}

impl ServerError {
    pub fn parse(body: &[u8]) -> io::Result<Self> {
        let (mut body, mut error) = (Body(body), Self::default());
        while let [field @ 1..=u8::MAX] = body.array()? {
            let text = body.text()?.into_owned();
            match field {
                b'V' => error.ends_session = text != "ERROR",
                b'C' => error.code = text,
                b'M' => error.message = text,
                b'D' => error.detail = text,
                b'W' => error.context = text,
                b'R' => error.routine = text,
                b'c' => error.column = Some(text),
                _ => {}
            }
        }
        Ok(error)
    }

    fn is_in(&self, classes: &[&str]) -> bool {
        classes.iter().any(|class| self.code.starts_with(class))
    }

    /// Whether the trouble is with the server, the connection, a lock or the transaction.
    pub fn is_fatal(&self) -> bool {
        self.ends_session || self.is_in(&["08", "25", "28", "3B", "40", "53", "55P", "57", "58", "F0", "XX"])
    }

    /// Whether a statement that writes a row would fail for any other row too.
    pub fn is_about_every_row(&self) -> bool {
        // A row that a security policy refuses has the code of a missing privilege.
        self.is_in(&["0A", "26", "3F", "42", "55"]) && self.routine != "ExecWithCheckOptions"
    }

    /// Whether a value does not fit its type, or breaks a CHECK.
    pub fn is_about_own_values(&self) -> bool {
        self.is_in(&["22", "23514"])
    }

    /// Whether a constraint, or a trigger's RAISE, has refused rows.
    pub fn is_about_constraint(&self) -> bool {
        self.is_in(&["23", "P0"])
    }

    /// Whether the statement, such as VACUUM, has done nothing since it cannot run in a transaction.
    pub fn needs_no_transaction(&self) -> bool {
        self.routine == "PreventInTransactionBlock"
    }

    /// The line, from 1, and the column that a COPY into `table` stopped at.
    pub fn place_in_copy(&self, table: &str) -> Option<(usize, Option<&str>)> {
        // Other errors can come while buffered rows are stored, and then name the last line that was read.
        self.is_in(&["22", "23", "P0"]).then_some(())?;
        let start = format!("COPY {table}, line ");
        let rest = self.context.lines().find_map(|line| line.strip_prefix(&start))?;
        let (line, rest) = rest.split_at(rest.find([',', ':']).unwrap_or(rest.len()));
        let column = rest.strip_prefix(", column ").and_then(|rest| rest.split(": ").next());
        Some((line.parse().ok()?, column))
    }

    pub fn text(&self) -> String {
        const SHOWN: usize = 400;
        let way_out = match &*self.code {
            "55P03" => "; another session holds a lock, so try again later, or raise `lock_timeout`",
            "25006" => "; a source's query must change nothing, and a destination cannot be a standby",
            _ => "",
        };
        let mut text = self.message.clone();
        if !self.detail.is_empty() {
            text += &format!(" ({})", self.detail.trim_end_matches('.').replace('\n', "; "));
        }
        if text.len() > SHOWN {
            text.replace_range(text.floor_char_boundary(SHOWN).., "...");
        }
        text + way_out
    }
}
