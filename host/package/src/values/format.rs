//! The formats of files, and the names and extensions that stand for them.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::error::PackageError;

/// How a file lays out its rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// Delimited text, with commas unless the file or `delimiter` says otherwise.
    #[default]
    Csv,
    /// Delimited text, with tabs.
    Tsv,
    /// Text whose fields have the numbers of characters in `widths`.
    Fixed,
    /// One JSON object on each line.
    JsonLines,
    /// Apache Parquet.
    Parquet,
    /// An Excel workbook.
    Xlsx,
    /// A workbook of Excel 97 to 2003, which can only be read.
    Xls,
}

/// Each format, its name, and the further extensions that stand for it.
const FORMATS: &[(Format, &str, &[&str])] = &[
    (Format::Csv, "csv", &["txt"]),
    (Format::Tsv, "tsv", &["tab"]),
    (Format::Fixed, "fixed", &["fwf"]),
    (Format::JsonLines, "jsonl", &["ndjson"]),
    (Format::Parquet, "parquet", &["pq", "parq"]),
    (Format::Xlsx, "xlsx", &["xlsm"]),
    (Format::Xls, "xls", &[]),
];

impl Format {
    /// The format's name in a package, which is also its usual extension.
    pub fn name(self) -> &'static str {
        FORMATS.iter().find(|(format, ..)| *format == self).expect("each format is listed").1
    }

    /// Whether the format is text, which has an encoding and may be compressed.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::Fixed | Self::JsonLines)
    }

    /// Whether a file of this format has sheets.
    pub fn is_workbook(self) -> bool {
        matches!(self, Self::Xlsx | Self::Xls)
    }

    /// The format that a file's extension stands for, before any `.gz` or `.zst`.
    pub fn of_file(path: &Path) -> Option<Self> {
        Self::named(Compression::strip(path).extension()?.to_str()?)
    }

    fn named(word: &str) -> Option<Self> {
        let word = word.to_ascii_lowercase();
        FORMATS.iter().find(|(_, name, others)| *name == word || others.contains(&&*word)).map(|it| it.0)
    }
}

/// How a text file is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// gzip.
    Gzip,
    /// Zstandard.
    Zstd,
}

impl Compression {
    const ALL: [Self; 2] = [Self::Gzip, Self::Zstd];

    /// The extension that stands for the compression.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Gzip => "gz",
            Self::Zstd => "zst",
        }
    }

    /// The compression that a file's last extension stands for.
    pub fn of_file(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        Self::ALL.into_iter().find(|known| extension.eq_ignore_ascii_case(known.extension()))
    }

    /// A file's own name, without any `.gz` or `.zst`.
    pub fn strip(path: &Path) -> &Path {
        let name = if Self::of_file(path).is_some() { path.file_stem() } else { path.file_name() };
        Path::new(name.unwrap_or_default())
    }
}

/// The value of the `format` key, such as `csv` or `jsonl.gz`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileFormat {
    /// How the rows are laid out.
    pub format: Format,
    /// How the file is compressed. `None` leaves that to the file's name.
    pub compression: Option<Compression>,
}

impl FileFormat {
    /// Every format, and each text format with each compression.
    pub fn all() -> impl Iterator<Item = Self> {
        let plain = FORMATS.iter().map(|(format, ..)| Self::from(*format));
        let in_each_compression =
            |it: Self| Compression::ALL.map(|kind| Self { compression: Some(kind), ..it });
        let compressed = plain.clone().filter(|it| it.format.is_text()).flat_map(in_each_compression);
        plain.chain(compressed)
    }

    /// The names of the formats, as a message lists them.
    pub fn choices() -> String {
        FORMATS.iter().map(|(_, name, _)| *name).collect::<Vec<_>>().join(", ")
    }
}

impl From<Format> for FileFormat {
    fn from(format: Format) -> Self {
        Self { format, compression: None }
    }
}

impl FromStr for FileFormat {
    type Err = PackageError;

    fn from_str(name: &str) -> Result<Self, PackageError> {
        let compression = Compression::of_file(Path::new(name));
        match Compression::strip(Path::new(name)).to_str().and_then(Format::named) {
            Some(format) if format.is_text() || compression.is_none() => Ok(Self { format, compression }),
            _ => Err(PackageError::new(format!("unknown format `{name}`"))
                .suggest(name, Self::all().map(|known| known.to_string()))),
        }
    }
}

impl fmt::Display for FileFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.format.name())?;
        self.compression.map_or(Ok(()), |compression| write!(formatter, ".{}", compression.extension()))
    }
}
