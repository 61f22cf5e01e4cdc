"""`ktesn demo`."""

import re
from pathlib import Path


def test_demo(command, monkeypatch):
    monkeypatch.setattr("ktesn.cli.demo.PACKAGES", ("html", "json", "tomllib", "wsgiref"))
    status, out, _ = command("demo")
    assert status == 0
    assert int(out.split()[1]) > 50
    assert "closest copies" in out
    model, bag = re.search(r"accuracy: ([\d.]+), against ([\d.]+) for a bag", out).groups()
    assert float(model) > float(bag) + 0.02
    assert float(re.search(r"it has accuracy ([\d.]+)%", out)[1]) > 60
    assert "standard library</h1>" in Path("report.html").read_text("utf-8")
