//! A throw-away MariaDB server on loopback.

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::postgres_server::output_of;
use crate::support::wait_until;

pub const PASSWORD: &str = "open-sesame";

pub struct MariaDbServer {
    folder: tempfile::TempDir,
    port: u16,
    process: Child,
}

impl MariaDbServer {
    /// A running server with the database `shop` and its user `pump`. Like an old one, it bends values to fit,
    /// and its text is Latin-1 unless a table says otherwise.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let options = |program: &str| {
            let mut command = Command::new(program);
            command.args([
                "--no-defaults",
                "--innodb-log-file-size=8M",
                "--innodb-flush-log-at-trx-commit=0",
            ]);
            command.arg(format!("--datadir={}/data", folder.path().display()));
            command.arg(format!("--tmpdir={}", folder.path().display()));
            command
        };
        output_of(
            options("mariadb-install-db")
                .args(["--auth-root-authentication-method=normal", "--skip-test-db"]),
        );
        // Debian keeps the server off the PATH. It runs as root only if asked, and ignores the option otherwise.
        let program =
            ["/usr/sbin/mariadbd"].into_iter().find(|it| Path::new(it).exists()).unwrap_or("mariadbd");
        let mut command = options(program);
        command.args(["--user=root", "--bind-address=127.0.0.1", "--skip-name-resolve", "--sql-mode="]);
        command.arg(format!("--port={port}")).arg(format!("--socket={}/socket", folder.path().display()));
        let process =
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let server = Self { folder, port, process };
        let set_up = format!(
            "CREATE DATABASE shop; GRANT ALL ON shop.* TO pump@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'"
        );
        wait_until(|| server.client("mysql").args(["-e", &set_up]).output().unwrap().status.success());
        server
    }

    /// Stops it as a crash would.
    pub fn stop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    /// Its connection string for Debian's ODBC driver.
    pub fn odbc(&self) -> String {
        format!(
            "odbc:Driver=MariaDB Unicode;Server=127.0.0.1;Port={};Database=shop;UID=pump;PWD={PASSWORD}",
            self.port
        )
    }

    /// A client that takes `"` as the quote for names.
    pub fn client(&self, database: &str) -> Command {
        let mut client = Command::new("mariadb");
        client.args(["--no-defaults", "-uroot", "-NBr", "--default-character-set=utf8mb4"]);
        client.arg("--init-command=SET sql_mode = 'ANSI_QUOTES'");
        client.arg("-S").arg(self.folder.path().join("socket")).arg(database);
        client
    }

    /// Runs statements, and gives the rows of all, each as its values joined by `|`.
    #[track_caller]
    pub fn query(&self, statements: &str) -> Vec<String> {
        output_of(self.client("shop").args(["-e", statements]))
            .lines()
            .map(|row| row.replace('\t', "|"))
            .collect()
    }
}

impl Drop for MariaDbServer {
    fn drop(&mut self) {
        self.stop();
    }
}
