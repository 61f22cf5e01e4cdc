import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from ktesn import datasets


@pytest.fixture
def server(data, tmp_path, monkeypatch):
    """The folder behind a server on loopback that stands in for the real one."""
    for source in datasets._INEX, datasets._TREC:
        shutil.copytree(data / source.folder, tmp_path / "served" / source.remote)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(datasets, "_SERVER", f"http://127.0.0.1:{httpd.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("KTESN_DATA", str(tmp_path / "cache"))
        yield tmp_path / "served"
        httpd.shutdown()


@pytest.mark.parametrize(
    ("fetch", "nodes"),
    [(datasets.fetch_inex2006, [108_523, 110_014]), (datasets.fetch_trec, [129_483, 8_781])],
)
def test_a_set_is_downloaded_once(server, fetch, nodes):
    assert [split.sizes.sum() for split in fetch()] == nodes
    server.rename(server.with_name("gone"))
    assert [split.sizes.sum() for split in fetch()] == nodes


def test_a_wrong_download_is_not_kept(server, tmp_path):
    served = next(server.rglob("inex06.train*"))
    served.chmod(0o644)
    served.write_text("1:a($)")
    with pytest.raises(OSError, match="wrong checksum"):
        datasets.fetch_inex2006()
    assert not (tmp_path / "cache").exists()


def test_a_failed_download_says_where_a_copy_goes(server):
    server.rename(server.with_name("gone"))
    with pytest.raises(OSError, match=r"404.*put a copy at"):
        datasets.fetch_trec()


def test_a_damaged_copy_is_named(server, tmp_path):
    datasets.fetch_inex2006()
    next((tmp_path / "cache").rglob("*.tree")).write_text("1:a($)")
    with pytest.raises(ValueError, match="delete it"):
        datasets.fetch_inex2006()
