"""Runs a function over items: on this thread, on several threads, or in other processes.

`work` defines what is run, `placement` decides where, and `workers` starts the workers. Nothing in
this package knows about learners.
"""
