//! Packages that use `plugins/probe.c`.

use crate::support::project;

/// A probe that reads `id` and the statuses in column `orders`, and writes column `name`.
pub fn probe(name: &str, class: &str, orders: &str, settings: &str) -> String {
    let plugin = project("tests/e2e/plugins/probe.c");
    format!(
        "[[task.transform]]\nplugin = {plugin:?}\nclass = '{class}'\nname = '{name}'\n\
         source = ['id', '{orders}']\ndestination = ['{name}']\nparameters = '{settings}'\n"
    )
}

/// A source whose rows have the ids 1, 2, 3... and these statuses in column `do`.
pub fn orders(statuses: &[&str]) -> String {
    let rows = statuses.iter().zip(1..).map(|(status, id)| format!("{id},{status}\n"));
    std::iter::once("id,do\n".to_owned()).chain(rows).collect()
}
