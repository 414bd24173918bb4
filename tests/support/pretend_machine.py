"""`python pretend_machine.py ROOT SPEED WORDS...`: a gaswatch command on a machine under ROOT.

Its USB ports are ROOT/tty*, and its kernel's devices are in ROOT/iio. It seems to have systemd,
but an installation would fail.
"""

import sys
from pathlib import Path

from fast_clock import quicken

from gaswatch.config import schema

if __name__ == "__main__":
    root = Path(sys.argv[1])
    schema.CONFIG_DIR, schema.STATE_ROOT = root / "etc", root / "var"
    quicken(float(sys.argv[2]))
    from gaswatch.cli import install, main
    from gaswatch.notify import settings
    from gaswatch.sources import ports

    settings.INSTALLED_STATE = root / "notifier"
    ports.usb_ports = lambda: [ports.Port(str(it), it.name) for it in sorted(root.glob("tty*"))]
    install.obstacle, install.carry_out = lambda: None, None
    if sys.argv[3] == "setup":
        from gaswatch.setup import kernel_adcs

        kernel_adcs.IIO_DEVICES = root / "iio"
    sys.exit(main(sys.argv[3:]))
