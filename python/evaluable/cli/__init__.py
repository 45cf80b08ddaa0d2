"""The command `evaluable`."""
