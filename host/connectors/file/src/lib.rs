//! The bytes of a file source or destination, whatever their format.

#![cfg_attr(not(feature = "compression"), expect(unused_variables, reason = "only the codecs take them"))]

#[cfg(feature = "compression")]
mod compress;
mod glob;
mod input;
mod output;
mod version;

use std::fmt::Display;
use std::io::{self, ErrorKind, Read};

use dtspump_core::error::Error;
use dtspump_core::feature::{LeftOut, with_feature};
use dtspump_package::Compression;

pub use glob::matching_files;
pub use input::{Input, InputFile};
pub use output::{MARKED_BYTES, OutputFile, cannot_take_back};

/// A file's bytes, as they are or through decoders.
pub type ByteReader = Box<dyn Read + Send>;

/// Writes one member of a compressed file. Unless it is finished, a reader will find the member cut short.
trait Compressor: Send {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()>;
    fn finish(self: Box<Self>) -> io::Result<()>;
}

/// The compression of a file that starts with `bytes`.
pub fn compression_of(bytes: &[u8]) -> Option<Compression> {
    match bytes {
        [0x1F, 0x8B, ..] => Some(Compression::Gzip),
        // A frame of data, or one that is to be passed over.
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Compression::Zstd),
        _ => None,
    }
}

/// Reads every member of a compressed file. One that is cut short or fails its checksum is an error.
pub fn decompress(input: ByteReader, compression: Compression) -> io::Result<ByteReader> {
    with_feature!("compression", compress::decompressor(input, compression)).map_err(io::Error::other)?
}

/// Fails in a build that has no compression, so that a task which names one is refused before it starts.
pub fn require_compression() -> Result<(), LeftOut> {
    with_feature!("compression", ())
}

/// The error for an `action` on a file that failed for a cause which is not the system's.
pub fn file_error(action: &'static str, name: &str, cause: impl Display) -> Error {
    Error::file(action, name)(io::Error::other(cause.to_string()))
}

/// The error for a file whose contents stop the task.
pub fn unreadable(name: &str, cause: impl Display) -> Error {
    Error::file("read", name)(io::Error::new(ErrorKind::InvalidData, cause.to_string()))
}
