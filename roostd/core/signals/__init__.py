"""One file for each kind of evidence. Each finds the agent that a signal is about, and notes
what it said. `reconcile/` then decides what that makes of the agent's state.
"""
