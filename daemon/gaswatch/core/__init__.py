"""Frames and ticks in, immutable events out. No I/O, clock or thread."""
