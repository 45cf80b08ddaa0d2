"""The earlier name of `table_formats`."""

from evaluable.storage.table_formats import require_outside_tables

__all__ = ["require_outside_tables"]
