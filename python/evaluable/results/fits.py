"""What was fitted, shared or dropped in a benchmark."""

from collections.abc import Sequence

import pandas

from evaluable.results.table import ResultTable


def fits_of(tables: Sequence[ResultTable]) -> pandas.DataFrame:
    """Returns the table of `BenchmarkResult.fits`."""

    def row(table: ResultTable) -> dict[str, object]:
        notes = [each.note for each in table.iterations]
        reasons = [table.dropped, *(note.obstacle for note in notes)]
        return {
            **table.ids,
            "iterations": len(notes),
            "fitted": sum(note.is_fitted for note in notes),
            "shared": ", ".join(dict.fromkeys(kind for note in notes for kind in note.shared)),
            "dropped": table.dropped is not None,
            "reason": "; ".join(dict.fromkeys(filter(None, reasons))),
        }

    return pandas.DataFrame(map(row, tables))
