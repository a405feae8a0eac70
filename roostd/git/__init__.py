"""The `git` program, run off the reactor: what features share about repositories."""
