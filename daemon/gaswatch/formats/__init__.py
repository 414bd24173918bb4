"""Everything that is read or written: config, recordings, models, serial lines, messages."""
