//! Differentiates a metric's formula, by adding a sliver of a row to a copy of its states.

use crate::metrics::outcomes::Reader;
use crate::metrics::plan::Plan;
use crate::metrics::states::State;
use crate::metrics::tally::Tally;

pub(super) struct Probe<'a> {
    pub plan: &'a Plan,
    pub reader: Reader<'a>,
    pub tally: &'a Tally,
    /// The measure's value over the rows as they are.
    pub value: f64,
}

impl Probe<'_> {
    /// The measure's own states.
    pub fn states(&self) -> Vec<&dyn State> {
        self.reader.1.iter().map(|&at| &*self.tally.states[at]).collect()
    }

    /// A tally with `copy` of each of the measure's own states, and the others empty.
    pub fn copy_with(&self, copy: impl Fn(&dyn State) -> Box<dyn State>) -> Tally {
        let mut tally = Tally { weight: self.tally.weight, ..self.tally.bare() };
        self.reader.1.iter().for_each(|&at| tally.states[at] = copy(&*self.tally.states[at]));
        tally
    }

    pub fn value_of(&self, tally: &Tally) -> f64 {
        let outcome = self.plan.read(&[self.reader], tally).ok().and_then(|mut all| all.pop());
        outcome.and_then(|outcome| outcome.value.number()).unwrap_or(f64::NAN)
    }

    /// The derivative of the value as `add` adds weight to a copy of the states, taken over the
    /// small weight `sliver`. It is NaN where the value jumps.
    pub fn slope(&self, sliver: f64, add: impl Fn(&mut Tally, f64)) -> f64 {
        self.slope_from(self.copy_with(State::copy), sliver, add)
    }

    /// As [`Self::slope`], given the copy.
    pub fn slope_from(&self, mut tally: Tally, sliver: f64, add: impl Fn(&mut Tally, f64)) -> f64 {
        let [once, twice] = [(); 2].map(|()| {
            add(&mut tally, sliver);
            self.value_of(&tally) - self.value
        });
        let rounding = 8.0 * f64::EPSILON * self.value.abs();
        if twice.abs() <= rounding {
            0.0
        } else if (twice - once).abs() < 0.25 * once.abs()
            && once.abs() > 1e-9 * self.value.abs().max(1.0)
        {
            f64::NAN
        } else {
            // The errors of the first order cancel.
            (4.0 * once - twice) / (2.0 * sliver)
        }
    }

    /// The sum of all influences: zero for a mean or a ratio, and the value itself for a total.
    pub fn total_influence(&self) -> f64 {
        let mut doubled = self.copy_with(|state| {
            let mut both = state.copy();
            both.merge(state.copy(), None);
            both
        });
        doubled.weight.merge(self.tally.weight);
        self.value_of(&doubled) - self.value
    }
}
