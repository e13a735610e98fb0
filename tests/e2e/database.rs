//! One database of each kind behind the same calls, so that a test is written once for all.

use crate::mariadb_server::MariaDbServer;
use crate::postgres_server::PostgresServer;
use crate::support::{Folder, Outcome};

pub trait Database {
    /// What a package's `[connections]` says to reach it.
    fn connection(&self) -> String;
    /// Runs statements, in which names are quoted with `"`.
    fn execute(&self, statements: &str);
    /// The rows of a query, each as its values joined by `|`.
    fn rows(&self, query: &str) -> Vec<String>;
    /// The declaration of a primary key that numbers itself.
    fn identity(&self) -> &str;

    /// Runs one task that may use the connection `db`.
    fn task(&self, folder: &Folder, keys: &str) -> Outcome {
        folder.run(&format!("connections.db = {:?}\n[[task]]\n{keys}", self.connection()))
    }

    /// Runs one task from this text to table `t`, with more of the task's keys.
    fn load(&self, csv: &str, keys: &str) -> Outcome {
        self.task(&Folder::with("in.csv", csv), &format!("{TO_T}\n{keys}"))
    }
}

pub const TO_T: &str = "source.file = 'in.csv'\ndestination.connection = 'db'\ndestination.table = 't'";

pub struct Sqlite(Folder);

impl Sqlite {
    pub fn new() -> Self {
        Self(Folder::new())
    }
}

impl Database for Sqlite {
    fn connection(&self) -> String {
        self.0.path("test.db").display().to_string()
    }

    fn execute(&self, statements: &str) {
        self.0.sql("test.db", statements);
    }

    fn rows(&self, query: &str) -> Vec<String> {
        self.0.query("test.db", query)
    }

    fn identity(&self) -> &str {
        "INTEGER PRIMARY KEY"
    }
}

impl Database for PostgresServer {
    fn connection(&self) -> String {
        self.url()
    }

    fn execute(&self, statements: &str) {
        self.query(statements);
    }

    fn rows(&self, query: &str) -> Vec<String> {
        self.query(query)
    }

    fn identity(&self) -> &str {
        "int GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
    }
}

impl Database for MariaDbServer {
    fn connection(&self) -> String {
        self.odbc()
    }

    fn execute(&self, statements: &str) {
        self.query(statements);
    }

    fn rows(&self, query: &str) -> Vec<String> {
        self.query(query)
    }

    fn identity(&self) -> &str {
        "int AUTO_INCREMENT PRIMARY KEY"
    }
}

pub struct PostgresOverOdbc(pub PostgresServer);

impl Database for PostgresOverOdbc {
    fn connection(&self) -> String {
        self.0.odbc()
    }

    fn execute(&self, statements: &str) {
        self.0.execute(statements);
    }

    fn rows(&self, query: &str) -> Vec<String> {
        self.0.rows(query)
    }

    fn identity(&self) -> &str {
        self.0.identity()
    }
}

/// Makes each function that takes a `&dyn Database` a test on each kind of database.
macro_rules! on_each_database {
    ($($name:ident),+ $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $name() {
                super::$name(&$crate::database::Sqlite::new());
            })+
        }
        mod postgres {
            $(#[test]
            #[ignore = "needs a PostgreSQL server"]
            fn $name() {
                super::$name(&$crate::postgres_server::PostgresServer::new());
            })+
        }
        mod odbc_mariadb {
            $(#[test]
            #[ignore = "needs MariaDB and its ODBC driver"]
            fn $name() {
                super::$name(&$crate::mariadb_server::MariaDbServer::new());
            })+
        }
        mod odbc_postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL and its ODBC driver"]
            fn $name() {
                let server = $crate::postgres_server::PostgresServer::new();
                super::$name(&$crate::database::PostgresOverOdbc(server));
            })+
        }
    };
}
pub(crate) use on_each_database;
