//! Text in aligned columns, for a terminal.

use std::fmt::Write;

use console::{Alignment, measure_text_width, pad_str};

/// The most terminal columns that one cell takes. The rest of a longer value is cut off.
const CELL_WIDTH: usize = 40;
const GAP: &str = "  ";

pub struct TableColumn {
    /// The heading, and then a cell for each row.
    cells: Vec<String>,
    alignment: Alignment,
    width: usize,
}

impl TableColumn {
    pub fn new(heading: &str, cells: impl IntoIterator<Item = String>, alignment: Alignment) -> Self {
        let cells: Vec<_> = [heading.to_owned()].into_iter().chain(cells).map(|cell| fitted(&cell)).collect();
        let width = cells.iter().map(|cell| measure_text_width(cell)).max().unwrap_or(0);
        Self { cells, alignment, width }
    }
}

/// The table, in as many blocks as it takes to fit `width`. Each block starts with the column `key`.
pub fn render(key: &TableColumn, columns: &[TableColumn], width: usize) -> String {
    let mut blocks = Vec::new();
    let mut columns = columns.iter().peekable();
    while let Some(first) = columns.next() {
        let mut block = vec![key, first];
        let mut used = key.width + GAP.len() + first.width;
        while let Some(column) = columns.next_if(|column| used + GAP.len() + column.width <= width) {
            used += GAP.len() + column.width;
            block.push(column);
        }
        blocks.push(render_block(&block));
    }
    blocks.join("\n")
}

fn render_block(columns: &[&TableColumn]) -> String {
    let mut text = String::new();
    let mut line = |cell_of: &dyn Fn(&TableColumn) -> String| {
        let cells: Vec<_> = columns.iter().map(|column| cell_of(column)).collect();
        _ = writeln!(text, "{}", cells.join(GAP).trim_end());
    };
    for row in 0..columns[0].cells.len() {
        line(&|column| pad_str(&column.cells[row], column.width, column.alignment, None).into_owned());
        if row == 0 {
            line(&|column| "-".repeat(column.width));
        }
    }
    text
}

fn fitted(cell: &str) -> String {
    // Marks that combine take no width, so a bound on the bytes is needed too.
    let start = &cell[..cell.floor_char_boundary(8 * CELL_WIDTH)];
    let mut shown = visible(start);
    if start.len() < cell.len() || measure_text_width(&shown) > CELL_WIDTH {
        while measure_text_width(&shown) >= CELL_WIDTH {
            shown.pop();
        }
        shown.push('…');
    }
    shown
}

/// `text` with an escape for each character that would steer the terminal, or that nobody could see.
pub fn visible(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        let is_hidden = character.is_control()
            || (character.is_whitespace() && character != ' ')
            || matches!(character, '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}');
        if is_hidden { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown
}
