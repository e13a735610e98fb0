//! Opens a connection: the socket, TLS and the password.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::{Duration, Instant};

use bytes::BytesMut;
use dtspump_core::os;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256};
use postgres_protocol::message::frontend;
use socket2::{SockAddr, Socket, TcpKeepalive, Type};

use super::server_error::ServerError;
use super::settings::{ConnectSettings, Host, SslMode};
use super::tls;
use super::wire::{Body, WaitLimit, Wire, garbled};

/// What it takes to stop a session's statement.
pub struct Canceller {
    address: SockAddr,
    /// The session's process on the server, as the login named it.
    pub process: i32,
    secret: i32,
}

impl Canceller {
    /// Stops the running statement. The server would else go on working, and keep its locks, until it next writes
    /// to the socket.
    pub fn cancel(&self) {
        if let Ok(mut wire) = dial(&self.address, WaitLimit::lasting(Duration::from_secs(1))) {
            frontend::cancel_request(self.process, self.secret, &mut wire.out);
            // The server answers by hanging up.
            let _ = wire.next_byte();
        }
    }
}

/// Tries each host, and each of its addresses, until one answers.
pub fn log_in(settings: &ConnectSettings, wait_limit: &WaitLimit) -> io::Result<(Wire, Canceller)> {
    let mut last = io::Error::other("the host has no address");
    for host in in_order(settings.hosts.iter().collect(), settings) {
        for address in in_order(addresses(host).map_err(|error| last = error).unwrap_or_default(), settings) {
            match log_in_at(settings, host, &address, wait_limit) {
                Err(error) if !is_final(&error) => last = error,
                outcome => return outcome,
            }
        }
    }
    Err(last)
}

fn in_order<T>(mut choices: Vec<T>, settings: &ConnectSettings) -> Vec<T> {
    if settings.get("load_balance_hosts") == Some("random") {
        choices.sort_by_cached_key(|_| RandomState::new().hash_one(0));
    }
    choices
}

fn is_final(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::PermissionDenied)
}

fn addresses(host: &Host) -> io::Result<Vec<SockAddr>> {
    if let Some(address) = host.address {
        return Ok(vec![SocketAddr::new(address, host.port).into()]);
    } else if host.is_local() {
        return Ok(vec![SockAddr::unix(format!("{}/.s.PGSQL.{}", host.name, host.port))?]);
    }
    Ok((&*host.name, host.port).to_socket_addrs()?.map(SockAddr::from).collect())
}

fn dial(address: &SockAddr, wait_limit: WaitLimit) -> io::Result<Wire> {
    let wire = Wire::new(Socket::new(address.domain(), Type::STREAM, None)?, wait_limit);
    wire.socket.set_nonblocking(true)?;
    match wire.socket.connect(address) {
        Err(error) if os::is_in_progress(&error) => wire.await_connection()?,
        connected => connected?,
    }
    Ok(wire)
}

fn log_in_at(
    settings: &ConnectSettings,
    host: &Host,
    address: &SockAddr,
    wait_limit: &WaitLimit,
) -> io::Result<(Wire, Canceller)> {
    if host.is_local() && settings.get("requirepeer").is_some() {
        return Err(refusal(
            "`requirepeer` (PGREQUIREPEER) is not supported; leave it out, and keep the socket in a folder to \
             which only the server may write",
        ));
    }
    let mode = if host.is_local() { SslMode::Disable } else { settings.ssl_mode };
    let deadline = settings.connect_timeout.map(|timeout| Instant::now() + timeout);
    let attempt = |wants_tls: bool, got_tls: &mut bool| {
        let mut wire = dial(address, WaitLimit { deadline, ..wait_limit.clone() })?;
        if !host.is_local() {
            watch(&wire.socket, settings)?;
        }
        if wants_tls {
            frontend::ssl_request(&mut wire.out);
            match wire.next_byte()? {
                b'S' => wire.tls = Some(tls::client(settings, host).map_err(refusal)?),
                b'N' if mode < SslMode::Require => {}
                b'N' => return Err(refusal("the server does not offer TLS, which this `sslmode` requires")),
                _ => return Err(garbled()),
            }
        }
        *got_tls = wire.tls.is_some();
        let (process, secret) = start_session(&mut wire, settings, host)?;
        wire.wait_limit.deadline = None;
        Ok((wire, Canceller { address: address.clone(), process, secret }))
    };
    let mut got_tls = false;
    attempt(mode >= SslMode::Prefer, &mut got_tls).or_else(|error| {
        // A wrong password is not tried again without encryption.
        let has_other_way =
            !is_final(&error) && (mode == SslMode::Allow || mode == SslMode::Prefer && got_tls);
        if has_other_way { attempt(!got_tls, &mut got_tls) } else { Err(error) }
    })
}

