"""Reads users' data: columns, tables, tasks, and the layout of a batch of predictions."""
