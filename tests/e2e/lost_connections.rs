//! A connection that is lost at each message in turn, through a relay in front of the test's own server.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::thread;

use crate::postgres_server::PostgresServer;
use crate::support::Folder;

/// Gives the port of a relay to `server`. Whatever comes once `left` has run out cuts its connection instead.
fn relay(server: u16, left: Arc<AtomicI64>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let pass_on = move |mut from: TcpStream, mut to: TcpStream| {
        let (left, mut bytes) = (left.clone(), vec![0; 1 << 16]);
        to.set_nodelay(true).unwrap();
        thread::spawn(move || {
            while let Ok(count @ 1..) = from.read(&mut bytes)
                && left.fetch_sub(1, Ordering::SeqCst) > 0
                && to.write_all(&bytes[..count]).is_ok()
            {}
            let _ = [from, to].map(|end| end.shutdown(Shutdown::Both));
        });
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", server)).unwrap();
            pass_on(client.try_clone().unwrap(), server.try_clone().unwrap());
            pass_on(server, client);
        }
    });
    port
}

const LOAD: &str = "source.file = 'in.csv'\ndestination = { connection = 'db', table = 't' }\n\
                    batch_size = 3\nmax_errors = 1\nrejects = 'bad.csv'";
const EXPORT: &str = "source = { connection = 'db', query = 'SELECT repeat($$x$$, 99) FROM generate_series(1, 500)' }\n\
                      destination.file = 'out.csv'";
const LOOK_UP: &str = "source.file = 'in.csv'\ndestination.file = 'out.csv'\nmax_errors = 9\n\
                       transform = [{ plugin = 'ask.vbs', columns = ['n'] }]\n\
                       lookups.twice = { connection = 'db', sql = 'SELECT 2 * CAST(? AS int)' }";

/// Each task must either succeed, or name the database, count what it committed, and be finished by `--resume`.
fn sweep(connection: fn(&PostgresServer) -> String) {
    let (server, left) = (PostgresServer::new(), Arc::new(AtomicI64::new(0)));
    let relayed = relay(server.port, left.clone());
    let connection = connection(&server).replace(&server.port.to_string(), &relayed.to_string());
    server.query("CREATE TABLE t (n int CHECK (n <> 2))");
    for task in [LOAD, EXPORT, LOOK_UP] {
        let package = format!("connections.db = '{connection}'\n[[task]]\n{task}");
        let run = |folder: &Folder, messages: i64, flags: &[&str]| {
            left.store(messages, Ordering::SeqCst);
            folder.run_with(&package, flags)
        };
        let table = || if task == LOAD { server.query("BEGIN; LOCK t; TABLE t; END") } else { Vec::new() };
        let files =
            |folder: &Folder| ["out.csv", "bad.csv"].map(|name| std::fs::read(folder.path(name)).ok());
        let start = || {
            if task == LOAD {
                server.query("TRUNCATE t");
            }
            let script = "Function Main()\nOn Error Resume Next\nDTSDestination(1) = DTSLookups(1).Execute(DTSSource(1))\n\
                          Main = 1\nEnd Function";
            let folder = Folder::with("in.csv", "n\n1\n2\n3\n4\n5\n");
            folder.write("out.csv", "old").write("ask.vbs", script);
            folder
        };
        let done = start();
        run(&done, i64::MAX, &[]).exits(0);
        let (expected, mut doubts) = ((table(), files(&done)), 0);

        // The network joins messages as it likes, so one sweep may step over the answer to each commit.
        for sweep in 0..10 {
            if sweep > 0 && (task != LOAD || doubts > 0) {
                break;
            }
            for messages in 0.. {
                let folder = start();
                let outcome = run(&folder, messages, &[]);
                let (case, was_cut) =
                    (format!("{task}\n{messages}: {}", outcome.stderr), left.load(Ordering::SeqCst) < 0);
                if outcome.code.is_none() && task == EXPORT && connection.starts_with("odbc:") {
                    // psqlODBC 13 follows a null pointer inside SQLFetch if it is cut off as it ends its cursor.
                    assert_eq!(folder.files(), ["ask.vbs", "in.csv", "job.toml", "out.csv"], "{case}");
                    assert_eq!(folder.read("out.csv"), "old", "{case}");
                    run(&folder, i64::MAX, &[]).exits(0);
                } else if outcome.code != Some(0) {
                    assert!(
                        outcome.code == Some(1) && outcome.stderr.contains(&relayed.to_string()),
                        "{case}"
                    );
                    assert_eq!(folder.read("out.csv"), "old", "{case}");
                    let (rows, counted) = (table().len(), outcome.count("destination_rows") as usize);
                    let is_in_doubt = outcome.stderr.contains("lost during a commit");
                    assert!(rows == counted || is_in_doubt && rows > counted, "{rows} rows after {case}");
                    assert!(!is_in_doubt || outcome.stderr.contains("committed for certain"), "{case}");
                    doubts += usize::from(rows > counted);
                    if task != LOAD || rows < expected.0.len() {
                        run(&folder, i64::MAX, &["--resume"]).exits(0);
                    }
                }
                assert!((table(), files(&folder)) == expected, "{case}");
                if !was_cut {
                    break;
                }
            }
        }
        assert_eq!(doubts > 0, task == LOAD, "{task}");
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn postgres_is_lost_at_each_message() {
    sweep(PostgresServer::url);
}

#[test]
#[ignore = "needs a PostgreSQL server and its ODBC driver"]
fn odbc_is_lost_at_each_message() {
    sweep(PostgresServer::odbc);
}
