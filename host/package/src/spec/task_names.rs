//! The names of a package's tasks.

use std::collections::HashSet;

use super::{EndSpec, Package, Task};
use crate::error::PackageError;
use crate::located::Located;
use crate::values::Compression;

impl Package {
    /// Each task's name, all different. A task with no `name` is called after its table or its file.
    pub fn task_names(&self) -> Vec<String> {
        let mut taken: HashSet<_> = self.tasks.iter().filter_map(|it| it.name.as_deref().cloned()).collect();
        let name_of = |(task, position): (&Located<Task>, usize)| {
            if let Some(given) = &task.name {
                return given.value.clone();
            }
            let mut name = subject(task).map_or_else(|| format!("task-{position}"), str::to_owned);
            while !taken.insert(name.clone()) {
                name = format!("{name}-{position}");
            }
            name
        };
        self.tasks.iter().zip(1..).map(name_of).collect()
    }

    /// Writes the made-up names down, so that resolving each task need not look at all the others.
    pub(crate) fn name_tasks(&mut self) {
        let names = self.task_names();
        for (task, name) in self.tasks.iter_mut().zip(names) {
            task.name.get_or_insert_with(|| name.into());
        }
    }

    /// The indexes of the tasks that a run takes: the one named `only`, or else all.
    pub fn select_tasks(&self, only: Option<&str>) -> Result<Vec<usize>, PackageError> {
        let Some(only) = only else { return Ok((0..self.tasks.len()).collect()) };
        let names = self.task_names();
        let unknown = || PackageError::new(format!("the package has no task named `{only}`"));
        let index = names.iter().position(|name| name == only);
        index.map(|index| vec![index]).ok_or_else(|| unknown().suggest(only, names))
    }
}

/// The first of the task's tables and file names that is fixed, and plain enough to name a rejects file.
fn subject(task: &Task) -> Option<&str> {
    fn table(end: &EndSpec) -> Option<&str> {
        Some(end.table.as_ref()?.trim_matches('"'))
    }
    fn file(end: &EndSpec) -> Option<&str> {
        Compression::strip(end.file.as_ref()?).file_stem()?.to_str()
    }
    let is_plain = |name: &&str| {
        name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || " -_.".contains(c))
    };
    let (source, destination) = (&task.source.end, &task.destination.end);
    let streams = [destination, source].map(|end| end.stream.as_deref().map(String::as_str));
    let names =
        [table(destination), table(source), file(source), file(destination)].into_iter().chain(streams);
    names.flatten().find(is_plain)
}
