"""The report of `resample` or `benchmark`."""

from functools import partial
from typing import Any

from evaluable import _text, plots
from evaluable._checks import checked_confidence
from evaluable.data import description
from evaluable.metrics.measure import LearnerMeasure, Measure, Metrics, as_measures
from evaluable.reports import predictions, verdicts
from evaluable.reports.html_report import HtmlReport
from evaluable.reports.leaderboard import Leaderboard
from evaluable.reports.pages import Page, build_report
from evaluable.reports.scores import metric_heading, metric_name
from evaluable.reports.slices import SliceColumn, add_slices, weakest_slice
from evaluable.reports.tables import facts_table
from evaluable.results import frames
from evaluable.results.intervals import METHODS
from evaluable.results.summary import summary_metrics
from evaluable.results.table import TEST, ResultTable, Tables, complete
from evaluable.storage.files import PathLike

_MOST_TASKS_WITH_PLOTS = 8
_MOST_LEARNERS_BY_SLICE = 4
_WEIGHTS = {
    "both": "in training and in the scores",
    "fit": "in training only",
    "score": "in the scores only",
}


def _describe_splits(table: ResultTable) -> str:
    iterations = len(table.iterations)
    words = {
        "cv": f"{table.resampling.iters}-fold cross-validation",
        "loo": "leave-one-out cross-validation",
        "holdout": "one split into training and test rows",
    }
    default = _text.counted(iterations, "split")
    is_whole = iterations == table.resampling.iters
    return f"{words.get(table.kind, default) if is_whole else default}: {table.resampling!r}"


def _data_facts(table: ResultTable) -> dict[str, str]:
    facts = {
        "rows": f"{len(table.data.rows):,}",
        **description.facts(table.data, table.data.task_type),
    }
    facts["splits"] = _describe_splits(table)
    if table.job.use_weights in _WEIGHTS:
        facts["weights"] = _WEIGHTS[table.job.use_weights]
    return facts


def _slice_columns(board: Leaderboard, by: Any) -> tuple[list[SliceColumn], list[SliceColumn]]:
    """Returns the leader's metrics by slice, and the leading metric of the best learners."""
    measures = [
        measure
        for measure in board.measures
        if not isinstance(measure, LearnerMeasure) and measure.predict_sets in (None, TEST)
    ]
    if by is None or not measures:
        return [], []
    confidence = board.confidence if board.leader.table.kind in METHODS else None
    frame = frames.sliced([board.leader.table], False, measures, by, confidence)
    of_leader = [SliceColumn(metric_heading(measure), frame, measure) for measure in measures]
    of_learners = [SliceColumn(board.leader.name, frame, measures[0])]
    for entry in board.entries[1:_MOST_LEARNERS_BY_SLICE]:
        own = frames.sliced([entry.table], False, measures[:1], by, confidence)
        of_learners.append(SliceColumn(entry.name, own.reindex(frame.index), measures[0]))
    return of_leader, of_learners


def _add_task(
    page: Page, board: Leaderboard, by: Any, caveats: list[str], level: int, has_plots: bool
) -> None:
    """Adds the verdict and the sections of one task, with headings of this `level`."""
    leader = board.leader
    tables = [entry.table for entry in board.entries]
    of_leader, of_learners = _slice_columns(board, by)
    overall = {measure.id: board.score_of(leader, measure).value for measure in board.measures}
    weakness = weakest_slice(of_leader, overall, board.confidence)
    weakness = weakness or predictions.weakest_part(leader.table)
    page.add_verdict([*verdicts.verdict_on_task(board, weakness), *caveats])

    page.add_heading("Leaderboard", level)
    board.add_table()
    if leader.table.data.task_type == "classif":
        page.add_note(predictions.describe_thresholds(tables))
    board.add_gaps()

    page.add_heading("Data", level)
    page.add_html(facts_table(_data_facts(leader.table)))

    subject = leader.name
    if len(of_learners) > 1:
        name = metric_name(of_learners[0].measure)
        page.add_heading(f"Slices: {name}", level)
        add_slices(page, of_learners)
        of_leader = of_leader[1:]
        subject = f"other metrics of {leader.name}"
    if of_leader:
        page.add_heading(f"Slices: {subject}", level)
        add_slices(page, of_leader)

    if of_learners and len(leader.table.primary()) > 1:
        page.add_note(
            "Like the overall score, a slice's score is a mean over the splits, so it can differ "
            "from the score of its rows taken together. Average precision is too high where a "
            "slice has few positive rows in each split."
        )

    if has_plots and not leader.table.data.has_several_targets:
        page.head_next_figures("Predictions", level)
        predictions.add_predictions(page, tables, board.confidence)


