import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from oversight import Bank


@pytest.fixture(scope="package", autouse=True)
def _loaded_rules(tmp_path_factory):
    """Load the rules once, so that each child need not."""
    with Bank("warm", db=tmp_path_factory.mktemp("warm") / "store.db") as bank:
        bank.propose("Sort the list.")


class Cluster:
    """A PostgreSQL server of the tests' own, which they may stop."""

    def __init__(self, programs):
        self._programs = Path(programs)
        self.owner = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.folder = Path(tempfile.mkdtemp(prefix="oversight-"))
        if self.owner:
            shutil.chown(self.folder, self.owner)
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self._port = free.getsockname()[1]
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync")

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self._port}/{database}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def start(self):
        # The server's default is the careless one, which the product has to override.
        options = f"-h 127.0.0.1 -p {self._port} -k {self.folder} -c synchronous_commit=off -c fsync=off"
        self._run("pg_ctl", "-w", "-l", self.folder / "log", "-o", options, "start")

    def crash(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.owner, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


@pytest.fixture(scope="package")
def cluster():
    programs = os.environ.get("OVERSIGHT_TEST_POSTGRES_BIN")
    if not programs:
        pytest.skip("OVERSIGHT_TEST_POSTGRES_BIN does not name the folder of initdb and pg_ctl")
    cluster = Cluster(programs)
    cluster.start()
    yield cluster
    cluster.crash()
    shutil.rmtree(cluster.folder)


@pytest.fixture
def small_disk():
    """A file system of 16 MiB, or None where mounting is not allowed."""
    with tempfile.TemporaryDirectory(prefix="oversight-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=16m,mode=755", "tmpfs", folder]
        mounted = shutil.which("mount") and subprocess.run(mount, capture_output=True).returncode == 0
        yield Path(folder) if mounted else None
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)
