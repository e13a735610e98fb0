//! What the language needs from the program around it.

use dtspump_automation::{Dictionary, Fault, Result, Text, Variant};

/// The program that runs a [`Script`](crate::Script).
///
/// A *table* is a global object whose items are values, like the columns of a row. Where a script
/// picks an item by a constant, as in `Source("id")`, the compiler numbers that *cell*, and goes straight to
/// the methods here.
pub trait Host {
    /// The object or constant that the host offers under this name, which is in lower case.
    fn global(&self, name: &str) -> Option<Variant>;

    /// Whether that global is a table. A host that has none needs none of the methods for cells.
    fn is_table(&self, _name: &str) -> bool {
        false
    }

    /// Puts a cell's value, which is no object, in `place`.
    fn read_cell(&self, _cell: u32, _place: &mut Variant) -> Result<()> {
        Err(Fault::Internal.into())
    }

    /// Sets a cell to a value that is no object.
    fn write_cell(&self, _cell: u32, _value: &Variant) -> Result<()> {
        Err(Fault::Internal.into())
    }

    /// Sets one cell to the value of another.
    fn copy_cell(&self, _to: u32, _from: u32) -> Result<()> {
        Err(Fault::Internal.into())
    }

    /// `CreateObject`. By default there is only the Dictionary, which reaches nothing outside the script.
    fn create_object(&self, class: &Text) -> Result<Variant> {
        let is_known = class.to_lowercase() == "scripting.dictionary".into();
        let dictionary = is_known.then(|| Variant::object(Dictionary::default()));
        Ok(dictionary.ok_or(Fault::CannotCreateObject)?)
    }

    /// `MsgBox`.
    fn show(&self, _message: &Text) {}

    /// Whether the script must stop. It is asked every few turns of a loop.
    fn is_cancelled(&self) -> bool;
}
