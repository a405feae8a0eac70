"""The inbox: a list of what needs the user, and the selected item in full.

`selection` says which item a key is for, `detail` and `drawing` what is shown, `desk` asks the
daemon, and `screen` joins them.
"""
