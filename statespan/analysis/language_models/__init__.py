"""What the call logs say: failures, tokens, and whether anything leaked into a prompt."""
