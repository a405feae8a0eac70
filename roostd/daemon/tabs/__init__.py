"""The tabs' processes and terminals, and the ops on tabs and projects."""