/// Makes the socket fail if the server's machine goes silent.
fn watch(socket: &Socket, settings: &ConnectSettings) -> io::Result<()> {
    socket.set_tcp_nodelay(true)?;
    if let Some(idle) = settings.keepalive {
        let mut probes = TcpKeepalive::new().with_time(idle);
        if let Some(interval) = settings.keepalive_interval {
            probes = probes.with_interval(interval);
        }
        socket.set_tcp_keepalive(&probes)?;
    }
    os::limit_sending(socket, settings.send_timeout)
}

/// An error that no other address would mend.
fn refusal(message: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, message.into())
}

/// Logs in, and gives the session's process and the secret that cancels its statements.
fn start_session(wire: &mut Wire, settings: &ConnectSettings, host: &Host) -> io::Result<(i32, i32)> {
    frontend::startup_message(settings.startup_parameters(), &mut wire.out)?;

    let password = || settings.password(host).map(String::into_bytes).map_err(refusal);
    let (mut scram, mut key, mut is_first_request) = (None, (0, 0), true);
    loop {
        let (kind, body) = wire.next()?;
        let (mut body, mut reply) = (Body(body), BytesMut::new());
        if kind == b'R' || kind == b'Z' {
            // Unless the server has asked for something, to be let in is the method `none`.
            let request = if kind == b'R' { Body(body.0).int()? } else { 0 };
            if std::mem::take(&mut is_first_request) || request != 0 {
                check_method(request, settings)?;
            }
        }
        match kind {
            b'R' => match (body.int()?, &mut scram) {
                (0, None) => {}
                (3, None) => frontend::password_message(&password()?, &mut reply)?,
                (5, None) => {
                    let hash = md5_hash(settings.user.as_bytes(), &password()?, body.array()?);
                    frontend::password_message(hash.as_bytes(), &mut reply)?;
                }
                (10, None) => {
                    let scram = scram.insert(ScramSha256::new(&password()?, ChannelBinding::unsupported()));
                    frontend::sasl_initial_response(SCRAM_SHA_256, scram.message(), &mut reply)?;
                }
                (11, Some(scram)) => {
                    scram.update(body.0)?;
                    frontend::sasl_response(scram.message(), &mut reply)?;
                }
                (12, Some(exchange)) => {
                    exchange.finish(body.0)?;
                    scram = None;
                }
                (_, Some(_)) => return Err(garbled()),
                (_, None) => {
                    return Err(refusal("the server wants a login other than by password or certificate"));
                }
            },
            b'K' => key = (body.int()?, body.int()?),
            b'E' => {
                let error = ServerError::parse(body.0)?;
                // These come from `pg_hba.conf`, or from a server that is starting or stopping.
                let may_work_otherwise = error.code == "28000" || error.code.starts_with("57");
                let text = error.text();
                return Err(if may_work_otherwise { io::Error::other(text) } else { refusal(text) });
            }
            b'Z' if scram.is_none() => return Ok(key),
            b'S' | b'N' => {}
            _ => return Err(garbled()),
        }
        wire.out.extend_from_slice(&reply);
    }
}

/// Refuses a server's request for a login that `require_auth` rules out, before any password is sent.
fn check_method(request: i32, settings: &ConnectSettings) -> io::Result<()> {
    let method = match request {
        0 => "none",
        3 => "password",
        5 => "md5",
        10 => "scram-sha-256",
        _ => return Ok(()),
    };
    if settings.allows_login(method) {
        return Ok(());
    }
    Err(refusal(format!(
        "the server's login method is `{method}`, which `require_auth` (PGREQUIREAUTH) rules out"
    )))
}
