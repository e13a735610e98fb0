//! Reads a file's footer, after the checks that the library leaves out.

use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use parquet::file::reader::{ChunkReader, Length};

use super::bytes::SharedFile;

/// How deep a schema may nest. The library follows the nesting on the stack.
const DEPTH_LIMIT: usize = 128;

const DAMAGED: &str = "its footer is damaged";

pub fn read(file: &SharedFile) -> Result<ParquetMetaData, String> {
    let bytes_at = |start, len| {
        file.get_bytes(start, len).map_err(|error| match error {
            ParquetError::External(cause) => cause.to_string(),
            _ => DAMAGED.to_owned(),
        })
    };
    let end = file.len().checked_sub(8).ok_or("it is too short to be a Parquet file")?;
    let tail = bytes_at(end, 8)?;
    match &tail[4..] {
        b"PAR1" => {}
        b"PARE" => return Err("it is encrypted; decrypt it first".into()),
        _ if bytes_at(0, 4)? == "PAR1" => return Err("it has no footer, so it was cut short".into()),
        _ => return Err("it is not a Parquet file; name its real format".into()),
    }
    let len = u32::from_le_bytes(tail.as_chunks().0[0]);
    let footer = bytes_at(end.checked_sub(len.into()).ok_or(DAMAGED)?, len as usize)?;
    if Thrift(&footer).schema_depth().ok_or(DAMAGED)? > DEPTH_LIMIT {
        return Err(format!("its columns are nested deeper than the limit of {DEPTH_LIMIT} levels"));
    }
    let options = ParquetMetaDataOptions::new().with_column_stats_policy(ParquetStatisticsPolicy::SkipAll);
    ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options))
        .map_err(|cause| format!("{DAMAGED} ({cause})"))
}

/// What is left of some bytes in Thrift's compact protocol. Each call gives `None` if they are malformed.
struct Thrift<'a>(&'a [u8]);

impl Thrift<'_> {
    /// How deep the schema nests. The schema is field 2 of the footer: a tree as a list, where field 5 counts
    /// a node's children.
    fn schema_depth(&mut self) -> Option<usize> {
        let mut id = 0;
        while let kind = self.field(&mut id)?
            && id != 2
        {
            self.skip(kind, 0)?;
        }
        let (mut children_left, mut deepest) = (Vec::new(), 0);
        for _ in 0..self.list()?.1 {
            let (mut id, mut children) = (0, 0);
            while let kind @ 1.. = self.field(&mut id)? {
                if id == 5 { children = self.number()? / 2 } else { self.skip(kind, 0)? }
            }
            while children_left.pop_if(|left| *left == 0).is_some() {}
            if let Some(left) = children_left.last_mut() {
                *left -= 1;
            }
            children_left.push(children);
            deepest = deepest.max(children_left.len());
        }
        Some(deepest)
    }

    fn number(&mut self) -> Option<u64> {
        let len = 1 + self.0.iter().take(10).position(|byte| byte & 0x80 == 0)?;
        Some(self.0.split_off(..len)?.iter().rfold(0, |high, byte| high << 7 | u64::from(byte & 0x7F)))
    }

    /// The kind of a struct's next field, or 0 at its end.
    fn field(&mut self, id: &mut u64) -> Option<u8> {
        let byte = *self.0.split_off_first()?;
        *id = if matches!(byte, 1..16) { self.number()? / 2 } else { *id + u64::from(byte >> 4) };
        Some(byte & 15)
    }

    /// The kind of a list's items, and their number.
    fn list(&mut self) -> Option<(u8, u64)> {
        let byte = *self.0.split_off_first()?;
        Some((byte & 15, if byte >> 4 == 15 { self.number()? } else { u64::from(byte >> 4) }))
    }

    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        let len = match kind {
            _ if depth > DEPTH_LIMIT => return None,
            1 | 2 => 0,
            3 => 1,
            4..=6 => self.number().map(|_| 0)?,
            7 => 8,
            8 => usize::try_from(self.number()?).ok()?,
            9 | 10 => {
                // In a list, a boolean takes a byte.
                let (kind, count) = self.list()?;
                (0..count).try_for_each(|_| self.skip(kind.max(3), depth + 1)).map(|()| 0)?
            }
            12 => {
                while let kind @ 1.. = self.field(&mut 0)? {
                    self.skip(kind, depth + 1)?;
                }
                0
            }
            _ => return None,
        };
        self.0.split_off(..len).map(drop)
    }
}