def _add_ranks(
    page: Page, boards: list[Leaderboard], tables: list[ResultTable], caveats: list[str]
) -> None:
    """Opens the report of several tasks or resamplings."""
    lead = boards[0].lead
    has_several_learners = len({table.learner_id for table in tables}) > 1
    if has_several_learners:
        try:
            names, ranking = frames.ranking(tables, lead)
        except ValueError as error:
            page.add_footnote(f"No ranking over the tasks: {error}.")
        else:
            page.add_verdict([*verdicts.verdict_on_tasks(boards, names, ranking), *caveats])
            note = "A bar joins learners whose gap could be noise, by Nemenyi's test."
            options: dict[str, Any] = {"metric": lead, "confidence": boards[0].confidence}
            whole = Tables(tables, is_benchmark=True)
            page.add_plot(
                "Mean ranks",
                plots.critical_difference,
                whole,
                note,
                has_long_labels=True,
                **options,
            )
            return
    firsts = [f"{_name_of(it, boards)}: {verdicts.verdict_on_task(it, None)[0]}" for it in boards]
    page.add_verdict([*firsts, *caveats])


def _name_of(board: Leaderboard, boards: list[Leaderboard]) -> str:
    """Returns the id of a board's task, with its resampling if the task has several."""
    table = board.leader.table
    has_twin = sum(other.leader.table.data.id == table.data.id for other in boards) > 1
    return f"{table.data.id}, {table.resampling!r}" if has_twin else table.data.id


def _fill(
    page: Page, tables: list[ResultTable], measures: list[Measure], by: Any, confidence: float
) -> None:
    finished = complete(tables)
    caveats = verdicts.caveats(finished, dropped=len(tables) - len(finished))
    contests: dict[tuple[str, str], list[ResultTable]] = {}
    for table in finished:
        contests.setdefault((table.data.id, repr(table.resampling)), []).append(table)
    boards = [Leaderboard(page, rivals, measures, confidence) for rivals in contests.values()]
    if len(boards) == 1:
        _add_task(page, boards[0], by, caveats, level=2, has_plots=True)
        return
    _add_ranks(page, boards, finished, caveats)
    for position, board in enumerate(boards):
        page.add_heading(_name_of(board, boards))
        _add_task(page, board, by, [], level=3, has_plots=position < _MOST_TASKS_WITH_PLOTS)


def _named(ids: list[str], plural: str) -> str:
    distinct = list(dict.fromkeys(ids))
    return distinct[0] if len(distinct) == 1 else f"{len(distinct)} {plural}"


def report_of_run(
    tables: list[ResultTable],
    path: PathLike | None,
    metrics: Metrics | None,
    by: Any,
    confidence: float,
    title: str | None,
) -> HtmlReport:
    """Returns the report, and writes it to `path` if there is one. See `ResampleResult.report`."""
    confidence = checked_confidence(confidence)
    finished = complete(tables)
    measures = as_measures(summary_metrics(finished) if metrics is None else metrics)
    if title is None:
        learners = _named([table.learner_id for table in finished], "learners")
        tasks = _named([table.data.id for table in finished], "tasks")
        title = f"Evaluation of {learners}" if tasks == "task" else f"{learners} on {tasks}"
    fill = partial(_fill, tables=tables, measures=measures, by=by, confidence=confidence)
    return build_report(title, path, fill)
