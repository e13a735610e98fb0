//! The destination's columns, and who writes each.

use dtspump_core::connector::Shape;
use dtspump_core::rows::{COLUMN_LIMIT, ColumnMapping, ColumnOrigin, ColumnSchema, Content, NameIndex, Slot};
use dtspump_package::{Checked, Located, PackageError, Task, nearest, some_of};
use dtspump_plugin::{ColumnType, DataType};
use dtspump_runtime::convert::{Rules, can_convert};
use dtspump_runtime::keys::{COLUMNS, PARAMETERS, SELECT};

use super::SourcePlan;

/// What one transform reads and writes.
pub struct ColumnUsage {
    /// The transform's name, at its place in the package.
    pub transform: Located<String>,
    /// The indexes of the source's columns that the transform reads.
    pub reads: Vec<usize>,
    /// The columns that the transform writes. `None` is every column that no other transform names.
    pub writes: Option<Vec<OutputColumn>>,
    /// Whether the package gives the transform no lists.
    pub is_whole_mapping: bool,
    /// Whether each column that the transform writes is made from the one that it reads at that place.
    pub pairs_columns: bool,
    /// Whether the transform is a script that picks its columns as it runs, as a loop over them does.
    pub picks_columns: bool,
}

impl ColumnUsage {
    /// Whether the transform is given the whole row and writes no column, so that it only picks the rows to copy.
    pub fn is_filter(&self) -> bool {
        self.is_whole_mapping && self.writes.as_ref().is_some_and(Vec::is_empty)
    }
}

pub struct OutputColumn {
    pub name: Located<String>,
    /// The type that the transform describes.
    pub column_type: Option<ColumnType>,
    pub value_origin: ValueOrigin,
}

/// How a transform comes by the values of a column.
#[derive(Clone, Copy, PartialEq)]
pub enum ValueOrigin {
    /// The values are those of this column of the source, which is more than text.
    PassedOn(usize),
    /// The values are of the type that the transform describes, and no more.
    Described,
    Unknown,
}

pub struct DestinationPlan {
    /// What feeds each column, in the destination's order. [`ColumnOrigin::Transform`] counts through `written`, one list after another.
    pub mappings: Vec<ColumnMapping>,
    /// The columns that each transform writes, in its own order.
    pub written: Vec<Vec<ColumnSchema>>,
    pub notices: Vec<String>,
}

