//! What a language must provide.

use std::rc::Rc;

use dtspump_automation::{Result, Variant};

use crate::Environment;
use crate::state::Stateful;

/// A compiled script. Its errors carry their position where they have one.
pub trait Engine: Stateful + Sized + 'static {
    /// The name of the language's class, which `plugin_info!(ScriptTransform<MyEngine>)` offers.
    const NAME: &str;
    /// One line that says what the class runs.
    const DESCRIPTION: &str;
    /// How the engine knows one of the script's functions.
    type Function;

    /// Checks the whole script, and runs none of it. The columns are not known yet.
    fn compile(source: &str, environment: Rc<Environment>) -> Result<Self>;

    /// The top-level function of this name, by the language's rule for letter case.
    fn function(&self, name: &str) -> Option<Self::Function>;

    /// The destination columns that the script names, in order, if it names them all by constants.
    /// Repeats do no harm. Text that it [runs](Self::runs_text) counts only if a string of the script
    /// names `DTSDestination`.
    fn written_columns(&self) -> Option<Vec<WrittenColumn>>;

    /// Whether the script can run text as code.
    fn runs_text(&self) -> bool;

    /// Whether `entry` provably keeps no state, has no side effects, and gives only statuses that
    /// [keep rows independent](crate::keeps_rows_independent).
    fn is_row_independent(&self, entry: &Self::Function) -> bool;

    /// Finds the script's columns, once they are known. It fails if the script names a column by a constant that
    /// is not there, unless the script is ready for that error. It runs none of the script.
    fn bind_columns(&mut self) -> Result<()>;

    /// Runs the script's top-level code. It is called once, before the first function.
    fn start(&mut self) -> Result<()>;

    /// Calls a function with no arguments. A value that it left unset is Empty.
    fn call(&mut self, function: &Self::Function) -> Result<Variant>;

    /// Runs what the language runs at the end. It is called once, after the last call of a script that started.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// One mention of a destination column in a script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrittenColumn {
    /// The column's name.
    pub name: String,
    /// The source column, if the mention is a plain copy of it. A new column that only ever gets one
    /// source column has that column's type.
    pub copy_of: Option<String>,
}
