//! Computes an aggregate's results together with their spreads, or with the influence of each row.

use super::counts::CellSlopes;
use super::derivative::Formula;
use super::ranks::RowPlacements;
use super::spread::unevenness;
use super::values::Polynomial;
use super::{Family, Form, Influence, Placement, RankSums, Spread, downcast, queries};
use crate::data::factorize;
use crate::metrics::MetricResult;
use crate::metrics::aggregate::Aggregate;
use crate::metrics::input::Block;
use crate::metrics::order::{Envelope, Reducers, Segment, Swept};
use crate::metrics::plan::Plan;
use crate::metrics::results::PlannedMeasure;
use crate::metrics::states::Ranked;
use crate::metrics::table::Table;
use crate::{Result, memory};

/// The result of each measure, and a `T` for each measure that has a closed form and is defined.
type Read<T> = Result<(Vec<MetricResult>, Vec<Option<T>>)>;

/// Returns the index and the placement of each measure whose closed form reads the ranking `state`.
fn placements(
    planned: &[PlannedMeasure],
    forms: &[Option<Form>],
    state: usize,
) -> Vec<(usize, &'static Placement)> {
    let placement = |at: usize| match forms[at]? {
        Form::Ranks { placement, .. } if planned[at].state_indices[0] == state => {
            Some((at, placement))
        }
        _ => None,
    };
    (0..planned.len()).filter_map(placement).collect()
}

/// Runs a sweep with both `reducers` and `more`, and returns their outputs separately.
fn sweep_with<F: Fn(&Segment, &mut Vec<f64>) + Sync>(
    reducers: &Reducers,
    more: &[F],
    sweep: impl FnOnce(&Reducers) -> Vec<Swept>,
) -> [Vec<Swept>; 2] {
    let all: Vec<_> =
        reducers.iter().copied().chain(more.iter().map(|reducer| reducer as _)).collect();
    let mut swept = sweep(&all);
    let added = swept.split_off(reducers.len());
    [swept, added]
}

/// Adds up the influences on the mean over several rankings.
#[derive(Default)]
struct MeanOfRankings {
    total: Option<Influence>,
    count: f64,
}

impl MeanOfRankings {
    fn add(&mut self, values: Vec<f64>, sums: &RankSums) {
        let rarest = sums.rows[0].min(sums.rows[1]);
        self.count += 1.0;
        let Some(total) = &mut self.total else {
            let first = Influence::of_rows(values, sums.step, Family::Ranks);
            self.total = Some(Influence { rarest, ..first });
            return;
        };
        total.values.iter_mut().zip(values).for_each(|(total, value)| *total += value);
        total.step = total.step.max(sums.step);
        total.rarest = total.rarest.min(rarest);
    }

    fn mean(self) -> Option<Influence> {
        let mut total = self.total?;
        if self.count > 1.0 {
            total.values.iter_mut().for_each(|value| *value /= self.count);
        }
        Some(Influence { step: total.step / self.count, ..total })
    }
}

