//! `read_file`.

use std::io::{self, Read};

use dtspump_plugin::{Column, DataType, Host, Output, Result, Row, Schema, Status, Transform, Value};
use encoding_rs::Encoding;
use serde::Deserialize;

use super::{Directory, encoding_named};
use crate::pairs;

/// The most that the host takes in one cell.
const MOST_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum IfMissing {
    #[default]
    Error,
    Null,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    directory: Option<String>,
    encoding: Option<String>,
    if_missing: IfMissing,
}

pub struct ReadFile {
    directory: Directory,
    encoding: &'static Encoding,
    if_missing: IfMissing,
    /// For each pair, whether its destination takes the bytes as they are.
    is_binary: Vec<bool>,
    contents: Vec<u8>,
}

impl Transform for ReadFile {
    const NAME: &str = "read_file";
    const DESCRIPTION: &str = "Puts the contents of the file that a column names into another";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const ROW_INDEPENDENT: bool = true;
    type Parameters = Parameters;

    fn new(parameters: Parameters, host: &Host) -> Result<Self> {
        Ok(Self {
            directory: Directory::open(parameters.directory.as_deref(), host)?,
            encoding: encoding_named(parameters.encoding.as_deref())?,
            if_missing: parameters.if_missing,
            is_binary: Vec::new(),
            contents: Vec::new(),
        })
    }

    fn describe(&mut self, source: &[Column], listed: Option<&[String]>) -> Result<Option<Vec<Output>>> {
        pairs::describe(source, listed, pairs::any_text)
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        pairs::validate(schema, pairs::any_text)?;
        self.is_binary =
            schema.destination.iter().map(|it| matches!(it.data_type, DataType::Binary { .. })).collect();
        Ok(())
    }

    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        for column in 0..self.is_binary.len() {
            let name = row.source.text(column)?;
            let is_loaded = match &name {
                Some(name) => self.load(name).map_err(|cause| self.directory.failure("read", name, cause))?,
                None => false,
            };
            if !is_loaded {
                row.destination.set(column, Value::Null)?;
            } else if self.is_binary[column] {
                row.destination.set(column, &self.contents[..])?;
            } else {
                let (text, encoding, is_malformed) = self.encoding.decode(&self.contents);
                if is_malformed {
                    let cause = format!(
                        "it is not {} text; set the parameter `encoding`, or give the column the type binary",
                        encoding.name()
                    );
                    return Err(self.directory.failure("read", &name.unwrap_or_default(), cause));
                }
                row.destination.set(column, &*text)?;
            }
        }
        Ok(Status::OK)
    }
}

impl ReadFile {
    /// Fills `contents`. Gives `false` for a file that is missing, and may be.
    fn load(&mut self, name: &str) -> io::Result<bool> {
        let may_be_missing = self.if_missing == IfMissing::Null;
        let found = if name.is_empty() && may_be_missing { None } else { self.directory.find(name)? };
        let size = match found {
            Some(file) => file.len(),
            None if may_be_missing => return Ok(false),
            None => {
                let advice = "set the parameter `if_missing` to \"null\" to get NULL";
                return Err(io::Error::other(format!("there is no such file; {advice}")));
            }
        };
        self.contents.clear();
        // The file may grow while it is read.
        let mut file = self.directory.handle.open(name)?.take(MOST_BYTES + 1);
        if size > MOST_BYTES || file.read_to_end(&mut self.contents)? as u64 > MOST_BYTES {
            return Err(io::Error::other(format!("it is larger than the limit of {} MiB", MOST_BYTES >> 20)));
        }
        Ok(true)
    }
}