pub fn plan_destination(
    task: &Task,
    source: &SourcePlan,
    shape: &Shape,
    usages: &[ColumnUsage],
) -> Checked<DestinationPlan> {
    let copy_rest =
        task.copy_rest.unwrap_or(!usages.iter().any(|usage| usage.is_whole_mapping && !usage.is_filter()));
    let planner = Planner { task, source, shape, usages, copy_rest };
    let names = planner.column_names()?;
    let written = planner.written_columns(&names)?;

    let mut given_types = vec![None; names.as_slice().len()];
    for (name, column_type) in &task.destination.end.types {
        given_types[names.require(name, &shape.name)?] = Some(**column_type);
    }
    let mut writers = vec![None; given_types.len()];
    for (position, &(column, written)) in written.iter().flatten().enumerate() {
        writers[column] = Some((position, written));
    }
    let (mut only_inputs, mut is_picked) = (vec![None; given_types.len()], vec![false; given_types.len()]);
    for (usage, list) in usages.iter().zip(&written) {
        list.iter().for_each(|&(column, _)| is_picked[column] = usage.picks_columns);
        if usage.pairs_columns || usage.reads.len() == 1 {
            for (&(column, _), &input) in list.iter().zip(usage.reads.iter().cycle()) {
                only_inputs[column] = Some(input);
            }
        }
    }

    let existing_names = NameIndex::new(shape.existing.iter().flatten().map(ColumnSchema::name));
    let existing = |name: &str| Some(&shape.existing.as_ref()?[existing_names.find(name)?]);
    let mut reached = vec![false; source.columns.len()];
    let mut mappings = Vec::new();
    for (index, name) in names.as_slice().iter().enumerate() {
        let namesake = source.names.find(name);
        let copied = namesake.filter(|_| copy_rest && writers[index].is_none());
        let given = given_types[index];
        let written = writers[index].and_then(|(_, written)| written);
        // Such a script is taken to keep each column's type, and JSON and lists are types like any other.
        let is_kept = |column: &usize| is_picked[index] && !source.columns[*column].0.content().is_plain();
        let kept = namesake.filter(is_kept).map(ValueOrigin::PassedOn);
        let value_origin = kept.or(written.map(|it| it.value_origin)).unwrap_or(ValueOrigin::Unknown);
        let described = (written.and_then(|it| it.column_type), value_origin);
        let target = planner.target(name, given, existing(name), described, namesake, copied.is_some());
        let passed = match written.map(|it| it.value_origin) {
            Some(ValueOrigin::PassedOn(column)) => Some(column),
            _ => None,
        };
        let (origin, input) = match (writers[index], copied) {
            (Some((position, _)), _) => {
                (ColumnOrigin::Transform(position), passed.or(only_inputs[index]).or(namesake))
            }
            (None, Some(column)) => (ColumnOrigin::Source(source.columns[column].1), copied),
            (None, None) => (ColumnOrigin::Nothing, None),
        };
        let mut conversion = None;
        if let Some(column) = copied {
            reached[column] = !shape.unused.contains(name);
            conversion = planner.conversion(column, &target, given.is_some())?;
        }
        let input = input.map(|column| source.raw_slot(column));
        mappings.push(ColumnMapping { target, origin, conversion, input, is_passed_on: passed.is_some() });
    }
    // A filter may look at a column that goes no further. Beside a column that gets nothing, though, that is
    // likelier to be one column under two names.
    let has_gap = copy_rest && unwritten_columns(&mappings, shape).next().is_some();
    let readers = usages.iter().filter(|usage| !(usage.is_filter() && has_gap));
    readers.flat_map(|usage| &usage.reads).for_each(|&column| reached[column] = true);

    let shown = |target: &ColumnSchema| {
        // A table's own column says whether it holds numbers or text.
        let own = existing(target.name());
        target.clone().with_content(own.filter(|it| !it.untyped).unwrap_or(target).content().clone())
    };
    let columns_of =
        |list: &Vec<(usize, _)>| list.iter().map(|&(index, _)| shown(&mappings[index].target)).collect();
    let notices = planner.review(&mappings, &names, &reached)?;
    Ok(DestinationPlan { written: written.iter().map(columns_of).collect(), mappings, notices })
}

struct Planner<'a> {
    task: &'a Task,
    source: &'a SourcePlan,
    shape: &'a Shape,
    usages: &'a [ColumnUsage],
    copy_rest: bool,
}

/// A destination column by its index, with what its transform says of it.
type WrittenColumn<'a> = (usize, Option<&'a OutputColumn>);

impl<'a> Planner<'a> {
    fn named_writes(&self) -> impl Iterator<Item = &OutputColumn> {
        self.usages.iter().flat_map(|usage| usage.writes.iter().flatten())
    }

    fn column_names(&self) -> Checked<NameIndex> {
        let end = &self.task.destination.end;
        let names = match (&self.shape.existing, &end.columns) {
            (Some(existing), listed) => {
                let all = NameIndex::new(existing.iter().map(ColumnSchema::name));
                // A file's rows have every column. A table can be given just some.
                let Some(listed) = listed.as_ref().filter(|_| self.shape.is_typed) else { return Ok(all) };
                let spelt = |name| Ok(all.as_slice()[all.require(name, &self.shape.name)?].as_str());
                NameIndex::new(listed.iter().map(spelt).collect::<Checked<Vec<_>>>()?)
            }
            (None, Some(listed)) => NameIndex::new(listed.iter().map(|name| name.as_str())),
            (None, None) => self.names_that_get_written(),
        };
        let message = match names.as_slice().len() {
            0 => "nothing is written, so the destination would have no columns".to_owned(),
            1..=COLUMN_LIMIT => return Ok(names),
            count => format!("there are {count} columns, and the limit is {COLUMN_LIMIT}"),
        };
        Err(self.task.destination.error(message))
    }

