//! What a statement touches, also through views and triggers.

use std::sync::mpsc::channel;

use rusqlite::Connection;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

#[derive(Default)]
pub struct Reach {
    /// Tables and views, each with a column. That is empty where only the rows count.
    pub reads: Vec<(String, String)>,
    /// Those from which it deletes.
    pub deletes: Vec<String>,
}

impl Reach {
    /// SQLite asks leave for each table and column as it compiles a statement, which is not run.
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
