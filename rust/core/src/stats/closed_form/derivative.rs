//! Differentiates a metric's formula numerically, by adding a row of tiny weight to a copy of its
//! states.

use crate::metrics::aggregate::Aggregate;
use crate::metrics::plan::Plan;
use crate::metrics::results::PlannedMeasure;
use crate::metrics::states::State;

/// A measure's formula together with the states that it reads, ready to be differentiated.
pub(super) struct Formula<'a> {
    pub plan: &'a Plan,
    pub planned: PlannedMeasure<'a>,
    pub aggregate: &'a Aggregate,
    /// The measure's value on the unchanged states.
    pub value: f64,
}

impl Formula<'_> {
    /// Returns the measure's own states.
    pub fn states(&self) -> Vec<&dyn State> {
        self.planned.state_indices.iter().map(|&at| &*self.aggregate.states[at]).collect()
    }

    /// Returns an aggregate with `copy` of each of the measure's own states. The other states are
    /// empty.
    pub fn copy_with(&self, copy: impl Fn(&dyn State) -> Box<dyn State>) -> Aggregate {
        let mut aggregate =
            Aggregate { weight: self.aggregate.weight, ..self.aggregate.empty_states() };
        for &at in self.planned.state_indices {
            aggregate.states[at] = copy(&*self.aggregate.states[at]);
        }
        aggregate
    }

    /// Returns the measure's value for `aggregate`, or NaN if that is not a number.
    pub fn value_of(&self, aggregate: &Aggregate) -> f64 {
        let result = self.plan.read(&[self.planned], aggregate).ok().and_then(|mut all| all.pop());
        result.and_then(|result| result.value.number()).unwrap_or(f64::NAN)
    }

    /// Returns the derivative of the value with respect to the weight that `add` adds to a copy of
    /// the states. It is a finite difference over the small weight `delta`, and is NaN where the
    /// value jumps.
    pub fn slope(&self, delta: f64, add: impl Fn(&mut Aggregate, f64)) -> f64 {
        self.slope_from(self.copy_with(State::copy), delta, add)
    }

    /// Like [`Self::slope`], starting from a given copy of the states.
    pub fn slope_from(
        &self,
        mut aggregate: Aggregate,
        delta: f64,
        add: impl Fn(&mut Aggregate, f64),
    ) -> f64 {
        let mut add_delta = || {
            add(&mut aggregate, delta);
            self.value_of(&aggregate) - self.value
        };
        let once = add_delta();
        let twice = add_delta();
        let rounding = 8.0 * f64::EPSILON * self.value.abs();
        if twice.abs() <= rounding {
            0.0
        } else if (twice - once).abs() < 0.25 * once.abs()
            && once.abs() > 1e-9 * self.value.abs().max(1.0)
        {
            // The second addition changed far less than the first, so the first was a jump.
            f64::NAN
        } else {
            // In this combination the first-order errors cancel.
            (4.0 * once - twice) / (2.0 * delta)
        }
    }

    /// Returns the sum of all influences: zero for a mean or a ratio, and the value itself for a
    /// total.
    pub fn total_influence(&self) -> f64 {
        let mut doubled = self.copy_with(|state| {
            let mut both = state.copy();
            both.merge(state.copy(), None);
            both
        });
        doubled.weight.merge(self.aggregate.weight);
        self.value_of(&doubled) - self.value
    }
}
