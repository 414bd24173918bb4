"""Any sketch's line as values, by position and by label."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import msgspec

MAX_LINE_CHARS = 16_384
MAX_JSON_DEPTH = 16

_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?::\d{3})?)?(?:\.\d+)?(?: ?[ap]m\b|z|[-+]\d\d:?\d\d)?"
_DATE = r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?)"
_MOMENT = rf"{_DATE}(?:[ t]{_CLOCK})?|{_CLOCK}"
_STAMP = re.compile(rf"\s*(?:({_MOMENT}) ?-?>|\[({_MOMENT})\]) ?", re.IGNORECASE)
_NUMBER = r"[-+]?(?:\d{1,32}(?:\.\d{0,32})?|\.\d{1,32})(?:e[-+]?\d{1,3})?"
_UNIT = (
    r"[km]?(?:ohms?|ω)|m?v(?:olts?)?|counts?|pp[mb]|[uµm]g/m[3³]|%(?: ?rh)?|[°*º]?[cf]|k"
    r"|[hk]?pa|mbar|m?s|[cm]m|lu?x|dbm?"
)
_VALUE = (
    rf"(?P<text>{_MOMENT}|{_NUMBER}|nan|-?inf|ovf|null|n/a|err(?:or)?(?! *[:=]))"
    rf"(?: ?(?P<unit>{_UNIT})(?! *[:=]|/))?(?![\w]|\.[\d.])"
)
_BETWEEN = r" \t,;|/:&<>()\[\]{}#$*\"'"
# At each place in a line, the first of these that fits is taken.
_BARE = re.compile(_VALUE, re.IGNORECASE)
_LABELLED = re.compile(
    rf"(?P<label>[^\W\d][^:=,;|!&\t]{{0,63}}?(?:: *[^\W\d]\w{{0,31}})??)"
    rf"\s{{0,32}}(?!(?<=\d):\d\d:\d)(?:=>|->|[:=])\s*[\"']?{_VALUE}",
    re.IGNORECASE,
)
_SPACED = re.compile(
    rf"(?P<label>(?:mq[- ]?\d+|[^\W\d]\w{{0,31}})(?: [^\W\d]\w{{0,31}}){{0,3}}?)"
    rf"(?: +(?:- +)?|(?<=\d), *){_VALUE}",
    re.IGNORECASE,
)
_MAYBE_FORMULA = re.compile(r"(?<=\|)[^|*/=]*[*/=][^|]*(?=\|)")
_CELL_ENDS = ("", ",", ";", "|", "\t")
_WITH_UNIT = re.compile(rf" *([-+]?[\d.,]{{1,32}}) ?({_UNIT}) *", re.IGNORECASE)
_OTHER = re.compile(rf"[^{_BETWEEN}]+")
_GAP = re.compile(rf"(?:[{_BETWEEN}]|-+(?![\d.]))*")
_DECIMAL_COMMA = re.compile(rf"([:=] *-?\d+),(?=\d+ ?(?:{_UNIT})(?!\w))", re.IGNORECASE)
_READING = re.compile(r"mq|\ba\d|gas|co\b|sensor|value|raw|adc|analog|volt|reading", re.IGNORECASE)
_STATUS = re.compile(
    r"(gas|smoke|leak|detected|alarm|alert|warning|danger|high|low|normal|safe|ok)\W*",
    re.IGNORECASE,
)
_ESPHOME_LOG = re.compile(r"[^']{0,80}'([^']+)'(?:: Sending state| >>) (\S+ ?\S*)")
_STATE = re.compile(r"\b(status|state) ?[:=] ?[^\W\d]+\b(?! ?[:=])", re.IGNORECASE)
_PROSE = re.compile(r"warm|heat|calibrat|wait|start|boot|version|test|ready", re.IGNORECASE)
# Words and then one number, as from `print("Air is fine!")` and `println(value)`. Small letters or
# a mark must come between, since `DHT22` and `A0` are names.
_AFTER_WORDS = re.compile(
    rf"(?P<label>[^\d:=,;|]{{0,80}}[^\W\d])(?:[!?.>)]{{1,8}} ?|(?<=[a-z]{{3}})(?=\d[\d.]\d))"
    rf"(?P<text>\d{{1,32}}(?:\.\d{{1,32}})?)(?: ?(?P<unit>(?i:{_UNIT})))?"
)


class Field(NamedTuple):
    """One value as it was printed. The label and the unit may be empty."""

    label: str
    text: str
    unit: str = ""

    @property
    def number(self) -> float:
        """NaN for a failed reading, a date, or anything else that is no finite number."""
        try:
            number = float(self.text)
        except ValueError:
            return math.nan
        return number if math.isfinite(number) else math.nan


_NO_VALUE = Field("", "")


class Line:
    """The values of one line. It is false if there are none, as in a banner."""

    def __init__(self, fields: list[Field], stamp: str = "") -> None:
        self.fields, self.stamp = fields, stamp
        self._labels = [normalise(field.label) for field in fields]
        self.shape = tuple(re.sub(r"_\d+$", "", label) for label in self._labels)
        """The labels without counters, as in `Sample 17`. Lines of one kind have one shape."""

    def __bool__(self) -> bool:
        return bool(self.fields)

    def find(self, selector: int | str) -> Field | None:
        """By position from 1, or by label or JSON path. A label that two values share is none."""
        if isinstance(selector, int):
            return self.fields[selector - 1] if 0 < selector <= len(self.fields) else None
        wanted = normalise(selector)
        for labels in (self._labels, self.shape):
            if wanted and wanted in labels:
                return self.fields[labels.index(wanted)] if labels.count(wanted) == 1 else None
        return None


@lru_cache(maxsize=256)
def normalise(label: str) -> str:
    """`MQ-4 1 (V)` is `mq4_1_v`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"mq(-| (?=\d))", "mq", label.lower())).strip("_")