    /// The source's names in their order, then new names.
    fn names_that_get_written(&self) -> NameIndex {
        let takes_the_rest = self.usages.iter().any(|usage| usage.writes.is_none());
        let mut is_written = vec![self.copy_rest || takes_the_rest; self.source.columns.len()];
        for column in self.named_writes().filter_map(|written| self.source.names.find(&written.name)) {
            is_written[column] = true;
        }
        let kept = self.source.names.as_slice().iter().zip(is_written).filter(|(_, is_written)| *is_written);
        let mut names = NameIndex::new(kept.map(|(name, _)| name.as_str()));
        let typed = self.task.destination.end.types.keys().filter(|_| takes_the_rest);
        for name in self.named_writes().map(|written| &written.name).chain(typed) {
            if names.find(name).is_none() {
                names.push(name);
            }
        }
        names
    }

    fn written_columns(&self, names: &NameIndex) -> Checked<Vec<Vec<WrittenColumn<'a>>>> {
        let mut writers: Vec<Option<&ColumnUsage>> = vec![None; names.as_slice().len()];
        let mut lists = vec![Vec::new(); self.usages.len()];
        let clash = |column: usize, first: &ColumnUsage, second: &ColumnUsage| {
            let (column, first, second) = (&names.as_slice()[column], &first.transform, &second.transform);
            PackageError::new(format!("transforms {first} and {second} both write column `{column}`"))
                .help("each destination column has one writer; give each transform columns of its own")
        };
        for (usage, list) in self.usages.iter().zip(&mut lists) {
            for written in usage.writes.iter().flatten() {
                let column = names.require(&written.name, &self.shape.name).map_err(|mut error| {
                    error.message = format!("{}, which transform {} writes", error.message, usage.transform);
                    error
                })?;
                if let Some(first) = writers[column].replace(usage) {
                    return Err(clash(column, first, usage).at(written.name.span.clone()));
                }
                list.push((column, Some(written)));
            }
        }

