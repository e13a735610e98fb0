//! A file from which several threads read pages.

use std::io::{BufReader, Read};

use bytes::Bytes;
use dtspump_file::Input;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

/// The size of the read buffer, which is enough for most page headers.
const HEADER_BYTES: usize = 1 << 10;

/// A file that each thread reads at its own position. The library's own reader shares one position.
pub struct SharedFile(pub Input);

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.0.size.unwrap_or(0)
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Input>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(HEADER_BYTES, self.0.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if start.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF("a part of the file is said to lie past its end".into()));
        }
        let mut bytes = vec![0; length];
        self.0.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
