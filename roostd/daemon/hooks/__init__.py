"""The path of a hook: the spool, placing it, applying it, and answering it."""
