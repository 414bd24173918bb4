"""Knows, by its label or its unit, a number that is not a sensor's own output."""

import re
from functools import lru_cache

from gaswatch.formats.text_lines import normalise

PPM, PERCENTAGE, RATIO, UNRELATED = "ppm", "a percentage", "a ratio", "something else"
CONVERTED = (PPM, PERCENTAGE, RATIO)
"""What a board may have made of a sensor's output. None of them can be turned back."""

# The first that fits counts, so that a humidity in % is not taken for a gas sensor's percentage.
_WORDS = {
    UNRELATED: "r[0o]|temp[a-z]*|hum[a-z]*|rh|idx?|rssi|dbm|uptime|heap|pressure|hpa|lu?x",
    PPM: "[a-z]*pp[mb]|[uµm]g|concentration|aqi",
    PERCENTAGE: "percent[a-z]*|pct|lel",
    RATIO: "ratio",
}
_RAW = re.compile(r"raw|adc|analog", re.IGNORECASE)
_RATIO = re.compile(r"rs_?r[0o]")


@lru_cache(maxsize=256)
def other_quantity(title: str) -> str | None:
    """`title` is a label with any unit, such as `Gas %`. None if it may be a sensor's output."""
    if _RAW.search(title):  # As in `Gas concentration (raw)`.
        title = re.sub("concentration", "", title, flags=re.IGNORECASE)
    plain = _RATIO.sub("ratio", normalise(title.replace("%", " percent ")))
    for quantity, words in _WORDS.items():
        if any(re.fullmatch(words, word) for word in plain.split("_")):
            return quantity
    return None
