"""The full-screen client.

urwid lays out the sidebar and the dialogs, but never owns the terminal. Panes are drawn from
their own emulators, and keys reach a tab as the terminal sent them, so that neither is limited to
what a widget library understands.
"""
