//! What a statement touches, also through views and triggers.

use std::sync::mpsc::channel;

use rusqlite::Connection;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

#[derive(Default)]
pub struct TableAccess {
    /// The tables and views that are read, each with a column. That is empty where only the rows count.
    pub reads: Vec<(String, String)>,
    /// The tables from which the statement deletes.
    pub deletes: Vec<String>,
}

impl TableAccess {
    /// Compiles a statement, and does not run it. SQLite asks for permission to touch each table and column.
    pub fn of(connection: &mut Connection, sql: &str) -> rusqlite::Result<Self> {
        let ((read, reads), (delete, deletes)) = (channel(), channel());
        connection.authorizer(Some(move |asked: AuthContext<'_>| {
            match asked.action {
                AuthAction::Read { table_name, column_name } => {
                    _ = read.send((table_name.to_owned(), column_name.to_owned()));
                }
                AuthAction::Delete { table_name } => _ = delete.send(table_name.to_owned()),
                _ => {}
            }
            Authorization::Allow
        }))?;
        let compiled = connection.prepare(sql).map(drop);
        connection.authorizer(None::<fn(AuthContext<'_>) -> Authorization>)?;
        compiled.map(|()| Self { reads: reads.try_iter().collect(), deletes: deletes.try_iter().collect() })
    }
}
