//! The language as a DTS transform.

mod state;

use std::cell::OnceCell;
use std::rc::Rc;

use dtspump_automation::{Error, Fault, Result, Text, Variant};
use dtspump_plugin::sys::DTSPluginInfo;
use dtspump_script::{Cells, Engine, Environment, ScriptTransform, Side, WrittenColumn};

use crate::script::analysis::{Cell, CellKey, CellWrites};
use crate::script::memory::overwrite_with_text;
use crate::{Host, Procedure, Script};

const SOURCE: &str = "dtssource";
const DESTINATION: &str = "dtsdestination";

/// The objects that hold nothing of other rows. Destination cells start each row as NULL, since the
/// host runs no instances side by side where a status or a flag keeps them.
const ROW_OBJECTS: [&str; 4] = [SOURCE, DESTINATION, "dtserrorrecords", "dtslookups"];

/// The members of a lookup through which one row could learn of another.
const LOOKUP_STATE: [&str; 3] = ["addtocache", "removefromcache", "lastrowcount"];

/// The class `vbscript`.
pub fn plugin_info() -> &'static DTSPluginInfo {
    dtspump_plugin::plugin_info!(ScriptTransform<VbScript>)
}

/// The engine that runs DTS's VBScript transforms.
pub struct VbScript {
    script: Script,
    row: Rc<RowHost>,
}

/// The script's cells as columns of the row.
struct RowHost {
    environment: Rc<Environment>,
    /// For each cell, its column, or why there is none.
    columns: OnceCell<Vec<Result<BoundColumn>>>,
}

#[derive(Clone, Copy)]
struct BoundColumn {
    side: Side,
    column: usize,
    /// Whether any text in the column is source text that the script sees as it is.
    lends_text: bool,
}

fn side_of(cell: &Cell) -> Side {
    if cell.table == SOURCE { Side::Source } else { Side::Destination }
}

fn name_of(cell: &Cell) -> Option<String> {
    if let CellKey::Name(name) = &cell.key { Some(name.clone()) } else { None }
}

impl RowHost {
    #[inline(always)]
    fn column(&self, cell: u32) -> Result<BoundColumn> {
        match self.columns.get().and_then(|columns| columns.get(cell as usize)) {
            Some(&Ok(column)) => Ok(column),
            other => Err(unbound(other)),
        }
    }

    #[inline]
    fn destination(&self, cell: u32) -> Result<usize> {
        match self.column(cell)? {
            BoundColumn { side: Side::Destination, column, .. } => Ok(column),
            _ => Err(Error::read_only("a column of DTSSource")),
        }
    }
}

#[cold]
fn unbound(column: Option<&Result<BoundColumn>>) -> Error {
    column.and_then(|column| column.clone().err()).unwrap_or_else(|| Fault::Internal.into())
}

impl Host for RowHost {
    fn global(&self, name: &str) -> Option<Variant> {
        dtspump_script::constant(name).map(Variant::Long).or_else(|| self.environment.object(name))
    }

    fn is_table(&self, name: &str) -> bool {
        matches!(name, SOURCE | DESTINATION)
    }

    fn read_cell(&self, cell: u32, place: &mut Variant) -> Result<()> {
        let BoundColumn { side, column, lends_text } = self.column(cell)?;
        let read_text = |cells: &mut dyn Cells| {
            Ok(cells.source_text(column).map(|text| {
                if text.is_ascii() {
                    overwrite_with_text(place, [text.as_bytes()])
                } else {
                    *place = text.into()
                }
            }))
        };
        if !lends_text || self.environment.row.with_cells(read_text)?.is_none() {
            *place = self.environment.row.get(side, column)?;
        }
        Ok(())
    }

    fn write_cell(&self, cell: u32, value: &Variant) -> Result<()> {
        self.environment.row.set(self.destination(cell)?, value)
    }

    fn copy_cell(&self, to: u32, from: u32) -> Result<()> {
        match self.column(from)? {
            BoundColumn { side: Side::Source, column: from, .. } => {
                self.environment.row.copy(self.destination(to)?, from)
            }
            BoundColumn { side, column, .. } => self.write_cell(to, &self.environment.row.get(side, column)?),
        }
    }

    fn create_object(&self, class: &Text) -> Result<Variant> {
        self.environment.create_object(class)
    }

    fn show(&self, message: &Text) {
        self.environment.log(message);
    }

    fn is_cancelled(&self) -> bool {
        self.environment.is_cancelled()
    }
}

impl Engine for VbScript {
    const NAME: &str = "vbscript";
    const DESCRIPTION: &str = "Runs a DTS transformation script in VBScript";
    type Function = Procedure;

    fn compile(source: &str, environment: Rc<Environment>) -> Result<Self> {
        let locale = environment.locale();
        let row = Rc::new(RowHost { environment, columns: OnceCell::new() });
        Ok(Self { script: Script::compile(source, locale, row.clone())?, row })
    }

    fn function(&self, name: &str) -> Option<Procedure> {
        self.script.procedure(name)
    }

    fn written_columns(&self) -> Option<Vec<WrittenColumn>> {
        let analysis = &self.script.analysis;
        let names_destination = |text: &Text| text.to_lowercase().find(&DESTINATION.into(), 0).is_some();
        if analysis.host_objects.contains(DESTINATION) || analysis.strings.iter().any(names_destination) {
            return None;
        }
        let written = |cell: &Cell| {
            let origin = match cell.writes {
                CellWrites::CopyOf(from) => Some(&analysis.cells[from as usize]),
                CellWrites::Untouched | CellWrites::Anything => None,
            };
            let copy_of = origin.filter(|origin| side_of(origin) == Side::Source).and_then(name_of);
            Some(WrittenColumn { name: name_of(cell)?, copy_of })
        };
        analysis.cells.iter().filter(|cell| side_of(cell) == Side::Destination).map(written).collect()
    }

    fn runs_text(&self) -> bool {
        self.script.analysis.runs_text
    }

    fn is_row_independent(&self, entry: &Procedure) -> bool {
        let analysis = &self.script.analysis;
        let is_harmless = |status: &Variant| {
            status.to_long(self.row.environment.locale()).is_ok_and(dtspump_script::keeps_rows_independent)
        };
        let statuses = &self.script.procedures[entry.0 as usize].constant_results;
        analysis.is_stateless()
            && !LOOKUP_STATE.iter().any(|&member| analysis.members.contains(member))
            && analysis.host_objects.iter().all(|name| ROW_OBJECTS.contains(&name.as_str()))
            && statuses.as_ref().is_some_and(|statuses| statuses.iter().all(is_harmless))
    }

    fn bind_columns(&mut self) -> Result<()> {
        let (row, mut columns) = (&self.row.environment.row, Vec::new());
        for cell in &self.script.analysis.cells {
            let side = side_of(cell);
            let lends_text = |column| side == Side::Source && !row.is_number_text(side, column);
            let bound = |column| BoundColumn { side, column, lends_text: lends_text(column) };
            match row.column(side, &cell.key.to_variant()) {
                // Under `On Error Resume Next`, a script may be asking whether the column is there.
                Err(error) if !cell.is_guarded => return Err(error.at(cell.position)),
                column => columns.push(column.map(bound)),
            }
        }
        self.row.columns.get_or_init(|| columns);
        Ok(())
    }

    fn start(&mut self) -> Result<()> {
        self.script.start()
    }

    #[inline]
    fn call(&mut self, function: &Procedure) -> Result<Variant> {
        self.script.run_procedure(*function)
    }

    fn finish(&mut self) -> Result<()> {
        self.script.finish()
    }
}
