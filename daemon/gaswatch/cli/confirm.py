"""Asking the user before something that a slip would make dangerous."""

import re
import sys
from typing import Protocol

from gaswatch.errors import NeedsConfirmationError, UserError
from gaswatch.fleet.wording import capitalised

_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_PLAIN = re.compile(r"[0-9]+(?:[.,][0-9]+)?(?:e\+?[0-9]+)?")


def agrees(question: str) -> bool:
    """A script is never asked, and never agrees."""
    if not sys.stdin.isatty():
        return False
    print(f"{question} [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


class _Job(Protocol):
    def __call__(self, *, force: bool) -> str: ...


def with_confirmation(job: _Job, force: bool) -> str:
    """Run `job`. If it has a doubt and the user agrees to go on, run it again with force."""
    try:
        return job(force=force)
    except NeedsConfirmationError as doubt:
        if not agrees(f"{capitalised(str(doubt))}\nGo on?"):
            raise UserError(f"{doubt} Nothing was changed. To go on, add --force.") from None
        return job(force=True)


def read_ppm(typed: str) -> float:
    """`1,000` and `1.000` are a thousand in one country and one in the next."""
    text = typed.lower().removesuffix("ppm").replace(" ", "")
    if _THOUSANDS_OR_DECIMAL.fullmatch(text):
        digits = re.sub("[.,]", "", text)
        if not agrees(f"Is {typed} meant as {digits} ppm?"):
            raise UserError(
                f"{typed} may be {digits} ppm or a fraction. Write it with no separator."
            )
        return float(digits)
    if not _PLAIN.fullmatch(text) or not float(text.replace(",", ".")):
        raise UserError(f"--ppm is {typed!r}. Give a plain number above 0, such as 2500.")
    return float(text.replace(",", "."))
