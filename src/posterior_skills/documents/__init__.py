"""Files, JSON and the posterior document: what every capability reads and writes."""
