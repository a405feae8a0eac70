"""SSH hosts: the links to them, routing ops there, and the bridge that runs on each."""
