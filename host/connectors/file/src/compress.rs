//! Reads and writes gzip and zstd.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::thread::{self, JoinHandle};

use dtspump_core::error::silenced;
use dtspump_package::Compression;
use flate2::Crc;
use flate2::bufread::MultiGzDecoder;
use flate2::write::DeflateEncoder;
use zstd::zstd_safe::CParameter;

use super::{ByteReader, Compressor};

/// The bytes that one thread compresses at a time.
const BLOCK_BYTES: usize = 1 << 20;

pub fn decompressor(input: ByteReader, compression: Compression) -> io::Result<ByteReader> {
    let input = BufReader::with_capacity(128 << 10, input);
    Ok(match compression {
        Compression::Gzip => Box::new(ExplainedErrors(MultiGzDecoder::new(input))),
        Compression::Zstd => Box::new(ExplainedErrors(zstd::Decoder::with_buffer(input)?)),
    })
}

/// Puts a decompressor's errors in a user's words.
struct ExplainedErrors<R>(R);

impl<R: Read> Read for ExplainedErrors<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::Interrupted | ErrorKind::ResourceBusy => error,
            _ if error.raw_os_error().is_some() => error,
            _ => io::Error::other(format!(
                "its compressed data is damaged or cut short ({error}); get a whole copy of the file"
            )),
        })
    }
}

pub fn compressor(compression: Compression, file: File, threads: usize) -> io::Result<Box<dyn Compressor>> {
    if compression == Compression::Gzip {
        return Ok(Box::new(Gzip::new(file, threads)?));
    }
    let mut encoder = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
    encoder.include_checksum(true)?;
    encoder.multithread(threads as u32)?;
    encoder.set_parameter(CParameter::JobSize(BLOCK_BYTES as u32))?;
    Ok(Box::new(encoder))
}

impl Compressor for zstd::Encoder<'static, File> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes)
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        zstd::Encoder::finish(*self).map(drop)
    }
}

/// A block's deflated bytes, and the checksum of what they stand for.
type Deflated = (Vec<u8>, Crc);

/// Deflates blocks side by side, and joins them in one member: some readers stop at the end of the first.
struct Gzip {
    file: File,
    threads: usize,
    block: Vec<u8>,
    /// The threads that are deflating blocks, oldest first.
    running: VecDeque<JoinHandle<io::Result<Deflated>>>,
    /// The checksum of the blocks that have been written.
    checksum: Crc,
}

impl Gzip {
    /// The header of a member that is deflated, and has no name, time or system.
    const HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];
    /// An empty deflate block that is marked as the last.
    const LAST_BLOCK: [u8; 2] = [3, 0];

    fn new(mut file: File, threads: usize) -> io::Result<Self> {
        file.write_all(&Self::HEADER)?;
        Ok(Self { file, threads, block: Vec::new(), running: VecDeque::new(), checksum: Crc::new() })
    }

    fn start_block(&mut self) -> io::Result<()> {
        self.write_oldest(self.threads - 1)?;
        let block = std::mem::replace(&mut self.block, Vec::with_capacity(BLOCK_BYTES));
        self.running.push_back(thread::Builder::new().spawn(silenced(move || {
            let mut checksum = Crc::new();
            checksum.update(&block);
            let mut encoder = DeflateEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(&block)?;
            // This ends on a whole byte and leaves the stream open, so the next block can follow.
            Ok((encoder.flush_finish()?, checksum))
        }))?);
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
}

impl Compressor for Gzip {
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some((part, rest)) = bytes.split_at_checked(BLOCK_BYTES - self.block.len()) {
            self.block.extend_from_slice(part);
            self.start_block()?;
            bytes = rest;
        }
        self.block.extend_from_slice(bytes);
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.start_block()?;
        self.write_oldest(0)?;
        let (sum, length) = (self.checksum.sum().to_le_bytes(), self.checksum.amount().to_le_bytes());
        self.file.write_all(&[&Self::LAST_BLOCK[..], &sum, &length].concat())
    }
}

impl Drop for Gzip {
    /// Waits for the threads, so that none outlives its task.
    fn drop(&mut self) {
        self.running.drain(..).for_each(|thread| drop(thread.join()));
    }
}
