//! Messages to and from the server, over a socket that never blocks.
//!
//! Sending happens while an answer is awaited, so a long pipeline cannot jam with both sides writing.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};
use dtspump_core::os;
use dtspump_core::rows::RECORD_LIMIT;
use rustls::ClientConnection;
use socket2::Socket;

/// How often a wait looks whether it should stop.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

const READ_BYTES: usize = 128 << 10;

/// A message's kind and length.
const HEADER: usize = 5;

/// What ends a wait, with [`ErrorKind::Interrupted`] or [`ErrorKind::TimedOut`].
#[derive(Clone, Default)]
pub struct WaitLimit {
    pub flags: Vec<Arc<AtomicBool>>,
    pub deadline: Option<Instant>,
}

impl WaitLimit {
    /// The limit for a last message, which is sent even in a cancelled run.
    pub fn lasting(time: Duration) -> Self {
        Self { flags: Vec::new(), deadline: Some(Instant::now() + time) }
    }

    fn check(&self) -> io::Result<()> {
        if self.flags.iter().any(|flag| flag.load(Ordering::Relaxed)) {
            Err(ErrorKind::Interrupted.into())
        } else if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            Err(io::Error::new(ErrorKind::TimedOut, "there was no answer within `connect_timeout`"))
        } else {
            Ok(())
        }
    }
}

pub struct Wire {
    pub socket: Socket,
    pub tls: Option<ClientConnection>,
    pub wait_limit: WaitLimit,
    /// The messages that are still to be sent.
    pub out: BytesMut,
    input: Vec<u8>,
    /// The part of `input` that is read and not yet taken.
    start: usize,
    end: usize,
}

/// A call's result, or `None` if it would have blocked.
fn unless_blocked<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(None),
        other => other.map(Some),
    }
}

/// Writes without raising SIGPIPE, which would end a program that embeds the library.
struct NoSignalWriter<'a>(&'a Socket);

impl Write for NoSignalWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        os::send(self.0, bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Wire {
    pub fn new(socket: Socket, wait_limit: WaitLimit) -> Self {
        Self { socket, tls: None, wait_limit, out: BytesMut::new(), input: Vec::new(), start: 0, end: 0 }
    }

    /// Waits for the socket to connect.
    pub fn await_connection(&self) -> io::Result<()> {
        while !os::wait_for_socket(&self.socket, true, POLL_INTERVAL)? {
            self.wait_limit.check()?;
        }
        self.socket.take_error()?.map_or(Ok(()), Err)
    }

    /// The one byte that answers a request for TLS.
    pub fn next_byte(&mut self) -> io::Result<u8> {
        self.fill(1)?;
        self.start += 1;
        // More bytes would later pass for ones that came encrypted.
        if self.start == self.end { Ok(self.input[self.start - 1]) } else { Err(garbled()) }
    }

    /// The kind and the body of the next message.
    #[inline]
    pub fn next(&mut self) -> io::Result<(u8, &[u8])> {
        self.fill(HEADER)?;
        let length = 1 + (&self.input[self.start + 1..]).get_u32() as usize;
        if length < HEADER || !self.input[self.start].is_ascii_alphanumeric() {
            return Err(garbled());
        } else if length > RECORD_LIMIT + (1 << 20) {
            let message = format!("a row is longer than the limit of {} MiB", RECORD_LIMIT >> 20);
            return Err(io::Error::other(message));
        }
        self.fill(length)?;
        let message = &self.input[self.start..][..length];
        self.start += length;
        Ok((message[0], &message[HEADER..]))
    }

    #[inline]
    fn fill(&mut self, count: usize) -> io::Result<()> {
        if self.end - self.start >= count { Ok(()) } else { self.exchange(count) }
    }

    fn exchange(&mut self, count: usize) -> io::Result<()> {
        self.input.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        if self.input.len() < count.max(READ_BYTES) {
            self.input.resize(count.max(READ_BYTES), 0);
        }
        while self.end < count {
            self.wait_limit.check()?;
            // If the server has hung up, what it said first tells why.
            let sent = self.send();
            match self.receive()? {
                Some(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Some(received) => self.end += received,
                None => {
                    sent?;
                    let has_more = match &self.tls {
                        Some(tls) => tls.wants_write() || !tls.is_handshaking() && !self.out.is_empty(),
                        None => !self.out.is_empty(),
                    };
                    os::wait_for_socket(&self.socket, has_more, POLL_INTERVAL)?;
                }
            }
        }
        Ok(())
    }

    /// Sends as much as the socket takes now.
    pub fn send(&mut self) -> io::Result<()> {
        loop {
            let sent = match &mut self.tls {
                None if self.out.is_empty() => return Ok(()),
                None => NoSignalWriter(&self.socket).write(&self.out).map(|sent| self.out.advance(sent)),
                Some(tls) => {
                    self.out.advance(tls.writer().write(&self.out)?);
                    if !tls.wants_write() {
                        return Ok(());
                    }
                    tls.write_tls(&mut NoSignalWriter(&self.socket)).map(drop)
                }
            };
            if unless_blocked(sent)?.is_none() {
                return Ok(());
            }
        }
    }

    fn receive(&mut self) -> io::Result<Option<usize>> {
        let room = &mut self.input[self.end..];
        let Some(tls) = &mut self.tls else { return unless_blocked((&self.socket).read(room)) };
        loop {
            if let Some(received) = unless_blocked(tls.reader().read(room))? {
                return Ok(Some(received));
            } else if unless_blocked(tls.read_tls(&mut &self.socket))?.is_none() {
                return Ok(None);
            }
            tls.process_new_packets().map_err(|error| io::Error::other(format!("TLS failed: {error}")))?;
        }
    }
}

pub fn garbled() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "the server's answer is not in PostgreSQL's protocol")
}

/// Reads the fields of a message's body.
pub struct Body<'a>(pub &'a [u8]);

impl<'a> Body<'a> {
    #[inline(always)]
    pub fn take(&mut self, count: usize) -> io::Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(garbled)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        self.take(N).map(|bytes| bytes.try_into().expect("N bytes were taken"))
    }

    #[inline(always)]
    pub fn count(&mut self) -> io::Result<usize> {
        Ok(u16::from_be_bytes(self.array()?).into())
    }

    #[inline(always)]
    pub fn int(&mut self) -> io::Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    /// Text that ends in a NUL.
    pub fn text(&mut self) -> io::Result<std::borrow::Cow<'a, str>> {
        let text = self.take(memchr::memchr(0, self.0).ok_or_else(garbled)?)?;
        self.take(1)?;
        Ok(String::from_utf8_lossy(text))
    }
}
