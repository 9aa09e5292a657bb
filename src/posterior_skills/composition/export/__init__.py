"""A posterior as the files of GetDist, ArviZ or a spreadsheet. Their content is made here, as bytes."""
