//! Finds each spelling under which a column may hold a value.

use dtspump_core::database::sql::quoted;
use dtspump_plugin::{DataType, Value};
use dtspump_runtime::convert::type_of;
use jiff::tz::Offset;
use rusqlite::types::Value as Stored;
use rusqlite::{Connection, Result, params};

use super::encoder::{bindable, value_of};
use super::layout::{ValueLayout, read};
use super::types::{Affinity, DeclaredType, Meaning};

/// How many of a table's first rows show the layout of its columns.
const SAMPLE_ROWS: usize = 1000;

pub struct Spellings {
    data_type: DataType,
    query: String,
    pub layout: ValueLayout,
    /// Whether the column's moments have zones, as far as the first shows.
    is_zoned: bool,
    /// A temporary database, so that memory stays flat, of the values that are not in their [`Self::usual`]
    /// spelling. `None` until there is one.
    unusual: Option<Connection>,
}

/// The owned form of a value that is storable.
pub fn stored(value: Value<'_>) -> Stored {
    bindable(value).try_into().expect("text is UTF-8")
}

/// The type that a declaration gives a column, if it is one that has several spellings.
pub fn spelt_type(declaration: &str) -> Option<DataType> {
    use DataType::*;
    let DeclaredType { meaning, affinity } = DeclaredType::parse(declaration);
    let Meaning::Typed(data_type) = meaning else { return None };
    let is_spelt = match data_type {
        Decimal { .. } | Money => affinity == Affinity::Text,
        _ => matches!(data_type, Bool | Date | Time | Timestamp | TimestampTz | Uuid),
    };
    is_spelt.then_some(data_type)
}

impl Spellings {
    /// Looks at the first rows of a column, if its `declaration` gives it a type that has several spellings.
    pub fn sample(
        connection: &Connection,
        table: &str,
        column: &str,
        declaration: &str,
    ) -> Result<Option<Self>> {
        let Some(data_type) = spelt_type(declaration) else { return Ok(None) };
        let (query, mut samples) = (format!("SELECT {} FROM {}", quoted(column), quoted(table)), Vec::new());
        each_value(connection, &format!("{query} LIMIT {SAMPLE_ROWS}"), |found| {
            samples.extend(read(found, data_type).map(|value| (stored(found), value)));
            Ok(())
        })?;
        let first_type = samples.first().map_or(data_type, |(_, value)| type_of(*value));
        let (layout, is_zoned) = (ValueLayout::of(&samples), first_type == DataType::TimestampTz);
        let mut spellings = Self { data_type, query, layout, is_zoned, unusual: None };
        samples.iter().try_for_each(|(found, _)| spellings.note(value_of(found)))?;
        Ok(Some(spellings))
    }

    /// Looks at all the column's rows.
    pub fn scan(&mut self, connection: &Connection) -> Result<()> {
        each_value(connection, &self.query.clone(), |found| self.note(found))
    }

    /// Whether any value that was looked at is not in its usual spelling.
    pub fn are_mixed(&self) -> bool {
        self.unusual.is_some()
    }

    /// The one spelling that stands for all of a value's. As in SQLite's own functions, no zone means UTC.
    fn usual(&self, value: Value<'_>) -> Option<Stored> {
        let in_utc = match read(value, self.data_type)? {
            Value::Timestamp(moment) => moment,
            Value::TimestampTz(at, offset) => at.checked_sub(offset.duration_since(Offset::UTC)).ok()?,
            other => return Some(self.layout.spell(other)),
        };
        let moment =
            if self.is_zoned { Value::TimestampTz(in_utc, Offset::UTC) } else { Value::Timestamp(in_utc) };
        Some(self.layout.spell(moment))
    }

    /// A date or a time as the column would hold it, if that loses nothing. Text is the user's own spelling.
    pub fn spell(&self, value: Value<'_>) -> Option<Stored> {
        let is_moment =
            matches!(value, Value::Date(_) | Value::Time(_) | Value::Timestamp(_) | Value::TimestampTz(..));
        read(value, self.data_type).filter(|_| is_moment).map(|value| self.layout.spell(value))
    }

    /// Learns that the column holds this storable value.
    pub fn note(&mut self, found: Value<'_>) -> Result<()> {
        let Some(usual) = self.usual(found).filter(|usual| value_of(usual) != found) else { return Ok(()) };
        let unusual = match &self.unusual {
            Some(unusual) => unusual,
            None => {
                let unusual = self.unusual.insert(Connection::open("")?);
                let sql = "CREATE TABLE t (usual, found, PRIMARY KEY (usual, found)) WITHOUT ROWID; BEGIN";
                unusual.execute_batch(sql)?;
                unusual
            }
        };
        let mut insert = unusual.prepare_cached("INSERT OR IGNORE INTO t VALUES (?, ?)")?;
        insert.execute(params![usual, stored(found)]).map(drop)
    }

    /// The most spellings that [`Self::others`] gives for any value.
    pub fn most_others(&self) -> Result<usize> {
        let Some(unusual) = &self.unusual else { return Ok(1) };
        let sql = "SELECT 1 + max(n) FROM (SELECT count(*) AS n FROM t GROUP BY usual)";
        unusual.query_row(sql, [], |row| row.get::<_, u32>(0)).map(|count| count as usize)
    }

    /// The other spellings of a storable value that the column may have.
    pub fn others(&self, value: Value<'_>) -> Result<Vec<Stored>> {
        let mut others = Vec::from_iter(self.usual(value));
        if let (Some(unusual), Some(usual)) = (&self.unusual, others.first().cloned()) {
            let mut query = unusual.prepare_cached("SELECT found FROM t WHERE usual = ?")?;
            for found in query.query_map([usual], |row| row.get(0))? {
                others.push(found?);
            }
        }
        others.retain(|other| value_of(other) != value);
        Ok(others)
    }
}

fn each_value(
    connection: &Connection,
    query: &str,
    mut take: impl FnMut(Value<'_>) -> Result<()>,
) -> Result<()> {
    let mut statement = connection.prepare(query)?;
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next()? {
        take(value_of(row.get_ref(0)?))?;
    }
    Ok(())
}
