"""Columns, tables and tasks: the one way in for users' data."""
