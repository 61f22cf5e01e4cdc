"""`ktesn demo`."""

from pathlib import Path


def test_demo(command, monkeypatch):
    monkeypatch.setattr("ktesn.cli.demo.PACKAGES", ("json", "tomllib"))
    status, out, _ = command("demo")
    assert status == 0
    assert int(out.split()[1]) > 50
    assert "most alike" in out
    assert float(out.partition("accuracy ")[2].partition("%")[0]) > 60
    assert "standard library</h1>" in Path("report.html").read_text("utf-8")
