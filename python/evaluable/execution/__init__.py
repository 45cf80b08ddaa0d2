"""Where iterations run: on this thread, on several, or in other processes."""
