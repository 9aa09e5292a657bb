"""The model ``affine``: a normal about a line in x."""
