"""The errors that several packages raise or catch."""


class SetupError(ValueError):
    """A learner does not suit its task. No fallback hides this, as every fit would fail alike."""
