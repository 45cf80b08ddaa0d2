//! Reads a tally's values together with their spreads, or with the influence of each row.

use super::counts::CellSlopes;
use super::probe::Probe;
use super::ranks::RowPlacements;
use super::spread::unevenness;
use super::values::Polynomial;
use super::{Family, Form, Influence, Placement, RankSums, Spread, downcast, queries};
use crate::data::factorize;
use crate::metrics::Outcome;
use crate::metrics::input::Block;
use crate::metrics::order::{Envelope, Folds, Piece, Swept};
use crate::metrics::outcomes::Reader;
use crate::metrics::plan::Plan;
use crate::metrics::states::Ranked;
use crate::metrics::table::Table;
use crate::metrics::tally::Tally;
use crate::{Result, memory};

/// The outcome of each measure, and something more of each that has a closed form and is defined.
type Read<T> = Result<(Vec<Outcome>, Vec<Option<T>>)>;

/// The measures whose closed forms read the ranking at a position, by their own positions.
fn placements(
    readers: &[Reader],
    forms: &[Option<Form>],
    state: usize,
) -> Vec<(usize, &'static Placement)> {
    let placement = |at: usize| match forms[at]? {
        Form::Ranks { placement, .. } if readers[at].1[0] == state => Some((at, placement)),
        _ => None,
    };
    (0..readers.len()).filter_map(placement).collect()
}

/// Runs a sweep with `more` folds than it was asked for, and returns the results of both apart.
fn sweep_with<F: Fn(&Piece, &mut Vec<f64>) + Sync>(
    folds: &Folds,
    more: &[F],
    sweep: impl FnOnce(&Folds) -> Vec<Swept>,
) -> [Vec<Swept>; 2] {
    let all: Vec<_> = folds.iter().copied().chain(more.iter().map(|fold| fold as _)).collect();
    let mut swept = sweep(&all);
    let added = swept.split_off(folds.len());
    [swept, added]
}

