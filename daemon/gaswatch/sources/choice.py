"""Which kind of source a config asks for."""

from contextlib import suppress

from gaswatch.config.schema import Config
from gaswatch.inbox import Inbox
from gaswatch.sources.port_search import PortSearch
from gaswatch.sources.sketch_source import SketchSource
from gaswatch.sources.source import Sink, Source
from gaswatch.store import port_file


def source_for(config: Config, inbox: Inbox, sink: Sink, start_s: float = 0.0) -> Source:
    """Its frames are timed from `start_s`, so that it can follow another source."""
    if not config.uses_our_sketch:
        from gaswatch.sources.text_source import TextSource  # Its patterns are slow to compile.

        return TextSource(config, inbox, sink, start_s, config.state_path)

    def remember(device: str) -> None:
        """Runs on the serial thread. Without the file, the next start only searches again."""
        with suppress(OSError):
            port_file.save_device(config.state_path, device)

    search = PortSearch(port_file.load_device(config.state_path), remember)
    return SketchSource(config, inbox, sink, search=search, start_s=start_s)
