"""Wall time as it is written in messages and files."""

from datetime import UTC, datetime


def iso_time(seconds_since_1970: float) -> str:
    """ISO 8601 in UTC, to the millisecond."""
    moment = datetime.fromtimestamp(round(seconds_since_1970, 3), UTC)
    return moment.isoformat(timespec="milliseconds")[:-6] + "Z"
