//! What is known of a driver and its database.

use dtspump_database::dialect::{self, Diagnostic, Dialect};

use super::api::codes::*;
use super::api::{ConnectionHandle, OdbcResult};

/// The keys with which psqlODBC reports true sizes, booleans and line ends, and leaves a failed statement's
/// transaction to us.
const PSQLODBC_KEYS: &str = "UnknownSizes=1;BoolsAsChar=0;LFConversion=0;CvtNullDate=0;Parse=0;\
    ByteaAsLongVarBinary=1;UseServerSidePrepare=1;MaxVarcharSize=10485760;Protocol=7.4-0;BatchSize=500";

/// The database behind a driver. Each database's driver has habits of its own.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Product {
    SqlServer,
    Oracle,
    /// MySQL or MariaDB.
    MySql,
    Postgres,
    /// A database that gets standard SQL, and the types that its driver lists.
    #[default]
    Other,
}

/// Each product, after a part of the name that it gives itself.
const PRODUCTS: [(&str, Product); 5] = [
    ("SQL Server", Product::SqlServer),
    ("Oracle", Product::Oracle),
    ("MySQL", Product::MySql),
    ("MariaDB", Product::MySql),
    ("PostgreSQL", Product::Postgres),
];

#[derive(Default)]
pub struct Driver {
    pub product: Product,
    /// The database's name for itself.
    pub product_name: String,
    file: String,
    version: Vec<u32>,
    quote: String,
    pub folds_to_upper_case: bool,
    /// The limit on a name's length, in the unit that the dialect counts. Zero if there is none.
    pub longest_name: usize,
    pub has_transactions: bool,
    pub can_undo_ddl: bool,
    /// Whether a value that did not fit its array can be read again: in one row, and in a block.
    pub rereads: bool,
    pub rereads_in_blocks: bool,
}

impl Driver {
    pub fn of(connection: &ConnectionHandle) -> OdbcResult<Self> {
        let product_name = connection.text_info(DBMS_NAME)?;
        let known = PRODUCTS.into_iter().find(|(name, _)| product_name.contains(name));
        let product = known.map_or(Product::Other, |(_, product)| product);
        let transactions = connection.number_info(TXN_CAPABLE)?;
        let extensions = connection.number_info(GETDATA_EXTENSIONS)?;
        let version = connection.text_info(DRIVER_VER)?;
        Ok(Self {
            product,
            product_name,
            file: connection.text_info(DRIVER_NAME)?.to_lowercase(),
            version: version.split('.').map_while(|part| part.parse().ok()).collect(),
            quote: connection.text_info(IDENTIFIER_QUOTE_CHAR)?.trim().to_owned(),
            folds_to_upper_case: connection.number_info(IDENTIFIER_CASE)? == IC_UPPER,
            longest_name: match product {
                Product::MySql => 64,
                _ => connection.number_info(MAX_COLUMN_NAME_LEN)? as usize,
            },
            has_transactions: transactions != TC_NONE,
            can_undo_ddl: transactions == TC_ALL && !matches!(product, Product::MySql | Product::Oracle),
            rereads: extensions & GD_BOUND != 0,
            // Others claim it too, but need a scrollable cursor for it.
            rereads_in_blocks: product == Product::Postgres && extensions & GD_BLOCK != 0,
        })
    }

    #[inline]
    pub fn dialect(&self) -> &'static Dialect {
        match self.product {
            Product::SqlServer => &dialect::sql_server::DIALECT,
            Product::Oracle => &dialect::oracle::DIALECT,
            Product::MySql => &dialect::mysql::DIALECT,
            Product::Postgres => &dialect::postgres::DIALECT,
            Product::Other => &dialect::STANDARD,
        }
    }

    pub fn is_missing_table(&self, error: &Diagnostic) -> bool {
        matches!(&*error.state, "42S02" | "42P01" | "S0002")
            || self.product == Product::Other && !self.dialect().is_fatal(error)
    }

    /// Whether this is MariaDB's driver, which takes UTF-8 as it is, and is slow to convert wide text. It also
    /// closes a statement that is cancelled while it fetches, under the fetch.
    pub fn is_mariadb(&self) -> bool {
        self.file.contains("maodbc")
    }

    /// Whether this is the build of psqlODBC that has no Unicode.
    pub fn is_ansi(&self) -> bool {
        self.file.contains("psqlodbca")
    }

    /// Whether the driver has no way to read a result but whole.
    pub fn buffers_whole_results(&self) -> bool {
        self.is_mariadb() && self.version[..] < [3, 1, 17][..]
    }

    /// The keys that this driver needs in its connection string, and those that it also needs to stream a result.
    pub fn keys(&self) -> (&'static str, &'static str) {
        match self.product {
            _ if self.file.contains("psqlodbc") => (PSQLODBC_KEYS, ";UseDeclareFetch=1;Fetch=100"),
            _ if self.buffers_whole_results() => ("CHARSET=utf8mb4", ""),
            Product::MySql => ("CHARSET=utf8mb4", ";NO_CACHE=1;FORWARDONLY=1"),
            _ => ("", ""),
        }
    }

    pub fn quote(&self, name: &str) -> String {
        let (open, close) = match &*self.quote {
            _ if self.product == Product::SqlServer => ("[", "]"),
            // A driver that names no quote gets the standard one: a name must never be read as SQL.
            "" => ("\"", "\""),
            quote => (quote, quote),
        };
        format!("{open}{}{close}", name.replace(close, &close.repeat(2)))
    }
}
