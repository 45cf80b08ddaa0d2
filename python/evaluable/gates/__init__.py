"""Gates: limits on scores that decide whether a model may be released."""
