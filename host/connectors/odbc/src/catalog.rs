//! What a database says about its tables.
//!
//! A driver describes a table's columns. What ODBC has no words for comes from the dialect's own queries.

use dtspump_core::database::{Catalog, NativeType, SqlError, SqlResult, Table, TableColumn, TableName};
use dtspump_core::error::Error;
use dtspump_core::rows::{ColumnSchema, Content};
use dtspump_database::dialect::{
    TableDetails, TablePath, ValueLimit, WIDE_NUMBER, mysql, postgres, table_names_in,
};
use dtspump_database::{TextRows, text_rows};
use dtspump_package::{Located, PackageError};
use dtspump_plugin::{DataType, Value};

use super::OdbcSession;
use super::api::codes::{DATABASE_NAME, SERVER_NAME};
use super::api::{OdbcResult, ResultColumn, StatementHandle};
use super::connection::OdbcConnection;
use super::driver::Product;
use super::types::{DriverType, choose, data_type, is_wide_number};

impl Catalog for OdbcSession {
    fn quote(&self, name: &str) -> String {
        self.odbc.driver.quote(name)
    }

    fn declare(&self, column: &ColumnSchema) -> String {
        let (driver, types) = (&self.odbc.driver, &self.dialect().types);
        let data_type = match column.content() {
            Content::Number(digits) => match types.number_size(*digits) {
                Some((precision, scale)) => DataType::Decimal { precision, scale },
                None => return "numeric".into(),
            },
            _ if column.untyped => DataType::TEXT,
            _ => column.column.data_type,
        };
        let is_key = self.prepared_load.iter().flat_map(|load| &load.key).any(|name| name == column.name());
        if is_key && let (DataType::Text { width }, Some(declare)) = (data_type, types.key_type) {
            return declare(width.unwrap_or(255), &driver.product_name);
        }
        types.declare(data_type, &|data_type| Some(choose(data_type, self.offered.as_ref()?)))
    }

    fn table_names(&mut self) -> Result<Vec<String>, Error> {
        if let Some(sql) = self.dialect().catalog.table_names {
            return Ok(self.odbc.text_rows(sql, &[])?.concat());
        }
        let tables = self.odbc.list(StatementHandle::tables(&self.odbc.handle))?;
        Ok(tables.into_iter().filter_map(|row| row.into_iter().nth(2)).collect())
    }

    fn find_table(&mut self, name: &Located<TableName>) -> Result<(String, Option<Table>), Error> {
        if name.parts.len() > self.dialect().catalog.most_name_parts {
            let error = name.error(format!("`{}` has too many parts", name.written));
            return Err(error.help(name.quoting_help()).into());
        }
        self.odbc.check_name(name.last()).map_err(|error| error.at(name.span.clone()))?;
        let spelt = |fold: fn(&str) -> String| {
            let mut qualifiers = name.folded(fold);
            TablePath { name: qualifiers.pop().unwrap_or_default(), qualifiers }
        };
        // The first is the name that a new table gets.
        let paths = match self.odbc.driver.folds_to_upper_case {
            true => [spelt(str::to_uppercase), spelt(str::to_owned)],
            false => [spelt(str::to_owned), spelt(str::to_lowercase)],
        };
        let (mut table, mut details) = (None, TableDetails::default());
        details.path = paths[0].clone();
        for path in paths {
            let missing = SqlError::refused("there is no such table");
            match self.guarded(|session| session.odbc.table_columns(&path)?.ok_or(missing)) {
                Ok(columns) => {
                    let (found, its_details) = self.odbc.describe_table(path, &columns)?;
                    (table, details) = (Some(found), its_details);
                    break;
                }
                Err(SqlError::Refused(_)) => {}
                Err(SqlError::Fatal(error)) => return Err(error),
            }
        }
        let sql_name = details.path.sql(&self.odbc);
        self.tables.insert(sql_name.clone(), details);
        Ok((sql_name, table))
    }

    fn find_referrer(&mut self, table: &Table) -> Result<Option<String>, Error> {
        let details = self.tables.values().find(|it| it.exists && it.path.shown() == table.name);
        let catalog = &self.dialect().catalog;
        (catalog.find_referrer)(catalog, &mut self.odbc, details.expect("this session found the table"))
    }

