"""Settings: the typed schema, the built-in protocols, hashing and the marker codebook."""
