"""The databases that jobs read and write, and the state that each job starts from."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

POSTGRES = "postgres"  # in place of a job's source or target

SQLITE_ORDERS = """CREATE TABLE orders (order_id INTEGER PRIMARY KEY, customer_id INTEGER,
    order_date TEXT, shipped_at TEXT, quantity INTEGER, unit_price REAL, discount REAL, status TEXT,
    note TEXT)"""
POSTGRES_ORDERS = """DROP TABLE IF EXISTS orders; CREATE TABLE orders (order_id int, customer_id int,
    order_date date, shipped_at timestamp, quantity int, unit_price numeric(10, 2), discount float8,
    status text, note text)"""
TOTALS = """SELECT count(*), sum(order_id), sum(customer_id), sum(quantity), count(shipped_at),
    min(order_date), max(shipped_at), round(sum(unit_price)), round(sum(discount)),
    sum(length(status)), count(note), sum(length(note)) FROM orders"""


@contextmanager
def postgres_server(parent: Path) -> Iterator[str]:
    """A throw-away server on loopback; yields its URL."""
    tools = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    user = "postgres" if os.geteuid() == 0 else None

    def tool(name: str, *arguments: str) -> None:
        command = [str(tools / name), "-D", folder, *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, user=user, cwd="/")

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        if user:
            shutil.chown(folder, user)
        tool("initdb", "-A", "trust", "-U", "bench", "-E", "UTF8", "--locale=C")
        options = f"-c listen_addresses=127.0.0.1 -p {port} -k {folder}"
        tool("pg_ctl", "-l", f"{folder}/log", "-o", options, "-w", "start")
        try:
            yield f"postgresql://bench@127.0.0.1:{port}/postgres"
        finally:
            tool("pg_ctl", "-m", "immediate", "stop")


def over_odbc(url: str) -> str:
    """The same server, through Debian's ODBC driver."""
    parts = urlsplit(url)
    place = f"Server={parts.hostname};Port={parts.port};Database={parts.path[1:]}"
    return f"odbc:Driver=PostgreSQL Unicode;{place};UID={parts.username}"


def is_database(place: Path | str) -> bool:
    return isinstance(place, str) or place.suffix == ".db"


def make_orders(database: Path | str, rows: Path | None, check: str = "") -> None:
    """Make the table anew. With `rows`, it is filled and has a key. PostgreSQL's may have a `check`."""
    from peers import adbc_load

    if isinstance(database, Path):
        database.unlink(missing_ok=True)
        with closing(sqlite3.connect(database)) as db:
            db.execute(SQLITE_ORDERS)
        if rows:
            adbc_load(str(rows), str(database))
        return
    with psycopg.connect(database, autocommit=True) as server:
        server.execute(POSTGRES_ORDERS)
        if check:
            server.execute(f"ALTER TABLE orders ADD CHECK ({check})".encode())
        if rows:
            adbc_load(str(rows), database)
            server.execute("ALTER TABLE orders ADD PRIMARY KEY (order_id)")
            server.execute("VACUUM ANALYZE orders")
        server.execute("CHECKPOINT")


def totals(database: Path | str, where: str = "true") -> object:
    if isinstance(database, Path):
        with closing(sqlite3.connect(database)) as db:
            return db.execute(f"{TOTALS} WHERE {where}").fetchone()
    with psycopg.connect(database) as server:
        return server.execute(f"{TOTALS} WHERE {where}".encode()).fetchone()
