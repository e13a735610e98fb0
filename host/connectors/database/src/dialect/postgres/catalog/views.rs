//! Finds the tables and columns under a view.

use std::collections::VecDeque;

use dtspump_core::error::Error;

use super::{SqlRunner, ask};

/// How deep views are followed. They can be made to read each other, which the server refuses only in use.
const MOST_DEPTH: usize = 32;

/// A table or a view in which columns of the loaded one are kept.
pub struct BaseRelation {
    /// The relation's id in `pg_class`.
    pub id: String,
    pub is_view: bool,
    /// Each column's name in the loaded table, and its name here.
    pub columns: Vec<(String, String)>,
}

/// A view, and then each relation that its columns come from unchanged.
pub(crate) fn base_relations(server: &mut dyn SqlRunner, view: &str) -> Result<Vec<BaseRelation>, Error> {
    let sql =
        "SELECT attrelid::int8, attname FROM pg_attribute WHERE attrelid = to_regclass(?) AND attnum > 0";
    let columns = ask::<2>(server, sql, &[view])?;
    let id = columns.first().map_or_else(|| "0".into(), |[id, _]| id.clone());
    let columns = columns.into_iter().map(|[_, name]| (name.clone(), name)).collect();
    let (mut found, mut waiting) =
        (Vec::new(), VecDeque::from([(BaseRelation { id, is_view: true, columns }, 0)]));
    while let Some((relation, depth)) = waiting.pop_front() {
        if relation.is_view && depth < MOST_DEPTH {
            waiting.extend(under(server, &relation)?.into_iter().map(|next| (next, depth + 1)));
        }
        found.push(relation);
    }
    Ok(found)
}

fn under(server: &mut dyn SqlRunner, view: &BaseRelation) -> Result<Vec<BaseRelation>, Error> {
    // Only the stored query says where a column comes from. The columns of its subqueries stand in it too,
    // mostly before its own, and a column that was renamed has its old name there.
    let sql = r"SELECT * FROM (
            SELECT DISTINCT ON (own.attnum) entry[3] AS id, relkind = 'v', own.attname, origin.attname
            FROM pg_rewrite CROSS JOIN regexp_matches(ev_action::text,
                    ':resno (\d+) :resname ((?:\\.|[^\\ ])+) :ressortgroupref \d+ :resorigtbl (\d+) :resorigcol (\d+)',
                    'g') WITH ORDINALITY AS entries (entry, place)
                JOIN pg_attribute own ON own.attrelid = ev_class AND own.attnum = entry[1]::int2
                LEFT JOIN pg_attribute origin ON (origin.attrelid, origin.attnum) = (entry[3]::oid, entry[4]::int2)
                LEFT JOIN pg_class c ON c.oid = origin.attrelid
            WHERE ev_class = ?::text::oid AND ev_type = '1'
            ORDER BY own.attnum, entry[2] = own.attname DESC, place DESC
        ) AS origins WHERE id <> '0' ORDER BY id";
    let origins = ask::<4>(server, sql, &[&view.id])?;
    let relation = |origins: &[[String; 4]]| {
        let follow = |(loaded, name): &(String, String)| {
            let [.., origin] = origins.iter().find(|[_, _, own, _]| own == name)?;
            Some((loaded.clone(), origin.clone()))
        };
        let [id, is_view, ..] = &origins[0];
        let columns = view.columns.iter().filter_map(follow).collect();
        BaseRelation { id: id.clone(), is_view: is_view == "true", columns }
    };
    Ok(origins.chunk_by(|a, b| a[0] == b[0]).map(relation).collect())
}
