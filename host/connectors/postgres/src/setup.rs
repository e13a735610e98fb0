//! The settings that every statement runs under, and whether a pooler stands before the server.

use std::io;

use super::wire::Body;

#[derive(Default)]
pub struct SessionSetup {
    /// Whether each transaction may run in another of the server's sessions, which other clients use too.
    /// Then no setting, prepared statement or cursor may outlast its transaction.
    pub is_pooled: bool,
    /// The commands with which each transaction starts. Empty unless `is_pooled`.
    pub in_transaction: String,
    /// The digits after the point in the server's `money`.
    pub money_scale: u8,
}

impl SessionSetup {
    /// The query that gives values one meaning as text, and a wait for a lock an end, unless the user has chosen one.
    ///
    /// `process` is the id that the login gave. A pooler makes one up, since it has no one session to name.
    pub fn query(process: i32) -> String {
        format!(
            "SELECT is_pooled, format('SET LOCAL %s = %L;', name, set_config(name, wanted, is_pooled)),
                 scale(0::money::numeric)
             FROM (VALUES ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('extra_float_digits', '3'),
                     ('standard_conforming_strings', 'on'), ('bytea_output', 'hex')
                     UNION ALL SELECT name, '10s' FROM pg_settings WHERE name = 'lock_timeout' AND source = 'default'
                 ) AS settings (name, wanted), (SELECT pg_backend_pid() <> {process}) AS login (is_pooled)"
        )
    }

    /// Takes in a row of [`Self::query`].
    pub fn learn(&mut self, mut row: Body<'_>) -> io::Result<()> {
        row.count()?;
        let mut field = || {
            let length = row.int()?;
            row.take(length as usize).map(String::from_utf8_lossy)
        };
        let (is_pooled, command, money_scale) = (field()?, field()?, field()?);
        (self.is_pooled, self.money_scale) = (is_pooled == "t", money_scale.parse().unwrap_or(2));
        if self.is_pooled {
            self.in_transaction += &command;
        }
        Ok(())
    }
}
