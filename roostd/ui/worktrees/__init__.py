"""The worktrees of the repositories that tabs are in: merge one, hand its conflict over, remove it.

`listing` finds them, `drawing` shows them, and `screen` asks before it acts.
"""
