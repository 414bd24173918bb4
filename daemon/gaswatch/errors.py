"""The one error that reaches users as a message instead of a traceback."""


class UserError(Exception):
    """Something that the user can put right. The text gives the fault, where, and the remedy."""
