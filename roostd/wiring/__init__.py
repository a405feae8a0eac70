"""Put our hooks in the agents' config files, with consent, and take them out without a trace.

Pure: `key` (the consent), `jsontree` and `jsonedit` (JSON as text), `plan` (old text to new).
I/O: `files`, `record`, `versions`, and `apply` (one agent's files). Callers use `engine`.
"""
