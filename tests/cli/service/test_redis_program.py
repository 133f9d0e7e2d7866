"""Choosing the server for a home that another release of Redis wrote."""

import pytest

from classmark_cli.service import redis_program
from tests.servers import RedisServer, Service


def write_snapshot(folder, product, version):
    (log := folder / "appendonlydir").mkdir(parents=True)
    field = f"{product}-ver"
    header = f"REDIS0099\xfa{chr(len(field))}{field}{chr(len(version))}{version}"
    (log / "appendonly.aof.1.base.rdb").write_bytes(header.encode("latin-1"))
    (log / "appendonly.aof.manifest").write_text("file appendonly.aof.1.base.rdb seq 1 type b\n")


@pytest.mark.parametrize(
    ("product", "version", "chosen"),
    [
        ("redis", "7.0.15", "path/redis-server"),
        ("redis", "8.0.1", "cache/classmark/redis/bin/redis-server"),
        ("valkey", "7.2.5", "path/valkey-server"),
    ],
)
def test_a_server_as_new_as_the_data_is_preferred(tmp_path, monkeypatch, product, version, chosen):
    (tmp_path / "path").mkdir()
    for name, printed in {"redis": "Redis server v=7.2.4", "valkey": "Valkey server v=8.1.0"}.items():
        (program := tmp_path / "path" / f"{name}-server").write_text(f"#!/bin/sh\necho {printed}")
        program.chmod(0o755)
    (cached := tmp_path / "cache" / "classmark" / "redis").mkdir(parents=True)
    (cached / "installed").touch()
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write_snapshot(tmp_path, product, version)
    assert redis_program.find_server(tmp_path) == str(tmp_path / chosen)


def test_a_real_servers_data_names_its_release(tmp_path):
    with RedisServer(tmp_path) as server:
        assert redis_program.release_of_data(server.folder).version >= (7, 0)


def test_data_that_no_installed_server_reads_is_explained(tmp_path):
    (path := tmp_path / "path").mkdir()
    (path / "redis-server").symlink_to(redis_program.find_server())
    service = Service(tmp_path, PATH=str(path), XDG_CACHE_HOME=str(tmp_path / "cache"))
    write_snapshot(service.home / "redis", "redis", "99.0.0")
    assert "Put Redis 99.0 or newer on PATH" in service.cli("up", "--port", service.port, check=False).stderr
