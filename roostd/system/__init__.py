"""What the daemon and its clients both need of this machine: files, a loop, and limits."""
