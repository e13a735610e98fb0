//! Where the SQL of the databases differs.

use dtspump_core::database::sql::{Blocks, Lexicon};

use super::api::Diagnostic;

/// How long another session may hold a lock before the task fails, unless the server has been told otherwise.
const LOCK_SECONDS: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    SqlServer,
    Oracle,
    /// Also MariaDB.
    MySql,
    Postgres,
    /// Any other: standard SQL, and what its driver says of it.
    Standard,
}

use Dialect::*;

impl Dialect {
    /// By the name that the database gives itself.
    pub fn of(product: &str) -> Self {
        let known = [
            ("SQL Server", SqlServer),
            ("Oracle", Oracle),
            ("MySQL", MySql),
            ("MariaDB", MySql),
            ("PostgreSQL", Postgres),
        ];
        known.into_iter().find(|(name, _)| product.contains(name)).map_or(Standard, |(_, dialect)| dialect)
    }

    pub fn lexicon(self) -> Lexicon {
        let (is_mysql, postgres) = (self == MySql, self == Postgres);
        let blocks = match self {
            SqlServer => Blocks::TransactSql,
            Oracle => Blocks::PlSql,
            MySql | Postgres | Standard => Blocks::None,
        };
        Lexicon { brackets: self == SqlServer, backticks: is_mysql, backslashes: is_mysql, postgres, blocks }
    }

    /// The statement that makes a session exact, and keeps it from waiting for ever.
    pub fn settings(self) -> Option<String> {
        match self {
            // The server's `user options` may turn on NOCOUNT, which hides the counts that checkpoints need.
            SqlServer => Some(format!(
                "SET ANSI_WARNINGS, ANSI_NULL_DFLT_ON ON; SET XACT_ABORT OFF; SET NOCOUNT OFF; \
                 SET NUMERIC_ROUNDABORT OFF; SET TEXTSIZE 2147483647; \
                 IF @@LOCK_TIMEOUT < 0 SET LOCK_TIMEOUT {LOCK_SECONDS}000"
            )),
            Oracle => Some(format!(
                "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN' \
                 NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF' \
                 NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM' DDL_LOCK_TIMEOUT = {LOCK_SECONDS}"
            )),
            // Without the first mode it bends a value to fit, and without the second it renumbers an id of 0.
            // The write timeout is how long it lets a slow reader pause.
            MySql => Some(format!(
                "SET SESSION sql_mode = CONCAT(REPLACE(@@sql_mode, 'EMPTY_STRING_IS_NULL', ''), \
                     ',STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'), \
                 default_storage_engine = InnoDB, net_write_timeout = 86400, \
                 lock_wait_timeout = IF(@@lock_wait_timeout < 86400, @@lock_wait_timeout, {LOCK_SECONDS}), \
                 innodb_lock_wait_timeout = IF(@@innodb_lock_wait_timeout = 50, {LOCK_SECONDS}, @@innodb_lock_wait_timeout)"
            )),
            Postgres => Some(format!(
                "SELECT set_config(name, '{LOCK_SECONDS}s', false) FROM pg_settings \
                 WHERE name = 'lock_timeout' AND source = 'default'"
            )),
            Standard => None,
        }
    }

    pub fn savepoint(self, name: &str) -> String {
        match self {
            // A savepoint does not start the implicit transaction, and an explicit one starts both.
            SqlServer => format!(
                "IF @@TRANCOUNT = 0 BEGIN BEGIN TRANSACTION; IF @@TRANCOUNT > 1 COMMIT END; SAVE TRANSACTION {name}"
            ),
            _ => format!("SAVEPOINT {name}"),
        }
    }

    pub fn undo_savepoint(self, name: &str) -> String {
        format!("ROLLBACK {} {name}", if self == SqlServer { "TRANSACTION" } else { "TO SAVEPOINT" })
    }

    pub fn release_savepoint(self, name: &str) -> Option<String> {
        (!matches!(self, SqlServer | Oracle)).then(|| format!("RELEASE SAVEPOINT {name}"))
    }

    /// Whether a statement that fails may spoil or end its transaction.
    pub fn errors_spread(self) -> bool {
        matches!(self, Postgres | SqlServer)
    }

    /// Whether an error is about the connection, the server or the transaction, and not about the statement.
    pub fn is_fatal(self, error: &Diagnostic) -> bool {
        const STATES: [&str; 13] =
            ["08", "25", "40", "53", "55P03", "57", "58", "XX", "IM", "HYT", "HY001", "HY008", "HY010"];
        let natives: &[i32] = match self {
            // Locks, a full disk or log, a read-only database, and a transaction that is lost.
            SqlServer => &[1101, 1105, 1204, 1222, 3906, 3930, 9002],
            Oracle => &[28, 54, 60, 257, 1013, 1536, 1653, 1654, 3113, 3114, 3135, 30036],
            MySql => &[1021, 1053, 1114, 1153, 1205, 1206, 1213, 1290, 1317, 1927, 1969, 2006, 2013],
            Postgres | Standard => &[],
        };
        STATES.iter().any(|state| error.state.starts_with(state)) || natives.contains(&error.native)
    }

    /// Whether an error of a statement would come for every row.
    pub fn is_about_the_table(self, error: &Diagnostic) -> bool {
        // SQL Server's driver gives the state of a syntax error to all that it has no other for: a row, a key
        // or a text that is too long, a failed conversion, bad XML, a row policy, and what a trigger raises.
        let is_about_a_value = self == SqlServer
            && matches!(
                error.native,
                511 | 1946 | 2628 | 3609 | 6522 | 8114 | 8169 | 8672 | 9400..=9499 | 33504 | 50_000..
            );
        let is_about_row_security = self == Postgres && error.message.contains("row-level security");
        error.state.starts_with("42") && !is_about_a_value && !is_about_row_security
    }

    pub fn is_missing_table(self, error: &Diagnostic) -> bool {
        matches!(&*error.state, "42S02" | "42P01" | "S0002") || self == Standard && !self.is_fatal(error)
    }

    /// Statements that put `new` in the place of `table`, which is called `old` for a moment.
    ///
    /// All are whole names but `bare`, which holds the last parts of `table` and `old`.
    pub fn swap(self, [table, new, old]: [&str; 3], bare: [&str; 2]) -> Vec<String> {
        match self {
            MySql => vec![format!("RENAME TABLE {table} TO {old}, {new} TO {table}")],
            _ => vec![
                format!("ALTER TABLE {table} RENAME TO {}", bare[1]),
                format!("ALTER TABLE {new} RENAME TO {}", bare[0]),
            ],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_value_is_no_fault_of_a_sql_server_table() {
        let stops = |native| {
            SqlServer.is_about_the_table(&Diagnostic {
                state: "42000".into(),
                native,
                message: String::new(),
            })
        };
        assert_eq!([2628, 8114, 50_000, 102, 229].map(stops), [false, false, false, true, true]);
    }
}