        let rest: Vec<_> = (0..writers.len()).filter(|&column| writers[column].is_none()).collect();
        for (usage, list) in self.usages.iter().zip(&mut lists).filter(|(usage, _)| usage.writes.is_none()) {
            for &column in &rest {
                if let Some(first) = writers[column].replace(usage) {
                    return Err(clash(column, first, usage).at(usage.transform.span.clone()));
                }
                list.push((column, None));
            }
        }
        Ok(lists)
    }

    fn target(
        &self,
        name: &str,
        given: Option<ColumnType>,
        existing: Option<&ColumnSchema>,
        (described, value_origin): (Option<ColumnType>, ValueOrigin),
        namesake: Option<usize>,
        is_copied: bool,
    ) -> ColumnSchema {
        let namesake = namesake.map(|column| &self.source.columns[column].0);
        let data_type = described.map(|it| it.data_type).or(namesake.map(|it| it.column.data_type));
        let mut target = ColumnSchema::new(name, data_type.unwrap_or(DataType::TEXT));
        if let Some(namesake) = namesake.filter(|_| is_copied) {
            target.untyped = namesake.untyped;
            target.column.nullable = namesake.column.nullable || !self.shape.is_typed;
        }
        if let Some(existing) = existing {
            (target.untyped, target.column.nullable) = (existing.untyped, existing.column.nullable);
            if !existing.untyped {
                target.column.data_type = existing.column.data_type;
            }
        }
        let like = match value_origin {
            _ if is_copied => namesake,
            ValueOrigin::PassedOn(column) => Some(&self.source.columns[column].0),
            // A column of numbers stays one, as it does when its type has a size.
            ValueOrigin::Unknown => namesake.filter(|it| matches!(it.content(), Content::Number(_))),
            // Each row shows whether the transform has changed such a value.
            ValueOrigin::Described => namesake.filter(|it| matches!(it.content(), Content::JsonMember(_))),
        };
        if let Some(like) = like {
            target.detail.postgres_types.clone_from(&like.detail.postgres_types);
            if matches!(target.column.data_type, DataType::Text { .. }) {
                target.detail.content = like.content().clone();
            }
        }
        if let Some(given) = given {
            let nullable = given.nullable && existing.is_none_or(|existing| existing.column.nullable);
            target = ColumnSchema::new(name, given.data_type);
            target.column.nullable = nullable;
        }
        target
    }

    /// The rules that convert a copied column, if it needs any. `is_given` says that the package gives its type.
    fn conversion(&self, column: usize, target: &ColumnSchema, is_given: bool) -> Checked<Option<Rules>> {
        let (found, slot) = &self.source.columns[column];
        let (from, to) = (found.column.data_type, target.column.data_type);
        let takes_any_value = target.untyped || !(self.shape.is_typed || is_given);
        // A database's cells need not be of the type that their column declares.
        let is_sure_to_fit = from == to && !matches!(slot, Slot::Cell(_));
        if takes_any_value || is_sure_to_fit {
            return Ok(None);
        }
        if !found.untyped && !can_convert(from, to) {
            let message =
                format!("column `{}` is {from} in the source, which never converts to {to}", target.name());
            let help = "change one of the types, or add a transform";
            return Err(self.task.destination.error(message).help(help));
        }
        Ok(Some(match from {
            DataType::Text { .. } => self.source.rules.clone(),
            _ => Rules { spelling: self.shape.spelling.clone(), ..Rules::default() },
        }))
    }

    /// Refuses to drop a source column unasked, and gives notices of what is left out.
    fn review(
        &self,
        mappings: &[ColumnMapping],
        names: &NameIndex,
        reached: &[bool],
    ) -> Checked<Vec<String>> {
        let (source, shape, has_queries) = (self.source, self.shape, !self.task.queries.is_empty());
        let computed = NameIndex::new(shape.computed.iter().map(String::as_str));
        let left = source.names.as_slice().iter().zip(reached).filter(|(_, reached)| !**reached);
        let (computed, dropped): (Vec<_>, Vec<_>) =
            left.map(|(name, _)| name.as_str()).partition(|name| computed.find(name).is_some());
        let unwritten = Vec::from_iter(unwritten_columns(mappings, shape));

        if shape.existing.is_some() && !dropped.is_empty() {
            let near = nearest(dropped[0], &unwritten).filter(|_| names.find(dropped[0]).is_none());
            let rename =
                near.map(|near| format!("; if it is `{near}` there, rename it with the source's {COLUMNS}"));
            let help =
                format!("list the columns to take in the source's {SELECT}{}", rename.unwrap_or_default());
            let goal = if has_queries { &format!("a query's {PARAMETERS}") } else { &shape.name };
            let message =
                format!("{} of {} would reach neither a transform nor {goal}", listed(&dropped), source.name);
            return Err(self.task.source.error(message).help(help));
        }
        let is_table = self.task.destination.end.connection.is_some();
        let fallback = if is_table && !has_queries { "the table's default" } else { "NULL" };
        let rows = if self.task.destination.key.is_some() { "new rows" } else { "rows" };
        let (from, to, gaps) = (&source.name, &shape.name, listed(&unwritten));
        let notices = [
            (&computed, format!("{to} computes {} itself, so the source's is left out", listed(&computed))),
            (&dropped, format!("the task leaves out {} of {from}", listed(&dropped))),
            (&unwritten, format!("nothing writes {gaps} of {to}, so {rows} get {fallback} there")),
        ];
        Ok(notices.into_iter().filter(|(names, _)| !names.is_empty()).map(|(_, notice)| notice).collect())
    }
}

/// The names of the destination columns that are in use, and that nothing writes.
fn unwritten_columns<'a>(mappings: &'a [ColumnMapping], shape: &Shape) -> impl Iterator<Item = &'a str> {
    let unwritten = mappings.iter().filter(|mapping| mapping.origin == ColumnOrigin::Nothing);
    unwritten.map(|mapping| mapping.target.name()).filter(|name| !shape.unused.iter().any(|it| it == name))
}

fn listed(names: &[&str]) -> String {
    let noun = if names.len() == 1 { "column" } else { "columns" };
    format!("{noun} {}", some_of(names.iter().map(|name| format!("`{name}`")), 12))
}
