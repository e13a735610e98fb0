//! Asks a transform which columns it reads and writes.

use dtspump_package::Checked;
use dtspump_plugin::ColumnType;
use dtspump_plugin_host::LoadedTransform;
use dtspump_plugin_host::load::{is_built_in, pairs_columns};
use dtspump_runtime::instance::Instance;
use dtspump_runtime::log::Log;

use super::{ColumnUsage, OutputColumn, SourcePlan, ValueOrigin};

/// What a transform reads and writes, by the package's lists and by its own description.
pub fn column_usage(
    instance: &mut Instance,
    transform: &LoadedTransform,
    source: &SourcePlan,
    log: Log<'_>,
) -> Checked<ColumnUsage> {
    let lists = transform.spec.lists();
    let index_of = |name| source.names.require(name, &source.name);
    let reads = match lists {
        Some([names, _]) => names.iter().map(index_of).collect::<Checked<_>>()?,
        None => Vec::from_iter(0..source.columns.len()),
    };
    let listed = lists.map(|[_, names]| names.iter().map(|name| name.as_str()).collect::<Vec<_>>());
    let mut describe = |columns: &[_]| transform.describe(instance, columns, listed.as_deref(), log);
    // The ABI promises other plugins a single call.
    let marked = source.pick_marked(&reads).filter(|_| is_built_in(&transform.class));
    let traced = marked.map(|marked| describe(&marked)).transpose()?.flatten();
    let described = describe(&source.pick(&reads))?;
    let output = |index: usize, name, column_type: Option<ColumnType>| {
        let traced = traced.as_ref().and_then(|traced| traced.get(index));
        let passed_on = traced.and_then(|traced| source.marked_by(traced.column_type?.data_type));
        let value_origin = match traced.map_or(column_type, |traced| traced.column_type) {
            None => ValueOrigin::Unknown,
            Some(_) => passed_on.map_or(ValueOrigin::Described, ValueOrigin::PassedOn),
        };
        OutputColumn { name, column_type, value_origin }
    };

    let picks_columns = described.is_none() && is_built_in(&transform.class);
    let plugin = &transform.spec.plugin;
    let writes = match (lists, described) {
        (Some([_, names]), described) => {
            let described = described.filter(|described| described.len() == names.len());
            let type_of = |index: usize| described.as_ref()?[index].column_type;
            Some(names.iter().enumerate().map(|(at, name)| output(at, name.clone(), type_of(at))).collect())
        }
        (None, described) => described.map(|described| {
            let columns = described.into_iter().enumerate();
            columns.map(|(at, it)| output(at, plugin.with(it.name), it.column_type)).collect()
        }),
    };
    Ok(ColumnUsage {
        transform: plugin.with(transform.name.clone()),
        reads,
        writes,
        is_whole_mapping: lists.is_none(),
        pairs_columns: pairs_columns(&transform.class),
        picks_columns,
    })
}