impl Plan {
    /// Returns the measure's formula for differentiation, or `None` unless its value is a finite
    /// number.
    fn formula<'a>(
        &'a self,
        planned: PlannedMeasure<'a>,
        aggregate: &'a Aggregate,
        of: &MetricResult,
    ) -> Option<Formula<'a>> {
        let value = of.value.number().filter(|value| value.is_finite())?;
        Some(Formula { plan: self, planned, aggregate, value })
    }

    /// Returns the results and spreads of a stream that was prepared with
    /// [`Self::add_closed_forms`].
    pub(crate) fn read_spreads(
        &self,
        planned: &[PlannedMeasure],
        aggregate: &Aggregate,
    ) -> Read<Spread> {
        let forms: Vec<_> =
            self.closed_forms.iter().map(|entry| entry.map(|(form, _)| form)).collect();
        let has_several = |form: &Form| matches!(form, Form::Ranks { are_several: true, .. });
        if let Some(table) = aggregate.table.as_deref()
            && (self.widths.query.is_some() || forms.iter().flatten().any(has_several))
        {
            let (results, influences) = self.read_influences(planned, &forms, aggregate, table)?;
            let queries = factorize(table.queries().iter());
            let spread = |influence: Influence| match queries.distinct.len() {
                0 => influence.spread(),
                count => influence.by_unit(&queries.codes, count).spread(),
            };
            return Ok((
                results,
                influences.into_iter().map(|influence| influence.map(spread)).collect(),
            ));
        }
        let mut spreads = vec![None; planned.len()];
        let results = self.read_with(planned, aggregate, Envelope::Middle, |state, reducers| {
            let sweep =
                |reducers: &Reducers| aggregate.states[state].sweep(reducers, Envelope::Middle);
            let wanted = placements(planned, &forms, state);
            if wanted.is_empty() {
                return sweep(reducers);
            }
            let reducer = |&(_, placement): &(_, &'static Placement)| {
                move |segment: &Segment, out: &mut Vec<f64>| placement.reduce(segment, out)
            };
            let more: Vec<_> = wanted.iter().map(reducer).collect();
            let [swept, added] = sweep_with(reducers, &more, |all| sweep(all).swap_remove(0));
            for (&(at, placement), records) in wanted.iter().zip(added) {
                spreads[at] = Some(RankSums::of(placement, &records).spread());
            }
            vec![swept]
        })?;
        for (at, spread) in spreads.iter_mut().enumerate() {
            let Some(formula) = self.formula(planned[at], aggregate, &results[at]) else {
                *spread = None;
                continue;
            };
            let Some((form, Some(squares))) = self.closed_forms[at] else { continue };
            let squares = &*aggregate.states[squares];
            *spread = match form {
                Form::Counts { reads_cells } => {
                    let slopes = CellSlopes::of(&formula, reads_cells)?;
                    downcast(squares).map(|squares| slopes.spread(&formula, squares))
                }
                _ => downcast(squares)
                    .map(|powers| Polynomial::of(&formula).spread(&formula, powers)),
            };
        }
        Ok((results, spreads))
    }

    /// Returns the results and the influence of each row of `table`, which holds all rows of
    /// `aggregate`.
    pub(crate) fn read_influences(
        &self,
        planned: &[PlannedMeasure],
        forms: &[Option<Form>],
        aggregate: &Aggregate,
        table: &Table,
    ) -> Read<Influence> {
        let per_row = 12 * planned.len() + 8 * self.kept_row_bytes(false) + 8 * table.width();
        memory::require(table.len() * per_row)?;
        let mut buffers = Vec::new();
        let blocks: Vec<Block> = table.blocks(&self.classes, &mut buffers);
        let mut influences: Vec<_> = planned.iter().map(|_| None).collect();
        let results = self.read_with(planned, aggregate, Envelope::Middle, |state, reducers| {
            let wanted = placements(planned, forms, state);
            let ranked =
                downcast::<Ranked>(&*aggregate.states[state]).filter(|_| !wanted.is_empty());
            let Some(ranked) = ranked else {
                return aggregate.states[state].sweep(reducers, Envelope::Middle);
            };
            let mut means: Vec<_> = wanted.iter().map(|_| MeanOfRankings::default()).collect();
            let mut all = Vec::new();
            for ranking in ranked.with_rows(&blocks) {
                let rows: Vec<_> = wanted.iter().map(|_| RowPlacements::new(table.len())).collect();
                let more = wanted.iter().zip(&rows).map(|(&(_, placement), rows)| {
                    move |segment: &Segment, out: &mut Vec<f64>| {
                        placement.reduce_rows(segment, Some(rows), out)
                    }
                });
                let [swept, added] =
                    sweep_with(reducers, &more.collect::<Vec<_>>(), |all| ranking.sweep(all));
                all.push(swept);
                // A class without rows makes the value undefined unless it is the ignored label, so
                // it is skipped.
                for (at, (rows, added)) in rows.into_iter().zip(added).enumerate() {
                    let placement = wanted[at].1;
                    let totals = [added.negatives, added.positives];
                    if added.positives > 0.0 {
                        let sums = RankSums::of(placement, &added);
                        let values = sums.influences(placement, rows, totals, table.weights());
                        means[at].add(values, &sums);
                    }
                }
            }
            wanted.iter().zip(means).for_each(|(&(at, _), mean)| influences[at] = mean.mean());
            all
        })?;
        for (at, influence) in influences.iter_mut().enumerate() {
            *influence = match (self.formula(planned[at], aggregate, &results[at]), forms[at]) {
                (None, _) | (_, None) => None,
                (Some(_), Some(Form::Ranks { .. })) => influence.take(),
                (Some(formula), Some(Form::Values)) => {
                    Some(Polynomial::of(&formula).influence(&formula, &blocks))
                }
                (Some(formula), Some(Form::Counts { reads_cells })) => {
                    Some(CellSlopes::of(&formula, reads_cells)?.influence(&formula, &blocks))
                }
                (Some(formula), Some(Form::Queries)) => {
                    Some(queries::influence(&formula, table.len())?)
                }
            };
        }
        if let Some(weights) = table.weights() {
            let squares = weights.iter().map(|weight| weight * weight).sum();
            let uneven = unevenness(aggregate.weight.value(), squares, weights.len() as f64);
            influences.iter_mut().flatten().for_each(|influence| influence.unevenness = uneven);
        }
        Ok((results, influences))
    }
}
