"""A finished report, which shows in a notebook and can be saved as one HTML file."""

import os
from html import escape
from importlib.resources import files
from typing import BinaryIO

from evaluable._core import __version__
from evaluable.storage.files import PathLike, replacing
from evaluable.storage.outputs import Kind, writable

_DOCTYPE = "<!DOCTYPE html>"
_FOOTER = "<footer>evaluable "
_HEAD = """<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">"""


def _is_report(file: BinaryIO) -> bool:
    """Returns whether the file is a report. Every release has ended its pages with `_FOOTER`."""
    start = file.read(len(_DOCTYPE))
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 100, 0))
    return start == _DOCTYPE.encode() and _FOOTER.encode() in file.read()


REPORT = Kind("a report", _is_report)


class HtmlReport:
    """What `report` returns. In a notebook it shows as the page itself.

    Attributes:
        title: The heading of the page.
        verdict: The sentences with which the page opens, one to a line.

    Example:
        >>> import evaluable as ev
        >>> stream = ev.Accumulator("mae")
        >>> stream.update([100, 250], [120, 220])
        >>> print(stream.report(title="Prices").verdict)
        The model's MAE is 25.0 on 2 rows.
    """

    def __init__(self, title: str, verdict: str, body: str) -> None:
        self.title = title
        self.verdict = verdict
        self._body = body

    def to_html(self) -> str:
        """Builds the whole page, which loads nothing and has no script.

        Returns:
            The text that `save` writes.

        Example:
            >>> import evaluable as ev
            >>> stream = ev.Accumulator("mae")
            >>> stream.update([100, 250], [120, 220])
            >>> "<h1>Prices</h1>" in stream.report(title="Prices").to_html()
            True
        """
        title = f"<title>{escape(self.title)}</title>"
        return "\n".join([_DOCTYPE, _HEAD, title, self._repr_html_(), "</html>\n"])

    def save(self, path: PathLike) -> None:
        """Writes the page. It replaces an earlier report only once the new one is whole.

        Raises:
            ValueError: The path holds anything but an earlier report, or cannot be written.

        Example:
            >>> import evaluable as ev
            >>> stream = ev.Accumulator("mae")
            >>> stream.update([100, 250], [120, 220])
            >>> stream.report().save("report.html")
        """
        with (
            replacing(writable(path, REPORT)) as temporary,
            open(temporary, "w", encoding="utf-8", errors="replace") as file,
        ):
            file.write(self.to_html())

    def _repr_html_(self) -> str:
        style = files("evaluable.reports").joinpath("style.css").read_text("utf-8")
        return (
            f'<style>\n{style}</style>\n<div class="evaluable tex2jax_ignore mathjax_ignore">\n'
            f"<h1>{escape(self.title)}</h1>\n{self._body}\n{_FOOTER}{__version__}</footer></div>"
        )

    def __repr__(self) -> str:
        return f"<Report: {self.title}>\n{self.verdict}"
