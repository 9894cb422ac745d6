"""What a language model is shown: each prompt is a pure function of one view."""
