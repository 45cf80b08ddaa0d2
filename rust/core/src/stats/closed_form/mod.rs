//! Standard errors by the delta method.
//!
//! A row's *influence* is how far it moves a metric's value: the row's weight times the derivative
//! of the metric's formula with respect to that weight. The variance of the value is the sum of the
//! squared influences. `derivative` differentiates the formula numerically, so a metric needs no
//! code of its own.
//!
//! `values`, `counts`, `ranks` and `queries` give the influences for each kind of state. The first
//! three can also give their sum of squares from mergeable states alone. `reading` chooses between
//! the two.

mod counts;
mod derivative;
mod queries;
mod ranks;
mod reading;
mod spread;
mod values;

use std::any::Any;

pub(crate) use ranks::{Placement, RankSums};
pub use spread::{Family, Influence, Spread};
pub(crate) use values::{Columns, Origin};

use crate::metrics::Measure;
use crate::metrics::plan::Plan;
use crate::metrics::results::{PlannedMeasure, planned_measures};
use crate::metrics::states::{Confusion, Key, Queries, Ranked, Request, State};

/// The kind of closed form that a measure has, named for what its value is a function of.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// The weighted sums of one or two numbers of each row, and of their products.
    Values,
    /// The cells of a confusion matrix, or only its diagonal and margins.
    Counts {
        reads_cells: bool,
    },
    /// One ranking, or several whose values are averaged.
    Ranks {
        placement: &'static Placement,
        are_several: bool,
    },
    Queries,
}

fn downcast<T: State>(state: &dyn State) -> Option<&T> {
    (state as &dyn Any).downcast_ref()
}

impl Form {
    /// Returns the form of `measure`, or `None` if it has no closed form for the batches of this
    /// plan.
    fn of(measure: &Measure, own: &[usize], plan: &Plan) -> Option<Self> {
        if !measure.has_interval() {
            return None;
        }
        let states: Vec<&dyn State> = own.iter().map(|&at| &*plan.aggregate.states[at]).collect();
        if values::column_count(&states).is_some_and(|count| count <= 2) {
            return Some(Self::Values);
        }
        let [state] = states[..] else { return None };
        if downcast::<Confusion>(state).is_some() {
            // The plan's state may keep the cells for another measure.
            let asked = measure.reads()[0](&Request { measure, widths: &plan.widths }).ok()?;
            let reads_cells = downcast::<Confusion>(&*asked.state)?.keeps_cells();
            return Some(Self::Counts { reads_cells });
        }
        if let Some(ranked) = downcast::<Ranked>(state) {
            let are_several = ranked.has_several_scores_in_a_row(plan.keys[own[0]].input.1);
            let is_plain_mean = !are_several || measure.word("average") == Some("macro");
            let is_covered = is_plain_mean && measure.number("max_fpr").is_none();
            let placement = measure.metric().placement.filter(|_| is_covered)?;
            return Some(Self::Ranks { placement, are_several });
        }
        downcast::<Queries>(state).map(|_| Self::Queries)
    }
}

impl Plan {
    /// Returns the form of each measure.
    pub(crate) fn forms(&self, measures: &[Measure]) -> Vec<Option<Form>> {
        let planned = planned_measures(measures, &self.assigned).into_iter();
        planned.map(|each| Form::of(each.measure, each.state_indices, self)).collect()
    }

    /// Prepares a stream for intervals: adds the states that closed forms read, and keeps the rows
    /// only if they come in queries or some measure needs them.
    pub(crate) fn add_closed_forms(&mut self, measures: &[Measure]) {
        let forms = self.forms(measures);
        let assigned = self.assigned.clone();
        let has_queries = self.widths.query.is_some();
        let mut needs_rows = has_queries;
        let mut resampled = Vec::new();
        for (planned, form) in planned_measures(measures, &assigned).into_iter().zip(forms) {
            let PlannedMeasure { measure, state_indices: own } = planned;
            let states = || own.iter().map(|&at| self.aggregate.states[at].empty());
            let added: Option<(_, Box<dyn State>)> = match form {
                None if measure.has_interval() => {
                    resampled.extend(own);
                    needs_rows = true;
                    None
                }
                Some(Form::Ranks { are_several, .. }) => {
                    needs_rows |= are_several;
                    None
                }
                Some(Form::Values) if !has_queries => {
                    Some(("powers", Box::new(values::Powers::of(states().collect()))))
                }
                Some(Form::Counts { .. }) if !has_queries => {
                    let counted = downcast(&*self.aggregate.states[own[0]])
                        .expect("the form was chosen for this type of state");
                    Some(("squared_counts", Box::new(counts::SquaredCounts::like(counted))))
                }
                _ => None,
            };
            let squares = added.map(|(name, state)| self.add_state(name, own, state));
            self.closed_forms.push(form.map(|form| (form, squares)));
        }
        self.unresampled = (0..self.keys.len()).filter(|at| !resampled.contains(at)).collect();
        if needs_rows {
            self.keep_rows();
        }
    }

    /// Adds a state that accompanies the states `own`, unless an equal one exists. Returns its
    /// index.
    fn add_state(&mut self, name: &'static str, own: &[usize], state: Box<dyn State>) -> usize {
        let parameters = own.iter().map(|&at| at as f64).collect();
        let key = Key { name, input: (crate::metrics::Kind::Response, 0), parameters };
        self.keys.iter().position(|known| *known == key).unwrap_or_else(|| {
            self.keys.push(key);
            self.aggregate.states.push(state);
            self.keys.len() - 1
        })
    }
}
