"""Reading and writing: files, JSON, schemas, tables, samplers' output, and the one loader of posteriors."""
