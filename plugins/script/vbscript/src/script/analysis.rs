//! What the compiler learns about a script, for the host to plan with.

use std::collections::BTreeSet;

use dtspump_automation::{Position, Text, Variant};
use foldhash::HashMap;

use super::code::Op;

/// What a script uses of its host, and whether it keeps state.
#[derive(Default)]
pub(crate) struct Analysis {
    /// The cells that the script names by constants, in the order of their numbers.
    pub cells: Vec<Cell>,
    /// The host's objects that the script uses in any other way, in lower case.
    pub host_objects: BTreeSet<String>,
    /// The names of the members that the script uses, on whatever object, in lower case.
    pub members: BTreeSet<String>,
    /// Whether the script has `Eval`, `Execute` or `ExecuteGlobal`, with which it can do more than is listed.
    pub runs_text: bool,
    /// The string literals of a script that runs text, of which that text may be made.
    pub strings: Vec<Text>,
    /// Whether the script may have an effect of its own, or carry something from one call to another.
    pub is_stateful: bool,
    /// Whether a procedure assigns to a member of some object.
    pub assigns_members: bool,
    /// Whether a global may hold a RegExp, which changes only by such an assignment.
    shares_regexp: bool,
    cell_numbers: HashMap<(String, CellKey), u32>,
}

/// An item of one of the host's tables.
#[derive(Clone, Debug)]
pub(crate) struct Cell {
    /// The table's name, in lower case.
    pub table: String,
    pub key: CellKey,
    /// Where the script names the cell.
    pub position: Position,
    /// Whether the cell is named only in code that has an `On Error` statement.
    pub is_guarded: bool,
    pub writes: CellWrites,
}

/// The constant by which a script picks a cell.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum CellKey {
    Name(String),
    Position(i32),
}

/// What a script puts in a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CellWrites {
    Untouched,
    /// Only ever the value of the cell with this number.
    CopyOf(u32),
    Anything,
}

impl CellKey {
    /// The argument that picks the cell.
    pub fn to_variant(&self) -> Variant {
        match self {
            Self::Name(name) => name.as_str().into(),
            Self::Position(position) => (*position).into(),
        }
    }
}

impl Analysis {
    /// Whether it is certain that no call leaves a trace in the script for a later call to find, or
    /// does anything but through the [cells](Analysis::cells) and [objects](Analysis::host_objects) of the host.
    pub fn is_stateless(&self) -> bool {
        !(self.is_stateful || (self.shares_regexp && self.assigns_members))
    }

    pub fn cell_number(&mut self, cell: Cell) -> u32 {
        let next = self.cells.len() as u32;
        let number = *self.cell_numbers.entry((cell.table.clone(), cell.key.clone())).or_insert(next);
        match self.cells.get_mut(number as usize) {
            Some(known) if known.is_guarded => {
                (known.is_guarded, known.position) = (cell.is_guarded, cell.position)
            }
            Some(_) => {}
            None => self.cells.push(cell),
        }
        number
    }

    pub fn note_writes(&mut self, cell: u32, writes: CellWrites) {
        let known = &mut self.cells[cell as usize].writes;
        *known = if [CellWrites::Untouched, writes].contains(known) { writes } else { CellWrites::Anything };
    }

    /// Looks over the statements outside any procedure, which are all that a stateless script lets assign
    /// to globals. They must leave there nothing that can change, and nothing that came from the host.
    pub fn note_top_level(&mut self, ops: &[Op]) {
        self.is_stateful |= !self.cells.is_empty() || !self.host_objects.is_empty();
        for op in ops {
            match op {
                Op::New { class, .. } if &*class.key == "regexp" => self.shares_regexp = true,
                Op::New { .. } | Op::Call { .. } => self.is_stateful = true,
                Op::Builtin { function, .. } => self.is_stateful |= function.name == "createobject",
                _ => {}
            }
        }
    }
}
