"""Installing gaswatch on a machine, and finding out what is wrong with it."""
