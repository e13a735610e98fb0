//! What a database says about its tables.
//!
//! A driver describes a table's columns. What ODBC has no words for comes from the database's own catalog.

use dtspump_core::database::{NativeType, Table, TableColumn};
use dtspump_core::error::Error;
use dtspump_core::rows::EndColumn;
use dtspump_database::TextRows;
use dtspump_database::postgres_catalog::{self, Server};
use dtspump_database::postgres_values::form::Form;
use dtspump_database::postgres_values::types::Kind;
use dtspump_plugin::{DataType, Value};

use super::api::{Answer, ResultColumn, Statement};
use super::dialect::Dialect::*;
use super::link::Link;
use super::store::{Limit, WIDE_NUMBER};
use super::types::{Offered, data_type, is_wide_number};

/// A table's name, with its parts spelt as the database has them.
#[derive(Clone, Default)]
pub struct Place {
    pub qualifiers: Vec<String>,
    pub name: String,
}

/// What only a load needs to know of a table.
#[derive(Clone, Default)]
pub struct Found {
    pub place: Place,
    /// The columns that number themselves, each with Oracle's clause for that.
    pub identities: Vec<(String, String)>,
    /// MySQL's storage engine, if it cannot undo a write.
    pub careless_engine: Option<String>,
    pub is_view: bool,
    /// Whether tables inherit from it. PostgreSQL's ON CONFLICT does not look for a key in those.
    pub has_heirs: bool,
    /// Whether an index of SQL Server's has `IGNORE_DUP_KEY`.
    pub drops_duplicates: bool,
    /// SQL Server's `char` and `varchar` columns that compare by other rules than Unicode's, each with its collation.
    pub old_collations: Vec<(String, String)>,
    /// PostgreSQL's columns that take text, and might round or cut it.
    pub forms: Vec<(String, Form)>,
    /// Whether MySQL reads what goes to a TIMESTAMP in another zone than UTC.
    pub has_local_time: bool,
}

impl Server for &Link {
    fn name(&self) -> &str {
        &self.endpoint.name
    }

    fn text_rows(&mut self, sql: &str, parameters: &[Value<'_>]) -> Result<Vec<Vec<String>>, Error> {
        Link::text_rows(self, sql, parameters)
    }

    fn command(&mut self, sql: &str) -> Result<(), Error> {
        Postgres.lexicon().cut(sql).into_iter().try_for_each(|sql| Link::command(self, sql))
    }
}

impl Link {
    pub fn sql_name(&self, place: &Place) -> String {
        let parts: Vec<_> =
            place.qualifiers.iter().chain([&place.name]).map(|part| self.driver.quote(part)).collect();
        parts.join(".")
    }

