//! Asks a transform which columns it reads and writes.

use dtspump_package::{Located, PackageError};
use dtspump_plugin::ColumnType;
use dtspump_plugin_host::{Instance, Log, Recipe};

use super::{Claim, Making, SourcePlan, Written};

/// What a transform reads and writes, by the package's lists and by its own description.
pub fn claim(
    instance: &mut Instance,
    recipe: &Recipe,
    source: &SourcePlan,
    log: Log<'_>,
) -> Result<Claim, PackageError> {
    let lists = recipe.spec.lists();
    let reads = match lists {
        Some([names, _]) => {
            names.iter().map(|name| source.names.require(name, &source.name)).collect::<Result<_, _>>()?
        }
        None => Vec::from_iter(0..source.columns.len()),
    };
    let listed = lists.map(|[_, names]| names.iter().map(|name| name.as_str()).collect::<Vec<_>>());
    let mut describe = |columns: &[_]| instance.describe(recipe, columns, listed.as_deref(), log);
    // The ABI promises other plugins a single call.
    let marked = source.pick_marked(&reads).filter(|_| recipe.class.is_built_in());
    let traced = marked.map(|marked| describe(&marked)).transpose()?.flatten();
    let described = describe(&source.pick(&reads))?;
    let making = |index: usize, column_type: Option<ColumnType>| {
        let traced = traced.as_ref().and_then(|traced| traced.get(index));
        match traced.map_or(column_type, |traced| traced.column_type) {
            None => Making::Unknown,
            Some(it) => {
                traced.and(source.marked_by(it.data_type)).map_or(Making::Described, Making::PassedOn)
            }
        }
    };

    let picks_columns = described.is_none() && recipe.class.is_built_in();
    let plugin = &recipe.spec.plugin;
    let writes = match (lists, described) {
        (Some([_, names]), described) => {
            let described = described.filter(|described| described.len() == names.len());
            let type_of = |index: usize| described.as_ref()?[index].column_type;
            let written = |(index, name): (usize, &Located<String>)| Written {
                name: name.clone(),
                column_type: type_of(index),
                making: making(index, type_of(index)),
            };
            Some(names.iter().enumerate().map(written).collect())
        }
        (None, described) => described.map(|described| {
            let written = described.into_iter().enumerate().map(|(index, it)| Written {
                name: plugin.with(it.name),
                column_type: it.column_type,
                making: making(index, it.column_type),
            });
            written.collect()
        }),
    };
    Ok(Claim {
        transform: plugin.with(recipe.name.clone()),
        reads,
        writes,
        is_whole_mapping: lists.is_none(),
        pairs_columns: recipe.class.pairs_columns(),
        picks_columns,
    })
}
