//! A real PostgreSQL with one table, `orders`, for Debezium to read.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;

use crate::eventually;
use crate::plugin_server::{connect_fixture, suite_address};
use crate::traffic::StopFlag;

/// It may read `orders`, and follow the publication of the same name.
pub const USER: &str = "debezium";
/// PostgreSQL refuses to run as root, which the suite is inside the sandbox.
const AS_NOBODY: [&str; 3] = ["--user", "--map-user=65534", "--map-group=65534"];
const SETTINGS: [&str; 4] =
    ["wal_level=logical", "fsync=off", "shared_buffers=16MB", "dynamic_shared_memory_type=mmap"];
const BETWEEN_ROWS: Duration = Duration::from_millis(250);

pub struct Postgres {
    pub host: Ipv4Addr,
    pub port: u16,
    process: Child,
    directory: TempDir,
}

/// The superuser, on the server's Unix socket.
struct Session {
    socket_directory: PathBuf,
    port: u16,
}

/// Inserts rows until it is dropped.
pub struct Writer {
    stop: StopFlag,
    thread: JoinHandle<Result<()>>,
}

fn as_nobody(program: &str) -> Result<Command> {
    let mut command = Command::new("unshare");
    command.args(AS_NOBODY).arg(connect_fixture("postgresql")?.join(program)).stdin(Stdio::null());
    Ok(command)
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().context("cannot start one of PostgreSQL's programs")?;
    ensure!(output.status.success(), "PostgreSQL: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

impl Session {
    fn query(&self, sql: &str) -> Result<String> {
        let mut psql = Command::new(connect_fixture("postgresql")?.join("psql"));
        psql.args(["--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--username=admin", "--dbname=postgres"]);
        psql.arg("--host").arg(&self.socket_directory).arg(format!("--port={}", self.port));
        output(psql.args(["--command", sql]))
    }
}

impl Postgres {
    /// At an address that every pod of the sandbox reaches.
    pub fn start(password: &str) -> Result<Self> {
        let (directory, host) = (tempfile::tempdir()?, suite_address()?);
        let data = directory.path().join("data");
        let mut initdb = as_nobody("initdb")?;
        initdb.args(["--username=admin", "--no-sync", "--no-locale", "--encoding=UTF8", "--auth=trust"]);
        output(initdb.arg(&data))?;
        fs::write(data.join("pg_hba.conf"), "local all admin trust\nhost all all samenet scram-sha-256\n")?;

        let port = TcpListener::bind((host, 0))?.local_addr()?.port();
        let mut server = as_nobody("postgres")?;
        server.arg("-D").arg(&data).arg("-k").arg(directory.path());
        server.args(["-h", &host.to_string(), "-p", &port.to_string()]);
        server.args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]));
        let process = server.stderr(File::create(directory.path().join("log"))?).spawn()?;
        let postgres = Self { host, port, process, directory };

        eventually("PostgreSQL answers", || postgres.query("select 1")).with_context(|| postgres.log())?;
        postgres.query(&format!(
            "create table orders (id serial primary key);
             insert into orders select from generate_series(1, 100);
             create publication orders for table orders;
             create role {USER} login replication;
             grant select on orders to {USER}"
        ))?;
        postgres.set_password(password)?;
        Ok(postgres)
    }

    fn session(&self) -> Session {
        Session { socket_directory: self.directory.path().to_owned(), port: self.port }
    }

    fn query(&self, sql: &str) -> Result<String> {
        self.session().query(sql)
    }

    /// It ends the user's connections too, so that the old password is of no more use.
    pub fn set_password(&self, password: &str) -> Result<()> {
        self.query(&format!("alter role {USER} password '{}'", password.replace('\'', "''")))?;
        self.query(&format!("select pg_terminate_backend(pid) from pg_stat_activity where usename = '{USER}'"))
            .map(drop)
    }

    /// Their ids.
    pub fn rows(&self) -> Result<BTreeSet<u64>> {
        self.query("select id from orders")?.lines().map(|id| Ok(id.parse()?)).collect()
    }

    pub fn keep_writing(&self) -> Writer {
        let (stop, session) = (Arc::new(AtomicBool::new(false)), self.session());
        let stopped = stop.clone();
        let thread = thread::spawn(move || {
            while !stopped.load(Ordering::Relaxed) {
                session.query("insert into orders default values")?;
                thread::sleep(BETWEEN_ROWS);
            }
            Ok(())
        });
        Writer { stop: StopFlag(stop), thread }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.directory.path().join("log")).unwrap_or_else(|error| error.to_string())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Unlike a kill, this ends the server's children and frees its shared memory.
        let data = self.directory.path().join("data");
        let stop = |mut pg_ctl: Command| output(pg_ctl.args(["stop", "--mode=immediate", "--pgdata"]).arg(&data));
        if as_nobody("pg_ctl").and_then(stop).is_err() {
            drop(self.process.kill());
        }
        drop(self.process.wait());
    }
}

impl Writer {
    /// Fails if a row was refused.
    pub fn finish(self) -> Result<()> {
        drop(self.stop);
        self.thread.join().map_err(|_| anyhow!("the writer panicked"))?
    }
}