    pub fn text_rows(&self, sql: &str, parameters: &[Value<'_>]) -> Result<Vec<Vec<String>>, Error> {
        let mut rows = TextRows::default();
        let ran = self
            .prepare(sql)
            .and_then(|mut it| self.run(&mut it, parameters, &mut Default::default(), &mut rows));
        ran.map(|_| rows.rows).map_err(|failure| failure.in_database(&self.endpoint.name))
    }

    fn list(&self, ask: fn(&mut Statement) -> Answer<()>) -> Result<Vec<Vec<String>>, Error> {
        let (mut statement, mut rows) = (self.fatal(Statement::new(&self.connection))?, TextRows::default());
        self.fatal(ask(&mut statement))?;
        let read = self.read_results(&mut statement, None, &mut rows);
        read.map(|_| rows.rows).map_err(|failure| failure.in_database(&self.endpoint.name))
    }

    pub fn table_names(&self) -> Result<Vec<String>, Error> {
        let sql = match self.driver.dialect {
            MySql => {
                "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() ORDER BY 1"
            }
            Oracle => "SELECT table_name FROM user_tables UNION SELECT view_name FROM user_views",
            SqlServer => {
                "SELECT name FROM sys.objects WHERE type IN ('U', 'V') AND is_ms_shipped = 0 ORDER BY 1"
            }
            Postgres | Standard => {
                return Ok(self
                    .list(Statement::list_tables)?
                    .into_iter()
                    .filter_map(|row| row.into_iter().nth(2))
                    .collect());
            }
        };
        Ok(self.text_rows(sql, &[])?.concat())
    }

    pub fn offered_types(&self) -> Result<Vec<Offered>, Error> {
        let offered = |row: &Vec<String>| match &row[..] {
            [name, code, _, _, _, sizes, ..] => Some(Offered {
                name: name.clone(),
                sql_type: code.parse().ok()?,
                takes_sizes: !sizes.is_empty(),
            }),
            _ => None,
        };
        Ok(self.list(Statement::list_types)?.iter().filter_map(offered).collect())
    }

    /// The columns of a table, if it exists. Asking for them finds it just as any statement would.
    pub fn table_columns(&self, place: &Place) -> Result<Option<Vec<ResultColumn>>, Error> {
        let mut statement = self.fatal(Statement::new(&self.connection))?;
        match statement.execute_direct(&format!("SELECT * FROM {} WHERE 1 = 0", self.sql_name(place))) {
            Err(error) if self.driver.dialect.is_missing_table(&error) => Ok(None),
            ran => self.fatal(ran.and_then(|()| statement.columns())).map(Some),
        }
    }

    /// Runs a catalog query about one table. Where it has two `?` marks, they are the schema and the name.
    fn about(&self, place: &Place, sql: &str) -> Result<Vec<Vec<String>>, Error> {
        match (self.driver.dialect, &place.qualifiers[..]) {
            (Standard, _) => Ok(Vec::new()),
            (MySql | Oracle, schema) => self.text_rows(sql, &[schema.last().into(), (&place.name).into()]),
            (SqlServer, [database, _]) => {
                let sql = sql.replace(" sys.", &format!(" {}.sys.", self.driver.quote(database)));
                self.text_rows(&sql, &[(&self.sql_name(place)).into()])
            }
            _ => self.text_rows(sql, &[(&self.sql_name(place)).into()]),
        }
    }

    pub fn describe_table(&self, place: Place, described: &[ResultColumn]) -> Result<(Table, Found), Error> {
        // For each column: its name, whether it is computed, how it numbers itself, its type, its code page, its
        // decimal places, and the table's kind.
        let sql = match self.driver.dialect {
            MySql => {
                "SELECT c.column_name, c.extra REGEXP '(VIRTUAL|STORED) GENERATED', \
                     IF(c.extra LIKE '%auto_increment%', 'yes', ''), c.column_type, \
                     IF(c.character_set_name LIKE 'utf8%', 65001, 0), c.numeric_scale, \
                     IF(t.table_type = 'VIEW', 'view', IF(e.transactions = 'YES', '', t.engine)) \
                 FROM information_schema.tables t JOIN information_schema.columns c USING (table_schema, table_name) \
                 LEFT JOIN information_schema.engines e ON e.engine = t.engine \
                 WHERE t.table_schema = COALESCE(?, DATABASE()) AND t.table_name = ?"
            }
            Postgres => {
                "SELECT attname, (attgenerated <> '')::int, pg_get_serial_sequence(attrelid::regclass::text, attname), \
                     '', 0, CASE WHEN atttypid <> 'numeric'::regtype THEN NULL WHEN atttypmod < 0 THEN -1 \
                         ELSE (atttypmod - 4) & 2047 END, \
                     CASE WHEN relkind IN ('v', 'f') THEN 'view' END \
                 FROM pg_attribute JOIN pg_class c ON c.oid = attrelid \
                 WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped"
            }
            SqlServer => {
                "SELECT c.name, CASE WHEN c.is_computed = 1 OR c.system_type_id = 189 \
                         OR COLUMNPROPERTY(c.object_id, c.name, 'GeneratedAlwaysType') > 0 THEN 1 ELSE 0 END, \
                     CASE WHEN c.is_identity = 1 THEN 'yes' END, TYPE_NAME(c.system_type_id), \
                     CAST(COLLATIONPROPERTY(c.collation_name, 'CodePage') AS int), NULL, \
                     CASE WHEN o.type = 'V' THEN 'view' END \
                 FROM sys.columns c JOIN sys.objects o ON o.object_id = c.object_id WHERE c.object_id = OBJECT_ID(?)"
            }
            Oracle | Standard => {
                "SELECT c.column_name, DECODE(c.virtual_column, 'YES', '1', '0'), \
                     DECODE(c.default_on_null, 'YES', NVL2(i.generation_type, 'BY DEFAULT ON NULL', NULL), i.generation_type), \
                     LOWER(c.data_type), '0', NVL(TO_CHAR(c.data_scale), DECODE(c.data_type, 'DATE', '0', '-1')), NULL \
                 FROM all_tab_cols c LEFT JOIN all_tab_identity_cols i \
                     ON i.owner = c.owner AND i.table_name = c.table_name AND i.column_name = c.column_name \
                 WHERE c.owner = NVL(?, SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')) AND c.table_name = ?"
            }
        };
        let details = self.about(&place, sql)?;
        let kind = details.first().map_or("", |row| &row[6]);
        let careless_engine = (!matches!(kind, "" | "view")).then(|| kind.to_owned());
        let (mut identities, dialect, unknown) = (Vec::new(), self.driver.dialect, vec![String::new(); 7]);
        let column = |column: &ResultColumn| {
            let row = details.iter().find(|row| row[0] == column.name).unwrap_or(&unknown);
            let name = match dialect {
                _ if is_wide_number(column, dialect) => WIDE_NUMBER.to_owned(),
                // The catalog has no columns for a synonym.
                SqlServer if row[3].is_empty() => column.type_name.clone(),
                _ => row[3].clone(),
            };
            let places = if column.size == 0 { -1 } else { column.digits.into() };
            let native = NativeType {
                name,
                code: row[4].parse().unwrap_or(0),
                modifier: row[5].parse().unwrap_or(places),
            };
            let mut end = EndColumn::new(&column.name, data_type(column, dialect));
            // Given NULL, such a column of MySQL's takes the next free number.
            end.column.nullable = column.is_nullable || dialect == MySql && !row[2].is_empty();
            if Limit::of(&native, end.column.data_type, dialect) == Limit::Flag {
                (end.untyped, end.column.data_type) = (true, DataType::TEXT);
            }
            identities.extend((!row[2].is_empty()).then(|| (column.name.clone(), row[2].clone())));
            TableColumn { end, native, is_computed: row[1] == "1" }
        };
        let columns = described.iter().map(column).collect();
        let name = [&place.qualifiers[..], std::slice::from_ref(&place.name)].concat().join(".");
        // Each row is a statement of its own, so none can refer to a later one.
        let table = Table { name, is_view: kind == "view", columns, refers_to_itself: false };
        let mut found =
            Found { place, identities, careless_engine, is_view: table.is_view, ..Found::default() };
        if dialect == Postgres {
            let sql =
                "SELECT 1 FROM pg_class WHERE oid = to_regclass(?) AND relkind = 'r' AND relhassubclass";
            found.has_heirs = !self.about(&found.place, sql)?.is_empty();
            found.forms = self.forms(&found.place)?;
        } else if dialect == MySql {
            // The zone may be called SYSTEM, so it is told by two midnights of UTC, half a year apart.
            let sql = "SELECT 1 FROM DUAL WHERE FROM_UNIXTIME(1577836800) <> '2020-01-01' \
                 OR FROM_UNIXTIME(1593561600) <> '2020-07-01'";
            found.has_local_time = !self.text_rows(sql, &[])?.is_empty();
        } else if dialect == SqlServer {
            let sql = "SELECT 1 FROM sys.indexes WHERE object_id = OBJECT_ID(?) AND ignore_dup_key = 1";
            found.drops_duplicates = !self.about(&found.place, sql)?.is_empty();
            let sql = "SELECT name, collation_name FROM sys.columns WHERE object_id = OBJECT_ID(?) \
                 AND system_type_id IN (167, 175) AND collation_name LIKE 'SQL[_]%'";
            let rows = self.about(&found.place, sql)?;
            found.old_collations = rows.iter().map(|row| (row[0].clone(), row[1].clone())).collect();
        }
        Ok((table, found))
    }

    fn forms(&self, place: &Place) -> Result<Vec<(String, Form)>, Error> {
        let sql = "SELECT attname, atttypid::int8, atttypmod FROM pg_attribute \
             WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped";
        let mut forms = Vec::new();
        for [name, id, modifier] in postgres_catalog::ask(&mut &*self, sql, &[&self.sql_name(place)])? {
            match Form::of(&mut &*self, id.parse().unwrap_or(0), modifier.parse().unwrap_or(-1))? {
                // The driver describes these, and they are checked by that.
                Form::Single(kind) if !matches!(kind, Kind::LongNumeric { size: Some(_) }) => {}
                form => forms.push((name, form)),
            }
        }
        Ok(forms)
    }

    /// The other tables with a foreign key to a table, each with a column of that key. Not for PostgreSQL.
    pub fn referrers(&self, place: &Place) -> Result<Vec<(Place, String)>, Error> {
        let sql = match self.driver.dialect {
            MySql => {
                "SELECT table_schema, table_name, column_name FROM information_schema.key_column_usage \
                 WHERE referenced_table_schema = COALESCE(?, DATABASE()) AND BINARY referenced_table_name = ? \
                     AND NOT (table_schema = referenced_table_schema AND table_name = referenced_table_name)"
            }
            SqlServer => {
                "SELECT s.name, t.name, c.name FROM sys.foreign_key_columns k \
                 JOIN sys.tables t ON t.object_id = k.parent_object_id JOIN sys.schemas s ON s.schema_id = t.schema_id \
                 JOIN sys.columns c ON c.object_id = t.object_id AND c.column_id = k.parent_column_id \
                 WHERE k.referenced_object_id = OBJECT_ID(?) AND k.parent_object_id <> k.referenced_object_id"
            }
            Oracle | Postgres | Standard => {
                "SELECT c.owner, c.table_name, c.column_name FROM all_constraints p \
                 JOIN all_constraints f ON f.r_owner = p.owner AND f.r_constraint_name = p.constraint_name \
                 JOIN all_cons_columns c ON c.owner = f.owner AND c.constraint_name = f.constraint_name \
                 WHERE p.owner = NVL(?, SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')) AND p.table_name = ? \
                     AND NOT (f.owner = p.owner AND f.table_name = p.table_name)"
            }
        };
        let database = &place.qualifiers[..place.qualifiers.len().saturating_sub(1)];
        let referrer = |row: &Vec<String>| {
            (Place { qualifiers: [database, &row[..1]].concat(), name: row[1].clone() }, row[2].clone())
        };
        Ok(self.about(place, sql)?.iter().map(referrer).collect())
    }

    /// Another table that has rows which refer to rows of a table, or of one under a view of MySQL's.
    pub fn find_referrer(&self, Found { place, is_view, .. }: &Found) -> Result<Option<String>, Error> {
        let places = match self.driver.dialect {
            Postgres => return postgres_catalog::find_referrer(&mut &*self, &self.sql_name(place)),
            MySql if *is_view => self.mysql_tables(&format!("SELECT * FROM {}", self.sql_name(place)))?,
            _ => vec![place.clone()],
        };
        for place in places {
            for (other, column) in self.referrers(&place)? {
                if self.has_row(&other, &format!("{} IS NOT NULL", self.driver.quote(&column)))? {
                    return Ok(Some(other.name));
                }
            }
        }
        Ok(None)
    }

    /// The columns of each unique index that covers whole values of all rows. For MySQL and PostgreSQL.
    pub fn unique_indexes(&self, place: &Place) -> Result<Vec<Vec<String>>, Error> {
        let sql = if self.driver.dialect == MySql {
            "SELECT index_name, IF(sub_part IS NULL, column_name, '') FROM information_schema.statistics \
             WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ? AND non_unique = 0 ORDER BY 1"
        } else {
            "SELECT indexrelid::text, attname FROM pg_index \
             JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1]) \
             WHERE indrelid = to_regclass(?) AND indisunique AND indpred IS NULL AND indexprs IS NULL ORDER BY 1"
        };
        let rows = self.about(place, sql)?;
        Ok(rows
            .chunk_by(|a, b| a[0] == b[0])
            .map(|index| index.iter().map(|row| row[1].clone()).collect())
            .collect())
    }

    /// Whether any row of a table meets a condition.
    pub fn has_row(&self, place: &Place, condition: &str) -> Result<bool, Error> {
        let rows = format!("FROM {} WHERE {condition}", self.sql_name(place));
        let sql = match self.driver.dialect {
            MySql | Postgres => format!("SELECT 1 {rows} LIMIT 1"),
            SqlServer => format!("SELECT TOP 1 1 {rows}"),
            Oracle => format!("SELECT 1 {rows} AND ROWNUM = 1"),
            Standard => format!("SELECT DISTINCT 1 {rows}"),
        };
        Ok(!self.text_rows(&sql, &[])?.is_empty())
    }
}
