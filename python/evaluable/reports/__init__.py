"""HTML reports, which open with a verdict in plain words."""
