import os

import pytest


def lacking(what):
    """Skip the test for want of something that cannot be installed. In CI nothing may skip."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
