"""The result of `classification_report`."""

from typing import Any

_COLUMNS = ("precision", "recall", "f1-score", "support")


class Report(dict[str, Any]):
    """Scores by class and on average, as in scikit-learn's `output_dict`. It prints as a table."""

    def __str__(self) -> str:
        return self.table()

    def table(self, digits: int = 3) -> str:
        """Returns the table as text, with `digits` decimals."""
        width = max(map(len, self))
        lines = [" " * width + "".join(f"{name:>11}" for name in _COLUMNS)]
        for name, line in self.items():
            if isinstance(line, dict):
                cells = [f"{line[column]:.{digits}f}" for column in _COLUMNS[:3]]
                cells.append(f"{line['support']:.10g}")
            else:
                cells = ["", "", f"{line:.{digits}f}"]
            lines.append(name.rjust(width) + "".join(f"{cell:>11}" for cell in cells))
        return "\n".join(lines)


def report_of(lines: dict[Any, Any]) -> Report:
    """Returns the core's result as a `Report`, whose keys are text. The bindings call this."""
    return Report({str(name): line for name, line in lines.items()})
