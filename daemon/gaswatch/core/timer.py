"""How long conditions have held."""

from msgspec import Struct


class Timers(Struct, gc=False):
    """Times conditions by name. It needs no clock, so it can be stored and taken up again."""

    held_s: dict[str, float] = {}

    def lasted(self, name: str, seconds: float, step_s: float, *, holds: bool | None) -> bool:
        """Note a condition, and say whether it has held for `seconds` without a break.

        `step_s` has passed since it was last noted. `holds` is None while nobody can tell, and
        such time neither counts nor is a break.
        """
        if holds is None:
            return False
        if not holds:
            self.held_s.pop(name, None)
            return False
        before_s = self.held_s.get(name)
        held_s = 0.0 if before_s is None else before_s + step_s
        self.held_s[name] = held_s
        return held_s >= seconds

    def reset(self, name: str) -> None:
        self.held_s.pop(name, None)
