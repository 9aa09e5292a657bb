"""A stable map of arriving records, with novelty scores and a calibrated drift alarm."""
