"""Time-resolved decoding of anybody's recordings: the `decode` command."""
