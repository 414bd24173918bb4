"""The files under systemd/, and a detector's config made from the commented example."""

from collections.abc import Mapping
from importlib import resources


def packaged(name: str) -> str:
    return (resources.files("gaswatch.systemd") / name).read_text("utf-8")


def config_text(settings: Mapping[str, object]) -> str:
    """The example, with `settings` (such as `mqtt.host`) in place of their commented lines."""
    from gaswatch.config import editing  # Slow to import, and `doctor` loads this module too.

    values = {tuple(dotted.split(".")): value for dotted, value in settings.items()}
    example = editing.uncommented(packaged("example.yaml"), values.keys())
    return editing.with_values(example.encode(), values).decode()
