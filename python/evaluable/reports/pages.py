"""Collects the sections of a report. Every method that takes text escapes it."""

import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

from evaluable import plots
from evaluable._checks import extra
from evaluable._core import UndefinedMetricWarning
from evaluable.metrics.intervals import Floats
from evaluable.reports.html_report import REPORT, HtmlReport
from evaluable.reports.tables import confusion_table
from evaluable.storage.files import PathLike
from evaluable.storage.outputs import writable

_FIGURE_INCHES = (5.2, 3.9)
# Fixed margins, since matplotlib's own layout takes as long as the drawing.
_MARGINS = {"left": 0.14, "right": 0.97, "bottom": 0.13, "top": 0.93}
_SVG_SETTINGS = {"svg.fonttype": "none", "axes.formatter.useoffset": False}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_MOST_CLASSES_IN_TABLE = 6
_METHODS = {
    "closed_form": "the variation among the test rows, by a formula",
    "bootstrap": "the variation among the test rows, by resampling them",
    "cor_t": "the variation among the splits, by Nadeau and Bengio's corrected t",
    "con_z": "the variation among halves of the data, by Nadeau and Bengio's conservative z",
    "nested": "nested cross-validation",
}


def describe_methods(methods: Iterable[str]) -> str | None:
    """Returns the sources of intervals with these methods in words, or `None` if there are none."""
    described = [
        f"{_METHODS.get(method, 'the test rows')} ({method})"
        # A suffix such as "+bias" marks a further allowance within the same method.
        for method in dict.fromkeys(each.partition("+")[0] for each in methods)
        if method != "none"
    ]
    return "; ".join(described) or None


class Page:
    """A report that is being built."""

    def __init__(self) -> None:
        self._verdict: list[str] = []
        self._parts: list[str] = []
        self._figures: list[str] = []
        self._heading_of_figures = ""
        self._footnotes: dict[str, None] = {}

    def add_html(self, html: str) -> None:
        """Adds markup whose text has been escaped, after any figures that are waiting."""
        self._close_figures()
        self._parts.append(html)

    def add_verdict(self, sentences: Sequence[str], is_failure: bool = False) -> None:
        """Adds a box of sentences. The first box is the verdict of the report."""
        self._verdict = self._verdict or list(sentences)
        lines = "".join(f"<p>{escape(sentence)}</p>" for sentence in sentences)
        classes = "verdict failure" if is_failure else "verdict"
        self.add_html(f'<div class="{classes}">{lines}</div>')

    def add_heading(self, text: str, level: int = 2) -> None:
        self.add_html(f"<h{level}>{escape(text)}</h{level}>")

    def head_next_figures(self, text: str, level: int = 2) -> None:
        """Sets a heading that appears only if a figure follows."""
        self._close_figures()
        self._heading_of_figures = f"<h{level}>{escape(text)}</h{level}>"

    def add_note(self, text: str) -> None:
        self.add_html(f'<p class="note">{escape(text)}</p>')

    def add_footnote(self, text: str) -> None:
        """Adds a sentence to the end of the page, unless it is there already."""
        self._footnotes[text] = None

    def add_figure(self, caption: str, content: str, note: str = "") -> None:
        """Adds markup with a caption. Figures that follow each other share a grid."""
        self._figures.append(
            f"<figure><figcaption>{escape(caption)}</figcaption>"
            f'<div class="note">{escape(note)}</div>{content}</figure>'
        )

    def add_plot(
        self,
        caption: str,
        plot: Callable[..., Any],
        data: Any,
        note: str = "",
        has_long_labels: bool = False,
        **options: Any,
    ) -> None:
        """Adds one of `ev.plots`, unless the data lack what it needs, such as probabilities."""
        figure = extra("matplotlib.figure").Figure(
            _FIGURE_INCHES, layout="constrained" if has_long_labels else None
        )
        axes = figure.subplots(gridspec_kw=None if has_long_labels else _MARGINS)
        svg = io.StringIO()
        with extra("matplotlib").rc_context(_SVG_SETTINGS):
            try:
                plot(data, ax=axes, **options)
            except ValueError:
                return
            figure.savefig(svg, format="svg", dpi=150, metadata=_NO_METADATA)
        markup = svg.getvalue()
        self.add_figure(caption, markup[markup.index("<svg") :], note)

    def add_curves(self, data: Any, confidence: float, **options: Any) -> None:
        """Adds the ROC, precision-recall and calibration plots of two classes."""
        self.add_plot("ROC curve", plots.roc, data, "Nearer the top left is better.", **options)
        note = "Nearer the top right is better."
        self.add_plot("Precision and recall", plots.precision_recall, data, note, **options)
        note = f"On the diagonal, probabilities come true. Bands are at {confidence * 100:g}%."
        self.add_plot(
            "Calibration", plots.calibration, data, note, confidence=confidence, **options
        )

    def add_confusion_matrix(
        self, caption: str, counts: Floats, classes: Sequence[object], data: Any, note: str = ""
    ) -> None:
        """Adds the counts as a table, or for many classes a plot of `data`."""
        if len(classes) <= _MOST_CLASSES_IN_TABLE:
            self.add_figure(caption, confusion_table(counts, classes), note)
        else:
            self.add_plot(caption, plots.confusion_matrix, data, note, has_long_labels=True)

    def finish(self, title: str) -> HtmlReport:
        """Returns the report, which ends with the footnotes."""
        if self._footnotes:
            self.add_heading("Methods and notes")
        for footnote in self._footnotes:
            self.add_note(footnote)
        self._close_figures()
        return HtmlReport(title, "\n".join(self._verdict), "\n".join(self._parts))

    def _close_figures(self) -> None:
        if self._figures:
            grid = "\n".join(['<div class="figures">', *self._figures, "</div>"])
            self._parts.append(self._heading_of_figures + grid)
        self._figures = []
        self._heading_of_figures = ""


def build_report(title: str, path: PathLike | None, fill: Callable[[Page], None]) -> HtmlReport:
    """Returns the report that `fill` builds, and writes it to `path` if there is one.

    Warnings about undefined scores become footnotes.

    Raises:
        ValueError: Before any work, if the path holds anything but an earlier report.
    """
    if path is not None:
        writable(path, REPORT)
    page = Page()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fill(page)
    for warning in caught:
        if warning.category is UndefinedMetricWarning:
            page.add_footnote(f"{warning.message}.")
    report = page.finish(title)
    if path is not None:
        report.save(path)
    return report
