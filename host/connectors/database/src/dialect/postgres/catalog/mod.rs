//! What a load must learn of a PostgreSQL table, whether it goes by the server's own protocol or by ODBC.

mod behavior;
mod emptying;
mod reads;
mod sequences;
mod views;

pub use behavior::TableBehavior;
pub use emptying::{EmptyingPlan, find_referrer};
pub use reads::tables_read;
pub use sequences::SequenceColumn;

use dtspump_core::error::Error;
use dtspump_package::Mode;

use crate::load::Load;
use crate::runner::{SqlRunner, ask, finds_row};

/// What the catalog says of a load's table.
#[derive(Default)]
pub struct TargetTable {
    pub behavior: TableBehavior,
    pub sequences: Vec<SequenceColumn>,
    pub emptying: EmptyingPlan,
}

impl TargetTable {
    /// Reads the catalog. `may_lock` allows a way of emptying the table that keeps readers waiting until the
    /// commit.
    pub fn read(server: &mut dyn SqlRunner, load: &Load, may_lock: bool) -> Result<Self, Error> {
        let mut target = Self::default();
        if load.kept.is_some() {
            target.behavior = TableBehavior::read(server, &load.table, !load.key.is_empty())?;
            target.sequences = sequences::find(server, load, target.behavior.is_view)?;
        }
        if load.mode == Mode::Replace {
            target.emptying = EmptyingPlan::for_replace(server, &load.table)?;
        } else if load.mode == Mode::Truncate && load.kept.is_some() {
            target.emptying = EmptyingPlan::for_truncate(server, &load.table, &target.behavior, may_lock)?;
        }
        Ok(target)
    }
}

/// A WITH clause in which `tree (rel)` has the tables whose ids `roots` gives, and their children: the partitions
/// and the tables that inherit from them, at any depth.
fn with_children(roots: &str) -> String {
    format!(
        "WITH RECURSIVE tree (rel) AS ({roots} UNION SELECT inhrelid FROM pg_inherits, tree WHERE inhparent = rel)"
    )
}
