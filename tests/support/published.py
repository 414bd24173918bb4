"""What a subscriber is told of the detector's events."""

from gaswatch.core.events import LEVELS
from gaswatch.formats.payloads import messages_for


def published(event):
    """The payload of a state, or of an alarm."""
    _, payload = messages_for(event, 1.8e9, lambda: "id")[0]
    return payload


def rank(level):
    return LEVELS.index(level)


def range_holds(state, gas, ppm):
    low, high = state.ppm_range[gas]
    return low <= ppm <= high
