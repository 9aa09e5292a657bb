"""How a parameter is stated, the same in every reply, table and plot title.

`axes.describe_axes` gives the `Marginal` of each axis of a posterior, and `wording.state` puts one in words.
`records.statement_fields` is what a reply shows of it.
"""
