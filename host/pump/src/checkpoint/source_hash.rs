//! The hash by which a resumed task knows that the rows already done are the same.
//!
//! It is a part of the checkpoint's format. It does not depend on where chunks end.

use dtspump_core::rows::Chunk;
use dtspump_runtime::convert::{Spelling, write_text};
use xxhash_rust::xxh3::xxh3_64;

use crate::plan::SourcePlan;

#[derive(Clone, Copy, PartialEq)]
pub struct SourceHash(pub u64);

impl SourceHash {
    /// The hash before the first row.
    pub fn of_columns(source: &SourcePlan) -> Self {
        let mut hash = Self(0);
        source.columns.iter().for_each(|(column, _)| hash.add(&[xxh3_64(column.name().as_bytes())]));
        hash
    }

    pub fn add(&mut self, rows: &[u64]) {
        self.0 = rows
            .iter()
            .fold(self.0, |hash, row| (hash.rotate_left(23) ^ row).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    }
}

/// Fills a decoded chunk's `hashes`: from each record's bytes if it is text, or else from its values.
pub fn hash_rows(chunk: &mut Chunk, source: &SourcePlan) {
    let mut hashes = std::mem::take(&mut chunk.hashes);
    hashes.clear();
    if chunk.records.list.len() == chunk.len {
        let bytes = chunk.records.bytes();
        hashes
            .extend(chunk.records.list.iter().map(|it| xxh3_64(&bytes[it.start as usize..it.end as usize])));
    } else {
        let (mut text, mut scratch, spelling) = (Vec::new(), String::new(), Spelling::default());
        let mut faults = chunk.faults.iter().peekable();
        for row in 0..chunk.len {
            text.clear();
            let is_readable = faults.next_if(|(failed, _)| *failed == row).is_none();
            for (_, slot) in source.columns.iter().filter(|_| is_readable) {
                // Neither mark occurs in UTF-8.
                match chunk.value(row, *slot, &mut scratch) {
                    dtspump_plugin::Value::Null => text.push(0xFE),
                    value => write_text(value, &spelling, &mut text),
                }
                text.push(0xFF);
            }
            hashes.push(xxh3_64(&text));
        }
    }
    chunk.hashes = hashes;
}
