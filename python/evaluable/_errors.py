"""The errors that several packages raise or catch."""


class SetupError(ValueError):
    """A learner does not suit its task. No fallback learner hides this, as every fit would fail."""


class RowError(ValueError):
    """One row of an argument cannot be used.

    Attributes:
        argument: The argument's name, such as "y_true".
        row: The first bad row, counted from 0 within the batch.
        problem: What is wrong with the row.
    """

    def __init__(self, argument: str, row: int, problem: str) -> None:
        super().__init__(argument, int(row), problem)
        self.argument = argument
        self.row = int(row)
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.argument}, row {self.row}: {self.problem}"
