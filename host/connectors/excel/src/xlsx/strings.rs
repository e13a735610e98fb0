//! A workbook's shared strings. There may be one for each cell, so most of them wait in a temporary file.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom, Write};

use dtspump_core::files::in_temporary_folder;
use quick_xml::events::Event;
use tempfile::SpooledTempFile;

use super::xml::{Part, damaged, name_of};

/// A block ends with the string that takes it past this size.
const BLOCK_BYTES: usize = 2 << 10;

/// About how much memory the blocks in the cache may take.
const CACHE_BYTES: usize = 12 << 20;

/// A run of neighbouring strings, which is stored and cached as one.
#[derive(Default)]
struct Block {
    ends: Vec<[u8; 4]>,
    text: String,
}

impl Block {
    fn size(&self) -> usize {
        4 * self.ends.len() + self.text.len()
    }
}

struct BlockEntry {
    /// The index of the first string after the block.
    end: usize,
    offset: u64,
    text_len: u32,
    cached: Option<Box<Block>>,
}

pub struct SharedStrings {
    file: SpooledTempFile,
    entries: Vec<BlockEntry>,
    cached_bytes: usize,
    /// The blocks in the cache, oldest first.
    cached: VecDeque<usize>,
}

impl SharedStrings {
    pub fn new() -> Self {
        let file = SpooledTempFile::new(1 << 20);
        Self { file, entries: Vec::new(), cached_bytes: 0, cached: VecDeque::new() }
    }

    pub fn load(&mut self, mut part: Part<'_>, mut check: impl FnMut() -> io::Result<()>) -> io::Result<()> {
        let mut block = Block::default();
        loop {
            match part.next()? {
                Event::Start(element) if name_of(&element) == "si" => part.rich_text(&mut block.text)?,
                Event::Empty(element) if name_of(&element) == "si" => {}
                Event::Eof => return self.store(&mut block).map_err(in_temporary_folder),
                _ => continue,
            }
            block.ends.push((block.text.len() as u32).to_le_bytes());
            if block.size() >= BLOCK_BYTES {
                check()?;
                self.store(&mut block).map_err(in_temporary_folder)?;
            }
        }
    }

    fn store(&mut self, block: &mut Block) -> io::Result<()> {
        let end = self.entries.last().map_or(0, |entry| entry.end) + block.ends.len();
        let offset = self.file.stream_position()?;
        self.file.write_all(&[block.ends.as_flattened(), block.text.as_bytes()].concat())?;
        self.entries.push(BlockEntry { end, offset, text_len: block.text.len() as u32, cached: None });
        block.ends.clear();
        block.text.clear();
        Ok(())
    }

    pub fn get(&mut self, index: usize) -> io::Result<&str> {
        let at = self.entries.partition_point(|entry| entry.end <= index);
        let first = at.checked_sub(1).map_or(0, |previous| self.entries[previous].end);
        let entry = self.entries.get(at).ok_or_else(|| damaged("a cell names a string that is not there"))?;
        if entry.cached.is_none() {
            self.fetch(at, first)?;
        }
        let block = self.entries[at].cached.as_ref().expect("it has just been fetched");
        let end_of = |index: usize| u32::from_le_bytes(block.ends[index]) as usize;
        Ok(&block.text[(index - first).checked_sub(1).map_or(0, end_of)..end_of(index - first)])
    }

    fn fetch(&mut self, at: usize, first: usize) -> io::Result<()> {
        while self.cached_bytes > CACHE_BYTES
            && let Some(oldest) = self.cached.pop_front()
        {
            self.cached_bytes -= self.entries[oldest].cached.take().map_or(0, |block| block.size());
        }
        let entry = &mut self.entries[at];
        let count = entry.end - first;
        let mut bytes = vec![0; 4 * count + entry.text_len as usize];
        self.file.seek(SeekFrom::Start(entry.offset))?;
        self.file.read_exact(&mut bytes)?;
        let (ends, text) = bytes.split_at(4 * count);
        let text = simdutf8::basic::from_utf8(text).map_err(io::Error::other)?.to_owned();
        entry.cached = Some(Box::new(Block { ends: ends.as_chunks().0.to_vec(), text }));
        self.cached_bytes += bytes.len();
        self.cached.push_back(at);
        Ok(())
    }
}
