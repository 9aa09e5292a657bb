"""Summaries of a wide x: general statistics are computed in groups, and those that predict theta are kept.

`peaks`, `spectra`, `moments` and `neighbours` each compute some groups; `groups` presents x to them all;
`selection` chooses among them. `histograms` counts repeated trials for a likelihood network. Unlike the
networks, the first four take simulations along the first axis.
"""
