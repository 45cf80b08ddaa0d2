"""Tables and plots as one HTML page, which loads nothing and runs nothing."""

import io
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from html import escape
from typing import TYPE_CHECKING, Any, BinaryIO

from evaluable import plots
from evaluable._checks import extra
from evaluable._core import UndefinedMetricWarning, __version__
from evaluable.metrics.slices import flattened
from evaluable.plots.summaries import height_for
from evaluable.storage.files import PathLike, replacing
from evaluable.storage.outputs import Kind, writable

if TYPE_CHECKING:
    import pandas

_MOST_ROWS = 500
_DOCTYPE = b"<!DOCTYPE html>"
_FOOTER = "<footer>evaluable "
_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h2 { border-bottom: 1px solid #d8dee4; margin-top: 2rem; }
.table { overflow: auto; max-height: 34rem; margin: 1rem 0; overflow-wrap: normal; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #e6eaee; text-align: right; }
th { position: sticky; top: 0; background: #f6f8fa; }
figure { display: inline-block; vertical-align: top; margin: .5rem 1rem .5rem 0; max-width: 100%; }
figcaption { font-weight: 600; }
svg { max-width: 100%; height: auto; }
footer { color: #57606a; margin-top: 2rem; }
</style>
"""


def _is_report(file: BinaryIO) -> bool:
    """Every release has ended its pages with this footer."""
    start = file.read(len(_DOCTYPE))
    file.seek(max(file.seek(0, os.SEEK_END) - 100, 0))
    return start == _DOCTYPE and _FOOTER.encode() in file.read()


REPORT = Kind("a report", _is_report)


class Page:
    """Every method takes plain text."""

    def __init__(self, title: str) -> None:
        self._figure = extra("matplotlib.figure", "plot").Figure
        self._parts = [_HEAD, f"<title>{escape(title)}</title>\n<h1>{escape(title)}</h1>"]

    def text(self, text: str, tag: str = "p") -> None:
        self._parts.append(f"<{tag}>{escape(text)}</{tag}>")

    def table(self, frame: "pandas.DataFrame") -> None:
        """Its columns of plain values, without the index."""
        import pandas

        plain = frame.loc[
            :, [all(map(pandas.api.types.is_scalar, frame[name].head(5))) for name in frame]
        ]
        table = plain.head(_MOST_ROWS).to_html(index=False, border=0, float_format="{:.4g}".format)
        self._parts.append(f'<div class="table">{table}</div>')
        if len(frame) > _MOST_ROWS:
            self.text(f"These are the first {_MOST_ROWS} of {len(frame):,} rows.")

    def plot(
        self, caption: str, draw: Callable[..., Any], *data: Any, height: float = 4, **options: Any
    ) -> None:
        """Leaves out a plot that the data do not allow."""
        figure, svg = self._figure((5.6, height), layout="constrained"), io.StringIO()
        with suppress(ValueError), extra("matplotlib", "plot").rc_context({"svg.fonttype": "none"}):
            draw(*data, ax=figure.add_subplot(), **options)
            figure.savefig(
                svg,
                format="svg",
                dpi=150,
                metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")),
            )
            drawing = svg.getvalue()[svg.getvalue().index("<svg") :]
            self._parts.append(
                f"<figure><figcaption>{escape(caption)}</figcaption>{drawing}</figure>"
            )

    def curves(self, data: Any, **options: Any) -> None:
        self.plot("ROC curve", plots.roc, data, **options)
        self.plot("Precision and recall", plots.precision_recall, data, **options)
        self.plot("Calibration", plots.calibration, data, **options)

    def slices(self, frame: "pandas.DataFrame", ids: list[str], models: int = 1) -> None:
        self.text("Slices", "h2")
        self.table(frame if frame.index.names == [None] else flattened(frame))
        height = height_for(min(len(frame) // models, 40) * (1 + models // 3))
        for id in ids:
            self.plot(f"{id} by slice", plots.slices, frame, id, height=height)

    def to_html(self) -> str:
        return "\n".join([*self._parts, f"{_FOOTER}{__version__}</footer>\n</html>\n"])


@contextmanager
def writing(path: PathLike, title: str) -> Iterator[Page]:
    """A page that ends with notes on what was undefined, and replaces the file once it is whole.

    Raises:
        ValueError: At once, if the path holds anything but an earlier report.
    """
    path, page = writable(path, REPORT), Page(title)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield page
    notes = dict.fromkeys(
        str(each.message) for each in caught if each.category is UndefinedMetricWarning
    )
    if notes:
        page.text("Notes", "h2")
    for note in notes:
        page.text(note)
    with (
        replacing(path) as temporary,
        open(temporary, "w", encoding="utf-8", errors="replace") as file,
    ):
        file.write(page.to_html())
