"""Use every feature while daemons and keepers are killed and the link is cut. Exit 1 on a fault.

Each activity repeats in a thread of its own, and checks every result as it goes. Once all have
stopped, each checks what is left. A failure that the docs allow during an outage is counted, and is
a fault at any other time.
"""
