"""What the order of a table's rows shows: serial dependence, walkers, or that it was sorted.

Every function takes `columns`, (d, n), and looks at a bounded part of them, so it costs little on any size.
"""
