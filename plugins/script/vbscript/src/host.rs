//! What the language needs from the program around it.

use dtspump_automation::{Result, Text, Variant};

/// The surroundings of a [`Script`](crate::Script).
///
/// A *table* is a global object whose items are values, like the columns of a row. Where a script
/// picks an item by a constant, as in `Source("id")`, the compiler numbers that *cell*, lists it in
/// [`Facts::cells`](crate::Facts::cells), and goes straight to the methods here.
pub trait Host {
    /// The object or constant that the host offers under this name, which is in small letters.
    fn global(&self, name: &str) -> Option<Variant>;

    /// Whether that global is a table.
    fn is_table(&self, name: &str) -> bool;

    /// Puts a cell's value, which is no object, in `place`.
    fn read_cell(&self, cell: u32, place: &mut Variant) -> Result<()>;

    /// Sets a cell to a value that is no object.
    fn write_cell(&self, cell: u32, value: &Variant) -> Result<()>;

    /// Sets one cell to the value of another.
    fn copy_cell(&self, to: u32, from: u32) -> Result<()>;

    /// `CreateObject`.
    fn create_object(&self, class: &Text) -> Result<Variant>;

    /// `MsgBox`.
    fn show(&self, message: &Text);

    /// Whether the script must stop. It is asked every few turns of a loop.
    fn is_cancelled(&self) -> bool;
}
