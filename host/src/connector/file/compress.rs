//! gzip and zstd.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::thread::{self, JoinHandle};

use flate2::Crc;
use flate2::bufread::MultiGzDecoder;
use flate2::write::DeflateEncoder;
use zstd::zstd_safe::CParameter;

use crate::package::Compression;

/// The bytes that one thread compresses at a time.
const BLOCK_BYTES: usize = 1 << 20;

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
pub fn decompress(input: Box<dyn Read + Send>, compression: Compression) -> io::Result<Box<dyn Read + Send>> {
    let input = BufReader::with_capacity(128 << 10, input);
    Ok(match compression {
        Compression::Gzip => Box::new(Explained(MultiGzDecoder::new(input))),
        Compression::Zstd => Box::new(Explained(zstd::Decoder::with_buffer(input)?)),
    })
}

/// Puts a decompressor's errors in a user's words.
struct Explained<R>(R);

impl<R: Read> Read for Explained<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::Interrupted => error,
            _ if error.raw_os_error().is_some() => error,
            _ => io::Error::other(format!(
                "its compressed data is damaged or cut short ({error}); get a whole copy of the file"
            )),
        })
    }
}

/// Writes one member. Unless it is finished, a reader will find the member cut short.
pub enum Compressor {
    Gzip(Gzip),
    Zstd(zstd::Encoder<'static, File>),
}

impl Compressor {
    pub fn new(compression: Compression, file: File, threads: usize) -> io::Result<Self> {
        if compression == Compression::Gzip {
            return Gzip::new(file, threads).map(Self::Gzip);
        }
        let mut encoder = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        encoder.multithread(threads as u32)?;
        encoder.set_parameter(CParameter::JobSize(BLOCK_BYTES as u32))?;
        Ok(Self::Zstd(encoder))
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Gzip(gzip) => gzip.write(bytes),
            Self::Zstd(encoder) => encoder.write_all(bytes),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Gzip(gzip) => gzip.finish(),
            Self::Zstd(encoder) => encoder.finish().map(drop),
        }
    }
}

/// A block's deflated bytes, and the checksum of what they stand for.
type Deflated = (Vec<u8>, Crc);

/// Deflates blocks side by side, and joins them in one member: some readers stop at the end of the first.
pub struct Gzip {
    file: File,
    threads: usize,
    block: Vec<u8>,
    /// Oldest first.
    running: VecDeque<JoinHandle<io::Result<Deflated>>>,
    /// Of the blocks that have been written.
    checksum: Crc,
}

impl Gzip {
    /// Deflate, with no name, time or system.
    const HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];
    /// An empty deflate block that is marked as the last.
    const LAST_BLOCK: [u8; 2] = [3, 0];

    fn new(mut file: File, threads: usize) -> io::Result<Self> {
        file.write_all(&Self::HEADER)?;
        Ok(Self { file, threads, block: Vec::new(), running: VecDeque::new(), checksum: Crc::new() })
    }

    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some((part, rest)) = bytes.split_at_checked(BLOCK_BYTES - self.block.len()) {
            self.block.extend_from_slice(part);
            self.start_block()?;
            bytes = rest;
        }
        self.block.extend_from_slice(bytes);
        Ok(())
    }

    fn start_block(&mut self) -> io::Result<()> {
        self.write_oldest(self.threads - 1)?;
        let block = std::mem::replace(&mut self.block, Vec::with_capacity(BLOCK_BYTES));
        self.running.push_back(thread::Builder::new().spawn(move || {
            let mut checksum = Crc::new();
            checksum.update(&block);
            let mut encoder = DeflateEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(&block)?;
            // This ends on a whole byte and leaves the stream open, so the next block can follow.
            Ok((encoder.flush_finish()?, checksum))
        })?);
        Ok(())
    }

    /// Waits for blocks, and writes them, until only `left` are running.
    fn write_oldest(&mut self, left: usize) -> io::Result<()> {
        while self.running.len() > left
            && let Some(oldest) = self.running.pop_front()
        {
            let (bytes, checksum) = oldest.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            self.file.write_all(&bytes)?;
            self.checksum.combine(&checksum);
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        self.start_block()?;
        self.write_oldest(0)?;
        let (sum, length) = (self.checksum.sum().to_le_bytes(), self.checksum.amount().to_le_bytes());
        self.file.write_all(&[&Self::LAST_BLOCK[..], &sum, &length].concat())
    }
}

impl Drop for Gzip {
    /// No thread outlives its task.
    fn drop(&mut self) {
        self.running.drain(..).for_each(|thread| drop(thread.join()));
    }
}
