"""The mixture model of a record: its columns, its fields, fitting by EM, and its JSON form."""
