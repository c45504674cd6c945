"""A real PostgreSQL and a real Spark Connect server on loopback, each for the length of a `with` block."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

PASSWORD = "s3cr/et@pw#1"
# Most databases sort text by a language's rules, which DuckDB does not.
LOCALE_OPTIONS = ["-E", "UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en"]


def add_credentials(address):
    """The address with its password or token."""
    return (
        f"{address};token={quote(PASSWORD, safe='')}"
        if address.startswith("sc:")
        else address.replace("@", f":{PASSWORD}@")
    )


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def start_postgres():
    """Yields the server's address, without its password."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    assert initdb, "These tests need PostgreSQL's server programs: apt-get install postgresql"
    programs, port = Path(initdb).parent, find_free_port()
    owner = "postgres" if os.geteuid() == 0 else None  # PostgreSQL does not run as root
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "password").write_text(PASSWORD)
        if owner:
            shutil.chown(directory, owner)

        def run_program(program, *arguments):
            command = [programs / program, "-D", f"{directory}/data", *arguments]
            subprocess.run(command, user=owner, cwd=directory, check=True, stdout=subprocess.DEVNULL)

        run_program("initdb", "-U", "ada", "--pwfile=password", "-A", "scram-sha-256", *LOCALE_OPTIONS, "-N")
        options = f"-h 127.0.0.1 -p {port} -k {directory} -c fsync=off -c timezone=Asia/Tokyo"
        run_program("pg_ctl", "start", "-w", "-l", "log", "-o", options)
        try:
            yield f"postgresql://ada@127.0.0.1:{port}/postgres"
        finally:
            run_program("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def start_spark():
    """Yields the server's address, without its token. Only for the name localhost is a token sent without TLS."""
    import pyspark

    port = find_free_port()
    with tempfile.TemporaryDirectory() as directory, Path(directory, "log").open("w") as log:
        options = {
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": port,
            "spark.connect.authenticate.token": PASSWORD,
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": 1,
            "spark.sql.session.timeZone": "Asia/Tokyo",
            "spark.local.dir": directory,
        }
        command = [Path(pyspark.__file__).parent / "bin/spark-submit", "--master", "local[1]"]
        command += [f"--conf={name}={value}" for name, value in options.items()]
        command += ["--driver-java-options", "-XX:TieredStopAtLevel=1 -XX:ActiveProcessorCount=1"]
        command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
        variables = {**os.environ, "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
        variables["SPARK_HOME"] = str(Path(pyspark.__file__).parent)
        server = subprocess.Popen(command, cwd=directory, env=variables, stdout=log, stderr=log, start_new_session=True)
        try:
            while not _is_listening(port):
                assert server.poll() is None, Path(directory, "log").read_text()
                time.sleep(0.3)
            yield f"sc://localhost:{port}/"
        finally:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def load_postgres(address, name, parquet):
    """Copy a Parquet file into a new table."""
    import duckdb
    import psycopg

    with tempfile.TemporaryDirectory() as directory, psycopg.connect(address, password=PASSWORD) as connection:
        rows = duckdb.read_parquet(str(parquet))
        rows.write_csv(f"{directory}/rows.csv", header=False)
        kinds = [str(kind).replace("DOUBLE", "float8") for kind in rows.types]
        columns = ", ".join(f'"{column}" {kind}' for column, kind in zip(rows.columns, kinds, strict=True))
        connection.execute(f"CREATE UNLOGGED TABLE {name} ({columns})")
        with (
            connection.cursor().copy(f"COPY {name} FROM STDIN CSV") as copy,
            Path(directory, "rows.csv").open("rb") as file,
        ):
            shutil.copyfileobj(file, copy)
        connection.execute(f"ANALYZE {name}")


def load_spark(address, name, parquet):
    """Make a Parquet file a table."""
    from pyspark.sql.connect.session import SparkSession

    session = SparkSession(add_credentials(address))
    session.sql(f"CREATE TABLE {name} USING parquet LOCATION '{parquet}'")
    session.stop()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
