"""Review what an agent changed, and send it notes on the lines.

`patch` reads a diff, `notes` ties a note to a line, `pager` scrolls, `notebook` keeps and sends the
notes, `sheet` and `drawing` say what is shown, and `screen` joins them.
"""
