"""Changes and adds values in a config's text, and keeps its comments and its order.

Only commands that write a config import this. Reading one takes PyYAML, which loads faster.
"""

import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from ruamel.yaml.tokens import AliasToken, CommentToken

from gaswatch.config.typed_yaml import MAX_BYTES, yaml_text
from gaswatch.errors import UserError

Key = tuple[str, ...]
"""Such as ("mqtt", "host")."""

_USUAL_INDENT = 2
_KEY_LINE = re.compile(r"(?P<indent> *)#?(?P<name>\w+):")


class _NoGuesses(VersionedResolver):
    """As for our reader, a value is its text. So `060` or `2026-13-01` is written as it was."""

    @property
    def versioned_resolver(self) -> Any:
        return {"": [("tag:yaml.org,2002:null", re.compile("$"))]}


def with_values(data: bytes, values: Mapping[Key, object]) -> bytes:
    """`data` is a valid config, or empty. A value is what JSON can hold, and None is the default.

    A new key goes first in its section, since the comments at a section's end introduce the next.
    A comment is lost only within brackets, or between a key and a lone value on a later line.
    """
    if not values:
        return data
    text = yaml_text(data).replace("\r\n", "\n").removesuffix("\n") + "\n" * bool(data)
    if any(isinstance(token, AliasToken) for token in YAML().scan(text)):
        raise UserError("the config repeats a value with *NAME. Write that value out in full.")
    yaml, output = YAML(), io.StringIO()
    yaml.Resolver, yaml.preserve_quotes, yaml.width = _NoGuesses, True, MAX_BYTES
    if (root := yaml.load(text)) is None:  # It holds comments at most, which loading drops.
        root = CommentedMap()
        output.write(text)
    indent = _indent_of(root)
    yaml.indent(mapping=indent, sequence=indent + len("- "), offset=indent)
    added: Counter[Key] = Counter()
    for key, value in values.items():
        _set(root, key, value, added)
    yaml.dump(root, output)
    return output.getvalue().replace("\n", "\r\n" if b"\r\n" in data else "\n").encode()


def uncommented(text: str, keys: Collection[Key]) -> str:
    """Remove the # before each of `keys`, in a config that is laid out as the example is.

    `with_values` then sets those lines. Otherwise it would add new ones beside them, and a #
    removed later would double a key.
    """
    lines = []
    key: Key = ()
    for line in text.splitlines(keepends=True):
        if match := _KEY_LINE.match(line):
            depth = len(match["indent"]) // _USUAL_INDENT
            key = (*key[:depth], match["name"])
            if key in keys:
                line = match["indent"] + line[match.start("name") :]
        lines.append(line)
    return "".join(lines)


def _indent_of(root: CommentedMap) -> int:
    """Lines that are commented out keep their indent, and must still fit once they are in use."""
    sections = (it for it in root.values() if isinstance(it, CommentedMap))
    blocks = (it.lc.col - root.lc.col for it in sections if not it.fa.flow_style())
    return next(blocks, _USUAL_INDENT)


def _set(section: CommentedMap, key: Key, value: object, added: Counter[Key]) -> None:
    """`added` counts each section's new keys, so that they stand in the order given."""
    for depth, wanted in enumerate(key):
        name = next((name for name in section if name.lower() == wanted), wanted)
        if name not in section:
            section.insert(added[key[:depth]], name, None)
            added[key[:depth]] += 1
        if depth == len(key) - 1:
            _replace(section, name, _node(value))
        elif not isinstance(section[name], CommentedMap):
            _replace(section, name, CommentedMap())
        section = section[name]


def _node(value: object) -> Any:
    """Quotes keep any path or name from being read as something else."""
    if isinstance(value, Mapping):
        return CommentedMap((name, _node(it)) for name, it in value.items())
    if isinstance(value, list | tuple):
        items = CommentedSeq(map(_node, value))
        items.fa.set_flow_style()
        return items
    return DoubleQuotedScalarString(value) if isinstance(value, str) else json.dumps(value)


def _replace(section: CommentedMap, name: str, node: Any) -> None:
    """The library ties a comment to the value before it, and would drop the two together."""
    tied = section.ca.items.pop(name, [None] * 4)
    above, tied[1] = tied[1], None  # Those of an empty section are tied to the key below them.
    section.ca.items[name] = [None, above, None, None]
    found = {it.start_mark.index: it for it in _comments(tied)}
    found |= {it.start_mark.index: it for it in _comments(section[name])}
    section[name] = None  # Or the new value would take on the style of the old.
    section[name] = node
    if not found:
        return
    first, *others = (found[at] for at in sorted(found))
    if first.start_mark.line > section.lc.key(name)[0] and first.value.startswith("#"):
        first.value = f"\n{' ' * first.column}{first.value}"
    for comment in others:
        first.value += " " * comment.column * comment.value.startswith("#")
        first.value += comment.value.removeprefix("\n")
    section.ca.items[name] = [None, above, first, None]


def _comments(node: Any) -> Iterator[CommentToken]:
    if isinstance(node, CommentToken):
        yield node
    elif isinstance(node, CommentedMap | CommentedSeq):
        children = node.values() if isinstance(node, CommentedMap) else node
        yield from _comments([node.ca.comment, *node.ca.items.values(), *children, node.ca.end])
    elif isinstance(node, list):
        for it in node:
            yield from _comments(it)
