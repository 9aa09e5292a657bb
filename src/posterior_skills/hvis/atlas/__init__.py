"""The map: affinities between records, the layout of the landmarks, and the placement of arrivals."""
