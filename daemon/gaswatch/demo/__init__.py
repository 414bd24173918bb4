"""A virtual board, the daemon, a broker and the dashboard in one process."""
