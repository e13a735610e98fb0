//! `write_file`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;
use std::process;

use cap_std::fs::{Metadata, OpenOptions};
use dtspump_plugin::{
    Column, Error, Host, Output, Result, Row, SavedState, Schema, Status, Transform, Value,
};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use serde::Deserialize;

use super::{Directory, encoding_named};

const NAME: usize = 0;
const DATA: usize = 1;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum IfExists {
    #[default]
    Error,
    Replace,
    Append,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    directory: Option<String>,
    encoding: Option<String>,
    if_exists: IfExists,
}

pub struct WriteFile {
    directory: Directory,
    encoding: &'static Encoding,
    if_exists: IfExists,
    is_preview: bool,
}

impl Transform for WriteFile {
    const NAME: &str = "write_file";
    const DESCRIPTION: &str = "Writes one column to the file that another names";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    type Parameters = Parameters;

    fn new(parameters: Parameters, host: &Host) -> Result<Self> {
        Ok(Self {
            directory: Directory::open(parameters.directory.as_deref(), host)?,
            encoding: encoding_named(parameters.encoding.as_deref())?,
            if_exists: parameters.if_exists,
            is_preview: host.is_preview(),
        })
    }

    fn describe(&mut self, source: &[Column], listed: Option<&[String]>) -> Result<Option<Vec<Output>>> {
        if source.len() != 2 || listed.is_some_and(|listed| !listed.is_empty()) {
            return Err(Error::fatal(
                "it reads a file's name and its data, and writes no column; list just those two, \
                 as in source = [\"name\", \"data\"]",
            ));
        }
        Ok(Some(Vec::new()))
    }

    fn validate(&mut self, schema: &Schema) -> Result<()> {
        schema.expect_columns(2, 0)
    }

    fn transform(&mut self, row: &mut Row) -> Result<Status> {
        let text;
        let data = match row.source.value(DATA)? {
            Value::Null => return Ok(Status::OK),
            Value::Binary(bytes) => Data::Bytes(bytes),
            _ => {
                text = row.source.text(DATA)?.unwrap_or_default();
                Data::Text(&text)
            }
        };
        let Some(name) = row.source.text(NAME)? else {
            let column = &row.schema().source[NAME].name;
            let problem = format!("there is data to write, but the file name in `{column}` is NULL");
            return Err(Error::row(problem));
        };
        self.store(&name, data).map_err(|cause| self.directory.failure("write", &name, cause))?;
        Ok(Status::OK)
    }

    fn save_state(&mut self, _: usize) -> Result<SavedState> {
        Ok(SavedState::Stateless)
    }
}

enum Data<'a> {
    Bytes(&'a [u8]),
    Text(&'a str),
}

impl WriteFile {
    fn store(&self, name: &str, data: Data<'_>) -> io::Result<()> {
        let old = self.directory.find(name)?;
        if old.is_some() && self.if_exists == IfExists::Error {
            let problem = "it exists; set the parameter `if_exists` to \"replace\" or \"append\"";
            return Err(io::Error::other(problem));
        }
        let appends = self.if_exists == IfExists::Append;
        let starts_file = !appends || old.as_ref().is_none_or(|old| old.len() == 0);
        let bytes = match data {
            Data::Bytes(bytes) => bytes.into(),
            Data::Text(text) => self.encode(text, starts_file)?,
        };
        let (handle, path) = (&self.directory.handle, Path::new(name));
        match old {
            _ if self.is_preview => Ok(()),
            None => {
                if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty()) {
                    handle.create_dir_all(folder)?;
                }
                self.create(path, &bytes, None)
            }
            Some(old) if appends => {
                let mut file = handle.open_with(path, OpenOptions::new().append(true))?;
                file.write_all(&bytes).inspect_err(|_| _ = file.set_len(old.len()))
            }
            // Beside the old file, which stays whole if the write fails.
            Some(old) => {
                let staged = path.with_file_name(format!(".dtspump-{}.tmp", process::id()));
                self.create(&staged, &bytes, Some(&old))?;
                handle.rename(&staged, handle, path).inspect_err(|_| _ = handle.remove_file(&staged))
            }
        }
    }

    /// Makes a file, or leaves none. One that is to replace another is as private, and safe on the disk.
    fn create(&self, path: &Path, bytes: &[u8], replaces: Option<&Metadata>) -> io::Result<()> {
        let handle = &self.directory.handle;
        let mut file = handle.open_with(path, OpenOptions::new().write(true).create_new(true))?;
        let written = match replaces {
            Some(old) => file
                .set_permissions(old.permissions())
                .and_then(|()| file.write_all(bytes))
                .and_then(|()| file.sync_data()),
            None => file.write_all(bytes),
        };
        written.inspect_err(|_| _ = handle.remove_file(path))
    }

    fn encode<'a>(&self, text: &'a str, starts_file: bool) -> io::Result<Cow<'a, [u8]>> {
        // encoding_rs reads UTF-16, but does not write it.
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            let bytes_of = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            let mark = starts_file.then_some(0xfeff);
            return Ok(mark.into_iter().chain(text.encode_utf16()).flat_map(bytes_of).collect());
        }
        match self.encoding.encode(text) {
            (bytes, _, false) => Ok(bytes),
            _ => Err(io::Error::other(format!(
                "the text has a character that {} lacks; set the parameter `encoding` to another",
                self.encoding.name()
            ))),
        }
    }
}
