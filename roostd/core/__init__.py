"""The workspace and the rules of status. Pure: no I/O, and the time is passed in.

An input changes the `Workspace` and leaves events, effects and records to save in its
`Changes`, which the daemon commits.
"""
