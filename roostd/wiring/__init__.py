"""Put our hooks in the agents' config files, with consent, and take them out without a trace.

Pure: `jsontree`, `jsonedit` and `tomledit` (files as text), `plan` and `trust` (old text to new).
Reading: `key` (the consent), `edits` (one agent's changes), `plugins`, `versions`, `status`,
`preview`, `checks`. Writing: `files`, `record`, `apply`, `legacy`. Callers use `engine`.
"""
