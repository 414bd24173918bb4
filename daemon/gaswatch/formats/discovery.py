"""Home Assistant's device discovery message."""

from gaswatch.formats.messages import InfoPayload


def discovery_messages(prefix: str, name: str, info: InfoPayload) -> dict[str, object]:
    """Retained payloads, by topic."""
    return {}
