"""Summaries of a wide x: general statistics are computed in groups, and those that predict theta are kept.

`peaks`, `spectra`, `moments` and `neighbours` each compute some groups, and `views` gives other forms of x to
compute them on; unlike the networks, these take simulations along the first axis. `groups` presents x to
them, `selection` chooses among the groups, `reduction` combines the chosen ones, and `summariser` runs
it all. `histograms` counts repeated trials for a likelihood network.
"""
