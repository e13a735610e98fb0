//! Carries a column's own type from a PostgreSQL source to a new table.

use dtspump_core::database::TableColumn;
use dtspump_core::error::Error;
use dtspump_core::rows::{ColumnMapping, Detail};
use dtspump_database::{Load, ask, finds_row};

use super::client::Client;
use super::prepared::ResultOrigin;
use super::type_tree::TypeTree;
use super::types::{ScalarType, declare, is_usual};

/// For each of a result's columns, the dimensions that it declares, and its type: as its table has it, which may be
/// a domain; as the result has it; and with an array's domain, enum or composite type taken away.
///
/// No table can have a pseudo-type, such as `record`.
const DECLARATIONS: &str = "
    SELECT coalesce(a.attndims, 0), format_type(a.atttypid, a.atttypmod),
        CASE WHEN t.typtype <> 'p' THEN format_type(t.oid, given.modifier) END,
        CASE WHEN item.typtype = 'd' THEN format_type(item.typbasetype, item.typtypmod) || '[]' END,
        CASE WHEN t.typinput = 'array_in'::regproc THEN 'text[]' END
    FROM unnest(?::oid[], ?::int2[], ?::oid[], ?::int4[]) WITH ORDINALITY given (source, place, id, modifier, number)
        LEFT JOIN pg_type t ON t.oid = given.id
        LEFT JOIN pg_type item ON item.oid = t.typelem
        LEFT JOIN pg_attribute a ON a.attrelid = given.source AND a.attnum = given.place
    ORDER BY given.number";

/// What each column of a source's result is, beyond its kind.
pub fn details(client: &mut Client, origins: &[ResultOrigin]) -> Result<Vec<Detail>, Error> {
    let array = |part: fn(&ResultOrigin) -> i64| {
        format!("{{{}}}", Vec::from_iter(origins.iter().map(|origin| part(origin).to_string())).join(","))
    };
    let (tables, places) = (array(|it| it.table.into()), array(|it| it.place.into()));
    let (ids, modifiers) = (array(|it| it.id.into()), array(|it| it.modifier.into()));
    let found = ask::<5>(client, DECLARATIONS, &[&tables, &places, &ids, &modifiers])?;
    let detail = |([dimensions, declarations @ ..], origin): ([String; 5], &ResultOrigin)| {
        let mut postgres_types = Vec::from_iter(declarations.into_iter().filter(|it| !it.is_empty()));
        postgres_types.dedup();
        // Most columns get their own type anyway, which spares the destination its questions.
        if postgres_types.len() == 1 && is_usual(origin.id.into(), origin.modifier) {
            postgres_types.clear();
        }
        let tree = TypeTree::of(client, origin.id.into(), origin.modifier)?;
        Ok(Detail { content: tree.content(dimensions.parse().unwrap_or(0)), postgres_types })
    };
    found.into_iter().zip(origins).map(detail).collect()
}

/// The type that a load's values go into.
pub struct TargetType {
    pub name: String,
    /// The type for a new column. `None` if the column exists.
    pub declaration: Option<String>,
    pub kind: ScalarType,
    pub tree: TypeTree,
}

/// The type of each column that a load writes.
pub fn targets(client: &mut Client, load: &Load) -> Result<Vec<TargetType>, Error> {
    let target = |(mapping, kept): (&ColumnMapping, Option<&TableColumn>)| {
        let (name, column) = (mapping.target.name().to_owned(), &mapping.target);
        let (declaration, id, modifier) = match kept {
            Some(kept) => (None, kept.native.code, kept.native.modifier),
            None if column.content().is_plain() && column.detail.postgres_types.is_empty() => {
                let (kind, declaration) = ScalarType::for_new(column.column.data_type);
                let tree = TypeTree::Single(kind);
                return Ok(TargetType { name, declaration: Some(declaration), kind, tree });
            }
            None => {
                let declaration =
                    first_known(client, &column.detail.postgres_types)?.unwrap_or_else(|| declare(column));
                let typed = client.prepare(&format!("SELECT NULL::{declaration}"));
                let origin = typed.map_err(|failure| failure.in_database(&client.name))?.origins[0];
                (Some(declaration), origin.id.into(), origin.modifier)
            }
        };
        let tree = TypeTree::of(client, id, modifier)?;
        let kind = ScalarType::of(id, modifier, client.setup.money_scale);
        Ok(TargetType { name, declaration, kind, tree })
    };
    load.written().map(target).collect()
}

/// The first of these types that the database has, and that this user may use.
fn first_known(client: &mut Client, declarations: &[String]) -> Result<Option<String>, Error> {
    for declaration in declarations {
        // This also refuses any text that is not just a type's name.
        if finds_row(client, "SELECT 1 WHERE has_type_privilege(to_regtype(?), 'USAGE')", &[declaration])? {
            return Ok(Some(declaration.clone()));
        }
    }
    Ok(None)
}
