"""From a study's BIDS files to findings."""