def split_unit(text: str) -> tuple[str, str]:
    """`1.25 V` is `1.25` and `V`. Any other text stays whole."""
    found = _WITH_UNIT.fullmatch(text)
    return (found[1], found[2]) if found else (text, "")


def split_stamp(line: str) -> tuple[str, str]:
    """The time that a serial monitor put before the line, if any, and the line as it was sent."""
    stamp = _STAMP.match(line)
    return (stamp[1] or stamp[2], line[stamp.end() :]) if stamp else ("", line)


def parse_line(line: str) -> Line:
    """Never raises: what cannot be read has no values."""
    stamp, text = split_stamp(line if len(line) <= MAX_LINE_CHARS else "")
    text = text.strip(" \r\n\0\ufeff").replace("\N{MINUS SIGN}", "-")
    if "\ufffd" in text or "\0" in text:  # Noise may have eaten a digit.
        return Line([], stamp)
    if logged := _ESPHOME_LOG.match(text):
        text = f"{logged[1]}: {logged[2]}"
    start = re.search(r'\{\s*"|^\[.*\]$', text)
    if start:
        return Line(_json_fields(text[start.start() :]), stamp)
    return Line(_text_fields(text) or _field_after_words(text), stamp)


def _field_after_words(text: str) -> list[Field]:
    found = _AFTER_WORDS.fullmatch(text)
    if found is None or _PROSE.search(found["label"]):
        return []
    return [Field(found["label"], found["text"], found["unit"] or "")]


def _json_fields(text: str) -> list[Field]:
    # Arduino prints a failed float as a bare word, which is not JSON.
    text = re.sub(r"(?<=[:,\[]) ?-?(nan|inf|ovf)\b", "null", text, flags=re.IGNORECASE)
    try:
        return list(_leaves(msgspec.json.decode(text.rstrip(",")), ()))
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return []


def _leaves(node: object, path: tuple[str, ...]) -> Iterator[Field]:
    if len(path) > MAX_JSON_DEPTH:
        raise RecursionError
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _leaves(child, (*path, str(key)))
    elif value := _BARE.fullmatch("null" if node is None else str(node).strip()):
        yield Field(".".join(path), value["text"], value["unit"] or "")


def _text_fields(text: str) -> list[Field]:
    text = _MAYBE_FORMULA.sub(lambda cell: cell[0] if _text_fields(cell[0]) else "nan", text)
    if not re.search(r"\.|,\d+,|,\D", text) and re.search(r"\d[;\t] *-?\d", text):
        text = text.replace(",", ".")
    text = _STATE.sub(" ", _DECIMAL_COMMA.sub(r"\1.", text))
    fields: list[Field] = []
    at, assigned, spaced, prose = 0, False, 0, False
    while gap := _GAP.match(text, at):
        # An empty cell keeps its place, or the next sensor's value would be taken for it.
        fields += [_NO_VALUE] * (gap[0].count(",") + gap[0].count(";") - (at > 0))
        if (at := gap.end()) == len(text):
            break
        found = _BARE.match(text, at) or _LABELLED.match(text, at) or _SPACED.match(text, at)
        if found:
            label = found.groupdict().get("label", "")
            fields.append(Field(_own_label(label, at), found["text"], found["unit"] or ""))
            assigned |= found.re is _LABELLED
            spaced += found.re is _SPACED
        else:
            found = _OTHER.match(text, at)
            assert found
            starts_cell = gap[0].rstrip(" ")[-1:] in _CELL_ENDS and gap[0] != " "
            is_cell = starts_cell and text[found.end() : found.end() + 1] in _CELL_ENDS
            fields += [_NO_VALUE] * bool(is_cell and fields)
            prose |= not (is_cell or _STATUS.fullmatch(found[0]))
        at = found.end()
    while fields and fields[-1] is _NO_VALUE:
        fields.pop()
    labels = " ".join(field.label for field in fields)
    if not assigned and (
        prose or _PROSE.search(labels) or (spaced and not _READING.search(labels))
    ):
        return []
    return fields if any(re.search(r"\d", f.text) or f.label for f in fields) else []


def _own_label(label: str, at: int) -> str:
    """Without a status word in front, which would change the label just when there is gas."""
    label = re.sub(r"^[^(]*\) *(?=.)", "", label)
    first, _, rest = label.partition(" ")
    is_status = _STATUS.fullmatch(first) and first.lower() not in ("gas", "smoke")
    if rest and is_status and (at or first.isupper()):
        return _own_label(rest, at)
    return label
