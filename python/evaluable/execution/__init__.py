"""Workers that map a function over items: this thread, several, or other processes.

`placement` decides where work runs, and `workers` starts them. Nothing here knows learners.
"""
