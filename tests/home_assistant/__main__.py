"""`python -m tests.home_assistant`: installs Home Assistant, once, and runs the proof on it."""

import os
import subprocess
import sys
from pathlib import Path

from tests.home_assistant.instance import ENVIRONMENT
from tests.support.interpreters import python

HERE = Path(__file__).parent

if not (ENVIRONMENT / "bin/pip").exists():
    interpreter = python("3.14", ENVIRONMENT.with_name(f"{ENVIRONMENT.name}-python"))
    subprocess.run([interpreter, "-m", "venv", ENVIRONMENT], check=True)
install = [ENVIRONMENT / "bin/pip", "install", "--quiet"]
subprocess.run([*install, "--requirement", HERE / "requirements.txt"], check=True)

# With a network of its own, Home Assistant has its usual port and can reach nothing but the test.
isolated = ["unshare", "--net", "--map-current-user", "--keep-caps"]
with_loopback = ["sh", "-c", 'PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@"', "sh"]
pytest = [sys.executable, "-m", "pytest", "--verbose", str(HERE / "proof.py"), *sys.argv[1:]]
os.execvp(isolated[0], [*isolated, *with_loopback, *pytest])
