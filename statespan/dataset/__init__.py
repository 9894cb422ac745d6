"""What is on disk: the study folder, journals, recordings, marker alignment and BIDS."""
