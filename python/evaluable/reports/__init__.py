"""HTML reports of streams and runs."""
