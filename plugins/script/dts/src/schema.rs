//! Finds a column by the name or the position that a script gives.

use std::cell::RefCell;

use dtspump_automation::{Error, Locale, Result, Text, Variant};
use dtspump_plugin::Column;
use foldhash::HashMap;

use crate::cells::Side;

/// ADO's number for an item that is not in its collection.
const ITEM_NOT_FOUND: i32 = 0x800A_0CC1_u32.cast_signed();

pub(crate) fn item_not_found(cause: String) -> Error {
    Error::new(ITEM_NOT_FOUND, "Item not found").because(cause)
}

/// The columns of one side.
pub(crate) struct SideSchema {
    pub columns: Vec<Column>,
    /// For each column, whether its text stands for numbers of no fixed size.
    pub is_number_text: Vec<bool>,
    /// Each name, and each other spelling that the script has used.
    spellings: RefCell<HashMap<Text, usize>>,
}

impl SideSchema {
    pub fn new(columns: Vec<Column>, numbers: &[usize]) -> Self {
        let mut is_number_text = vec![false; columns.len()];
        numbers.iter().for_each(|&index| is_number_text[index] = true);
        let names =
            columns.iter().enumerate().rev().map(|(index, column)| (column.name.as_str().into(), index));
        Self { spellings: RefCell::new(names.collect()), columns, is_number_text }
    }

    pub fn find(&self, side: Side, key: &Variant, locale: &'static Locale) -> Result<usize> {
        let key = key.resolved(locale)?;
        let found = match &*key {
            Variant::String(name) => self.named(name),
            position => usize::try_from(position.to_long(locale)?).ok().and_then(|at| at.checked_sub(1)),
        };
        found.filter(|&index| index < self.columns.len()).ok_or_else(|| self.miss(side, &key))
    }

    fn named(&self, name: &Text) -> Option<usize> {
        let mut spellings = self.spellings.borrow_mut();
        spellings.get(name).copied().or_else(|| {
            let index = position_of(&self.columns, &name.to_str_lossy())?;
            spellings.insert(name.clone(), index);
            Some(index)
        })
    }

    #[cold]
    fn miss(&self, side: Side, key: &Variant) -> Error {
        const SHOWN: usize = 30;
        let names: Vec<_> = self.columns.iter().take(SHOWN).map(|column| column.name.as_str()).collect();
        let more = if self.columns.len() > SHOWN { ", ..." } else { "" };
        let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") + more };
        item_not_found(format!("DTS{side:?} has no column {}; it has {known}", key.describe()))
    }
}

/// The column with exactly this name, else the first that has it in another letter case.
pub(crate) fn position_of(columns: &[Column], name: &str) -> Option<usize> {
    columns.iter().position(|column| column.name == name).or_else(|| {
        let name = name.to_lowercase();
        columns.iter().position(|column| column.name.to_lowercase() == name)
    })
}
