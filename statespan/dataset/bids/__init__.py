"""Writing a visit's BIDS files."""
