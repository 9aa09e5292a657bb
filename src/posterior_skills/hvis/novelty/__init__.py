"""Whether one record is unlike the reference, and in which field."""