    fn tables_read(&mut self, sql: &str, values: &[Value<'_>], table: &str) -> SqlResult<Vec<String>> {
        match self.odbc.driver.product {
            Product::Postgres => postgres::catalog::tables_read(self, sql, values, table),
            Product::MySql => Ok(mysql::tables_read(&mut self.odbc, sql)?),
            Product::SqlServer | Product::Oracle | Product::Other => Ok(self.odbc.tables_named_in(sql)),
        }
    }
}

impl OdbcConnection {
    /// Fails for a name that the database would cut short.
    pub fn check_name(&self, name: &str) -> Result<(), PackageError> {
        let (length, unit) = match self.driver.dialect().catalog.counts_names_in_bytes {
            true => (name.len(), "bytes"),
            false => (name.chars().count(), "characters"),
        };
        let (limit, product) = (self.driver.longest_name, &self.driver.product_name);
        if limit == 0 || length <= limit {
            return Ok(());
        }
        let message = format!("the name `{name}` is longer than the {limit} {unit} that {product} allows");
        Err(PackageError::new(message).help("give it a shorter name"))
    }

    /// The rows of one of the driver's own lists.
    fn list(&self, statement: OdbcResult<StatementHandle>) -> Result<TextRows, Error> {
        let mut statement = self.fatal(statement)?;
        let rows = text_rows(|sink| self.read_results(&mut statement, None, sink));
        rows.map_err(|failure| failure.in_database(&self.endpoint.name))
    }

    pub fn offered_types(&self) -> Result<Vec<DriverType>, Error> {
        let offered = |row: &Vec<String>| {
            let [name, code, _, _, _, sizes, ..] = &row[..] else { return None };
            let takes_sizes = !sizes.is_empty();
            Some(DriverType { name: name.clone(), sql_type: code.parse().ok()?, takes_sizes })
        };
        Ok(self.list(StatementHandle::types(&self.handle))?.iter().filter_map(offered).collect())
    }

    /// The columns of a table, if it exists. Asking for them finds it just as any statement would.
    pub fn table_columns(&self, path: &TablePath) -> Result<Option<Vec<ResultColumn>>, Error> {
        let sql = format!("SELECT * FROM {} WHERE 1 = 0", path.sql(self));
        match StatementHandle::direct(&self.handle, &sql) {
            Err(error) if self.driver.is_missing_table(&error) => Ok(None),
            ran => self.fatal(ran.and_then(|statement| statement.columns())).map(Some),
        }
    }

    fn describe_table(
        &mut self,
        path: TablePath,
        described: &[ResultColumn],
    ) -> Result<(Table, TableDetails), Error> {
        let (product, dialect, unknown) =
            (self.driver.product, self.driver.dialect(), vec![String::new(); 7]);
        let (details, rows) = dialect.catalog.describe(self, path)?;
        let column = |column: &ResultColumn| {
            let row = rows.iter().find(|row| row[0] == column.name).unwrap_or(&unknown);
            let name = match product {
                _ if is_wide_number(column, product) => WIDE_NUMBER.to_owned(),
                // The catalog has no columns for a synonym.
                Product::SqlServer if row[3].is_empty() => column.type_name.clone(),
                _ => row[3].clone(),
            };
            let places = if column.size == 0 { -1 } else { column.digits.into() };
            let (code, modifier) = (row[4].parse().unwrap_or(0), row[5].parse().unwrap_or(places));
            let native = NativeType { name, code, modifier };
            let mut schema = ColumnSchema::new(&column.name, data_type(column, product));
            // Given NULL, such a column of MySQL's takes the next free number.
            schema.column.nullable =
                column.is_nullable || product == Product::MySql && details.is_identity(&column.name);
            if dialect.types.limit(&native, schema.column.data_type) == ValueLimit::Flag {
                (schema.untyped, schema.column.data_type) = (true, DataType::TEXT);
            }
            TableColumn { schema, native, is_computed: row[1] == "1" }
        };
        let (name, columns) = (details.path.shown(), described.iter().map(column).collect());
        // Each row is a statement of its own, so none can refer to a later one.
        Ok((Table { name, is_view: details.is_view, columns, refers_to_itself: false }, details))
    }

    /// The tables that a query reads, by the names in its text. No driver can be asked for them.
    fn tables_named_in(&self, sql: &str) -> Vec<String> {
        let [server, database] =
            [SERVER_NAME, DATABASE_NAME].map(|it| self.handle.text_info(it).unwrap_or_default());
        let name = |parts: &Vec<String>| {
            let database = if let [database, _, _] = &parts[..] { database } else { &database };
            let schema = if let [.., schema, _] = &parts[..] { format!("\0{schema}") } else { String::new() };
            let (product, table) = (&self.driver.product_name, &parts[parts.len() - 1]);
            format!("{product} {server} {database} {table}{schema}").to_lowercase()
        };
        table_names_in(self.driver.dialect().lexicon, sql).iter().map(name).collect()
    }
}
