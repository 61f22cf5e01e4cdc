"""Remembering each finished step, so that a stopped run goes on where it was."""

import json
from collections.abc import Callable
from hashlib import sha256
from typing import Any

from bench.data import OUTPUT
from ktesn._utils.files import replacing

FOLDER = OUTPUT / "results"


def remembered(key: Any, compute: Callable[[], Any]) -> Any:
    """`compute()`, or what it gave before for this key. Both must be JSON values."""
    path = FOLDER / (sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:24] + ".json")
    if not path.exists():
        record = json.dumps({"key": key, "value": compute()})
        FOLDER.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(record.encode())
    return json.loads(path.read_text())["value"]
