"""Parameters as one types them on the command line."""

from typing import Any


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_value(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value).lower()


def as_flags(parameters: dict[str, Any]) -> str:
    """The flags that give these parameters, such as ``--depth 2 --no-idf``."""
    return " ".join(
        flag_of(name if value else f"no_{name}")
        if isinstance(value, bool)
        else f"{flag_of(name)} {as_value(value)}"
        for name, value in parameters.items()
    )
