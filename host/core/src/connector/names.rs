//! Gives a source's columns names that can be told apart, and finds the ones that a task needs.

use std::collections::{HashMap, HashSet};

use dtspump_package::{Located, Location, PackageError, SourceSpec, Task};
use dtspump_runtime::keys::{COLUMNS, DELIMITER, LINE_END, SELECT, SKIP};

use super::Context;
use crate::rows::{COLUMN_LIMIT, NameIndex};

/// The name of a column that has none: `Col001` for the first.
pub fn numbered(index: usize) -> String {
    format!("Col{:03}", index + 1)
}

pub fn check_count(count: usize, name: &str, place: &Located<Location>) -> Result<(), PackageError> {
    if count > COLUMN_LIMIT {
        let message = format!("{name} has {count} columns, and the limit is {COLUMN_LIMIT}");
        return Err(place.error(message).help(format!("check its {DELIMITER} and {LINE_END}")));
    }
    Ok(())
}

/// The names of a source's columns: those in the package's `columns`, else the `found` ones made distinct.
pub fn of_source(found: &[String], source: &str, context: &Context<'_>) -> Result<Vec<String>, PackageError> {
    check_count(found.len(), source, &context.task.source)?;
    match &context.task.spec.source.end.columns {
        Some(given) if given.len() == found.len() => Ok(given.iter().map(ToString::to_string).collect()),
        Some(given) => Err(given
            .error(format!("{COLUMNS} has {} names, but {source} has {} columns", given.len(), found.len()))
            .help(format!("name every column, in order; {SELECT} picks some of them"))),
        None => {
            let names = distinct(found);
            check_renamed(found, &names, source, &context.task.spec)?;
            let changed = (0..names.len()).filter(|&index| names[index] != found[index]);
            let changes = changed.map(|index| format!("column {} is `{}`", index + 1, names[index]));
            let changes = Vec::from_iter(changes).join(", ");
            if !changes.is_empty() {
                context.listener.notice(&format!("{source} has blank or repeated names: {changes}"));
            }
            Ok(names)
        }
    }
}

/// Refuses a package that names a column which was renamed. Of `v,V` the second is renamed, so a `V` in the package
/// would find the first, which is not what its author means.
fn check_renamed(found: &[String], names: &[String], source: &str, task: &Task) -> Result<(), PackageError> {
    let kept: HashSet<_> = names.iter().collect();
    let renamed: HashMap<_, _> = found.iter().zip(names).filter(|(old, _)| !kept.contains(old)).collect();
    let read = task.transforms.iter().filter_map(|it| it.lists()).flat_map(|[read, _]| read);
    let selected = task.source.select.iter().flat_map(|names| names.iter());
    let mut used = read.chain(selected).chain(task.source.end.types.keys());
    let stale = used.find_map(|name| Some((name, renamed.get(&name.value)?)));
    let Some((name, new)) = stale else { return Ok(()) };
    let message = format!("column `{name}` of {source} is called `{new}`, to tell it from another");
    Err(name.error(message).help(format!("write `{new}`, or name all columns in the source's {COLUMNS}")))
}

/// The names of an empty file's columns, which only the package's `columns` can give.
pub fn of_empty_source(source: &str, context: &Context<'_>) -> Result<Vec<String>, PackageError> {
    match &context.task.spec.source.end.columns {
        Some(given) => Ok(given.iter().map(ToString::to_string).collect()),
        None if let Some(skip) = context.task.spec.source.skip.as_ref().filter(|skip| skip.value > 0) => {
            let message = format!("{source} has nothing after line {}, so it has no columns", skip.value);
            Err(skip.error(message).help(format!("lower {SKIP}, or name them in {COLUMNS}")))
        }
        None => {
            let message = format!("{source} is empty, so it has no columns");
            Err(context.task.source.error(message).help(format!("{COLUMNS} can name them")))
        }
    }
}

/// Names that differ even when letter case is ignored, as it is by most databases.
pub fn distinct(found: &[String]) -> Vec<String> {
    let mut taken: HashSet<_> = found.iter().map(|name| name.to_lowercase()).collect();
    let (mut seen, mut next_numbers) = (HashSet::new(), HashMap::new());
    let rename = |(index, name): (usize, &String)| {
        let base = if name.is_empty() { numbered(index) } else { name.clone() };
        let folded = base.to_lowercase();
        let rivals = if name.is_empty() { &mut taken } else { &mut seen };
        if rivals.insert(folded.clone()) {
            return base;
        }
        let number = next_numbers.entry(folded).or_insert(2);
        while !taken.insert(format!("{base}_{number}").to_lowercase()) {
            *number += 1;
        }
        format!("{base}_{number}")
    };
    found.iter().enumerate().map(rename).collect()
}

/// The indexes of the columns that must be read, so that an invalid value in any other does no harm.
///
/// A file of just these columns suits the task as well as the source does, as its rejects must.
pub fn needed_columns(names: &[String], spec: &SourceSpec) -> Vec<usize> {
    let all = NameIndex::new(names.iter().map(String::as_str));
    let named = spec.select.as_ref().filter(|_| spec.end.columns.is_none()).and_then(|select| {
        // A name that is not there is reported later, beside all those that are.
        select.iter().chain(spec.end.types.keys()).map(|name| all.find(name)).collect::<Option<Vec<_>>>()
    });
    let mut needed = named.unwrap_or_else(|| Vec::from_iter(0..names.len()));
    needed.sort_unstable();
    needed.dedup();
    needed
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_made_up_name_never_takes_a_real_one() {
        let found = ["v", "v", "V", "", "v_2", "", "col006"].map(String::from);
        assert_eq!(super::distinct(&found), ["v", "v_3", "V_4", "Col004", "v_2", "Col006_2", "col006"]);
    }
}
