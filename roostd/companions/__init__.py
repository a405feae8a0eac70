"""Names, review reminders and coordination: their rules. Pure; the daemon does their I/O."""
