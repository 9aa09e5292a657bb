"""A summary as JSON, FITS, Markdown and LaTeX."""