/// The influence on the mean over some rankings.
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
        (total.step, total.rarest) = (total.step.max(sums.step), total.rarest.min(rarest));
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
    /// A probe of a measure whose value is a finite number.
    fn probe<'a>(
        &'a self,
        reader: Reader<'a>,
        tally: &'a Tally,
        of: &Outcome,
    ) -> Option<Probe<'a>> {
        let value = of.value.number().filter(|value| value.is_finite())?;
        Some(Probe { plan: self, reader, tally, value })
    }

    /// The spreads of a stream that has been given [`Self::add_closed_forms`].
    pub(crate) fn read_spreads(&self, readers: &[Reader], tally: &Tally) -> Read<Spread> {
        let forms: Vec<_> = self.closed_forms.iter().map(|it| it.map(|(form, _)| form)).collect();
        let has_several = |form: &Form| matches!(form, Form::Ranks { are_several: true, .. });
        if let Some(table) = tally.table.as_deref()
            && (self.widths.query.is_some() || forms.iter().flatten().any(has_several))
        {
            let (outcomes, influences) = self.read_influences(readers, &forms, tally, table)?;
            let queries = factorize(table.queries().iter());
            let spread = |influence: Influence| match queries.distinct.len() {
                0 => influence.spread(),
                count => influence.by_unit(&queries.codes, count).spread(),
            };
            return Ok((outcomes, influences.into_iter().map(|it| it.map(spread)).collect()));
        }
        let mut spreads = vec![None; readers.len()];
        let outcomes = self.read_with(readers, tally, Envelope::Middle, |state, folds| {
            let sweep = |folds: &Folds| tally.states[state].sweep(folds, Envelope::Middle);
            let wanted = placements(readers, &forms, state);
            if wanted.is_empty() {
                return sweep(folds);
            }
            let fold = |&(_, it): &(_, &'static Placement)| {
                move |piece: &Piece, out: &mut Vec<f64>| it.fold(piece, out)
            };
            let more: Vec<_> = wanted.iter().map(fold).collect();
            let [swept, added] = sweep_with(folds, &more, |all| sweep(all).swap_remove(0));
            for (&(at, placement), records) in wanted.iter().zip(added) {
                spreads[at] = Some(RankSums::of(placement, &records).spread());
            }
            vec![swept]
        })?;
        for (at, spread) in spreads.iter_mut().enumerate() {
            let Some(probe) = self.probe(readers[at], tally, &outcomes[at]) else {
                *spread = None;
                continue;
            };
            let Some((form, Some(squares))) = self.closed_forms[at] else { continue };
            let squares = &*tally.states[squares];
            *spread = match form {
                Form::Counts { reads_cells } => {
                    let slopes = CellSlopes::of(&probe, reads_cells)?;
                    downcast(squares).map(|squares| slopes.spread(&probe, squares))
                }
                _ => downcast(squares).map(|powers| Polynomial::of(&probe).spread(&probe, powers)),
            };
        }
        Ok((outcomes, spreads))
    }

    /// The influence of each row of `table`, which holds all the rows of `tally`.
    pub(crate) fn read_influences(
        &self,
        readers: &[Reader],
        forms: &[Option<Form>],
        tally: &Tally,
        table: &Table,
    ) -> Read<Influence> {
        let per_row = 12 * readers.len() + 8 * self.kept_row_bytes(false) + 8 * table.width();
        memory::require(table.len() * per_row)?;
        let mut buffers = Vec::new();
        let blocks: Vec<Block> = table.blocks(&self.classes, &mut buffers);
        let mut influences: Vec<_> = readers.iter().map(|_| None).collect();
        let outcomes = self.read_with(readers, tally, Envelope::Middle, |state, folds| {
            let wanted = placements(readers, forms, state);
            let ranked = downcast::<Ranked>(&*tally.states[state]).filter(|_| !wanted.is_empty());
            let Some(ranked) = ranked else {
                return tally.states[state].sweep(folds, Envelope::Middle);
            };
            let mut means: Vec<_> = wanted.iter().map(|_| MeanOfRankings::default()).collect();
            let mut all = Vec::new();
            for ranking in ranked.with_rows(&blocks) {
                let rows: Vec<_> = wanted.iter().map(|_| RowPlacements::new(table.len())).collect();
                let more = wanted.iter().zip(&rows).map(|(&(_, it), rows)| {
                    move |piece: &Piece, out: &mut Vec<f64>| it.fold_rows(piece, Some(rows), out)
                });
                let [swept, added] =
                    sweep_with(folds, &more.collect::<Vec<_>>(), |all| ranking.sweep(all));
                all.push(swept);
                // A class that has no rows and yet leaves the value defined is the ignored one.
                for (at, (rows, added)) in rows.into_iter().zip(added).enumerate() {
                    let (placement, totals) = (wanted[at].1, [added.negatives, added.positives]);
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
            *influence = match (self.probe(readers[at], tally, &outcomes[at]), forms[at]) {
                (None, _) | (_, None) => None,
                (Some(_), Some(Form::Ranks { .. })) => influence.take(),
                (Some(probe), Some(Form::Values)) => {
                    Some(Polynomial::of(&probe).influence(&probe, &blocks))
                }
                (Some(probe), Some(Form::Counts { reads_cells })) => {
                    Some(CellSlopes::of(&probe, reads_cells)?.influence(&probe, &blocks))
                }
                (Some(probe), Some(Form::Queries)) => {
                    Some(queries::influence(&probe, table.len())?)
                }
            };
        }
        if let Some(weights) = table.weights() {
            let squares = weights.iter().map(|weight| weight * weight).sum();
            let uneven = unevenness(tally.weight.value(), squares, weights.len() as f64);
            influences.iter_mut().flatten().for_each(|influence| influence.unevenness = uneven);
        }
        Ok((outcomes, influences))
    }
}
