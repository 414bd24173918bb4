"""Detection as pure computation, which the daemon, replay and training all share."""
