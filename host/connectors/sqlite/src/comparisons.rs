//! Makes `column = ?` find a date, or the like, in whichever way the column spells it.

use dtspump_core::database::sql::{is_any, name_in};
use dtspump_plugin::Value;
use rusqlite::{Connection, OptionalExtension, Result, Statement};

use super::LEXICON;
use super::access::TableAccess;
use super::spellings::{Spellings, spelt_type};

/// A mark that is compared with a column whose type has several spellings.
struct Comparison {
    mark: usize,
    /// The spellings of each column of that name that the statement reads.
    columns: Vec<Spellings>,
    /// The marks that were added for the value's other spellings, in a test of equality.
    added: std::ops::Range<usize>,
}

/// A statement, made ready to meet the spellings of its columns.
pub struct Comparisons {
    pub sql: String,
    /// The number of marks that the statement was written with.
    pub marks: usize,
    list: Vec<Comparison>,
}

/// The column that a mark is compared with, given the code before it and the token after it, and whether the
/// test is a whole `column = ?`.
fn compared_column(before: &[&str], after: Option<&str>) -> Option<(String, bool)> {
    let (mut lead, name, is_equality) = match before {
        [lead @ .., name, "<" | ">", "="] | [lead @ .., name, "<" | ">"] => (lead, name, false),
        [lead @ .., name, word] | [lead @ .., name, word, "?", _] if is_any(word, &["BETWEEN"]) => {
            (lead, name, false)
        }
        [lead @ .., name, "="] => (lead, name, true),
        _ => return None,
    };
    while let [rest @ .., _, "."] = lead {
        lead = rest;
    }
    let starts = is_any(lead.last()?, &["WHERE", "AND", "OR", "NOT", "ON", "HAVING", "WHEN", "("]);
    let ends =
        after.is_none_or(|it| is_any(it, &[")", ";"]) || name_in(it).is_some() && !is_any(it, &["COLLATE"]));
    Some((name_in(name).filter(|_| starts && ends)?, is_equality))
}

impl Comparisons {
    /// Finds a statement's comparisons, or gives `None` if it can run as it is. Unless `is_thorough`, a column
    /// whose first rows agree is not read further.
    pub fn of(connection: &mut Connection, sql: &str, is_thorough: bool) -> Result<Option<Self>> {
        let code: Vec<_> = LEXICON.code(sql).collect();
        let places: Vec<_> = (0..code.len()).filter(|&at| code[at] == "?").collect();
        let compared = |&at: &usize| compared_column(&code[..at], code.get(at + 1).copied());
        let is_numbered = |&at: &usize| code.get(at + 1).is_some_and(|it| it.parse::<u32>().is_ok());
        if places.iter().all(|at| compared(at).is_none())
            || places.iter().any(is_numbered)
            || connection.prepare_cached(sql)?.parameter_count() != places.len()
        {
            return Ok(None);
        }
        let mut reads = TableAccess::of(connection, sql)?.reads;
        reads.sort();
        reads.dedup();
        let (mut list, mut next_mark) = (Vec::new(), places.len());
        for (mark, at) in places.iter().enumerate() {
            let Some((name, is_equality)) = compared(at) else { continue };
            let is_alias = |pair: &[&str]| {
                is_any(pair[0], &["AS"]) && name_in(pair[1]).is_some_and(|it| is_any(&it, &[&name]))
            };
            if code.windows(2).any(is_alias) {
                continue;
            }
            let (mut columns, first) = (sample(connection, &reads, &name)?, next_mark);
            for spellings in &mut columns {
                if is_equality && (is_thorough || spellings.are_mixed()) {
                    spellings.scan(connection)?;
                }
                next_mark += if is_equality { spellings.most_others()? } else { 0 };
            }
            if !columns.is_empty() {
                list.push(Comparison { mark, columns, added: first..next_mark });
            }
        }
        Ok((!list.is_empty()).then(|| Self { sql: rewritten(sql, &list), marks: places.len(), list }))
    }

    /// Binds what a comparison needs beside, or in place of, a mark's `value`, which was bound as `bound`.
    pub fn bind(
        &self,
        statement: &mut Statement<'_>,
        mark: usize,
        value: Value<'_>,
        bound: Value<'_>,
    ) -> Result<()> {
        let Some(Comparison { columns, added, .. }) = self.list.iter().find(|it| it.mark == mark) else {
            return Ok(());
        };
        if added.is_empty() {
            let spelt = columns.iter().find_map(|it| it.spell(value));
            return spelt.map_or(Ok(()), |spelt| statement.raw_bind_parameter(mark + 1, spelt));
        }
        let others = columns.iter().map(|it| it.others(bound)).collect::<Result<Vec<_>>>()?.concat();
        // The spare marks repeat the value, since a NULL among them would keep NOT from holding.
        added.clone().enumerate().try_for_each(|(index, added)| match others.get(index) {
            Some(other) => statement.raw_bind_parameter(added + 1, other),
            None => statement.raw_bind_parameter(added + 1, super::encoder::bindable(bound)),
        })
    }
}

/// The spellings of the tables' columns that have this name. There are none if a view computes one so named.
fn sample(connection: &Connection, reads: &[(String, String)], name: &str) -> Result<Vec<Spellings>> {
    let sql = "SELECT t.type = 'view', c.type FROM pragma_table_list(?1) AS t, pragma_table_xinfo(?1) AS c
               WHERE t.schema = 'main' AND c.name = ?2";
    let mut columns = Vec::new();
    for (table, column) in reads.iter().filter(|(_, column)| column.eq_ignore_ascii_case(name)) {
        match connection.query_row(sql, [table, column], |row| <(bool, String)>::try_from(row)).optional()? {
            Some((true, declaration)) if spelt_type(&declaration).is_none() => return Ok(Vec::new()),
            Some((false, declaration)) => {
                columns.extend(Spellings::sample(connection, table, column, &declaration)?)
            }
            _ => {}
        }
    }
    Ok(columns)
}

/// The statement with its marks numbered, and `IN` a list for each `=` that has added marks.
fn rewritten(sql: &str, list: &[Comparison]) -> String {
    let (mut text, mut mark, mut operator) = (String::new(), 0, 0);
    for token in LEXICON.tokens(sql) {
        if token != "?" {
            operator = if token == "=" { text.len() } else { operator };
            text.push_str(token);
            continue;
        }
        let added = list.iter().find(|it| it.mark == mark).map_or(0..0, |it| it.added.clone());
        let marks: Vec<_> = [mark].into_iter().chain(added).map(|it| format!("?{}", it + 1)).collect();
        if let [alone] = &marks[..] {
            text.push_str(alone);
        } else {
            text.replace_range(operator.., &format!(" IN ({})", marks.join(",")));
        }
        mark += 1;
    }
    text
}
