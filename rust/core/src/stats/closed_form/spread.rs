//! What a confidence interval needs to know about a value.

use crate::numeric::simd::vectorized;
use crate::numeric::{Sum, reduce};

/// The kinds of value that need different small-sample corrections.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// A smooth function of means.
    Means,
    /// The mean of values that are all 0 or 1.
    Proportion,
    /// A function of a confusion matrix.
    Counts,
    /// A function of a ranking.
    Ranks,
}

/// How a value varies from sample to sample.
#[derive(Debug, Clone, Copy)]
pub struct Spread {
    /// The sum of the squared influences, around their mean.
    pub variance: f64,
    /// The Satterthwaite degrees of freedom of the variance, which are few if a few units dominate
    /// it.
    pub freedom: f64,
    /// The number of independent rows or groups.
    pub units: f64,
    /// Whether the units are groups.
    pub is_grouped: bool,
    /// How far the value would move if one row of typical weight went from best to worst.
    pub step: f64,
    /// The number of rows of the rarest class, for a ranking or for binary probabilities. Otherwise
    /// infinite.
    pub rarest: f64,
    /// The kind of value.
    pub family: Family,
    /// The share by which uneven weights lower the effective number of rows.
    pub unevenness: f64,
    /// How much too high the value is on average, where that adds up over many classes.
    pub bias: f64,
}

/// How far each row or group moves a value. The fields other than `values` are as in [`Spread`].
#[allow(missing_docs)]
pub struct Influence {
    pub values: Vec<f64>,
    pub is_grouped: bool,
    pub step: f64,
    pub rarest: f64,
    pub family: Family,
    pub unevenness: f64,
    pub bias: f64,
}

/// Computes [`Spread::unevenness`].
pub(super) fn unevenness(weight: f64, squared_weights: f64, rows: f64) -> f64 {
    let lost = 1.0 - weight / squared_weights * (weight / rows);
    if lost > 1e-9 { lost } else { 0.0 }
}

impl Spread {
    /// Creates the spread of independent rows. `powers` are the sums of second and fourth powers
    /// that give the degrees of freedom.
    pub(super) fn of_rows(variance: f64, powers: [f64; 2], rows: f64, family: Family) -> Self {
        Self {
            variance: if variance < 0.0 { 0.0 } else { variance },
            freedom: freedom(powers, rows),
            units: rows,
            is_grouped: false,
            step: f64::NAN,
            rarest: f64::INFINITY,
            family,
            unevenness: 0.0,
            bias: 0.0,
        }
    }

    /// Returns the variance and the degrees of freedom of some influences.
    pub fn of_influences(values: &[f64]) -> [f64; 2] {
        let total = |term: &dyn Fn(&[f64]) -> f64| Sum::of(values.chunks(4096).map(term));
        let add = |a: f64, b: f64| a + b;
        let mean = total(&crate::numeric::sum) / values.len() as f64;
        let square = move |value: f64| (value - mean) * (value - mean);
        let second = total(&|part| vectorized!(reduce((part, part), 0.0, |x, _| square(x), add)));
        // Dividing by the variance first keeps the fourth powers in range.
        let scale = 1.0 / second;
        let share = move |value: f64, _| (square(value) * scale).powi(2);
        let fourth = total(&|part| vectorized!(reduce((part, part), 0.0, share, add)));
        [second, freedom([1.0, fourth], values.len() as f64)]
    }
}

fn freedom([second, fourth]: [f64; 2], units: f64) -> f64 {
    // With fewer degrees of freedom, one outlier would stretch an interval many times further than
    // it moves the value.
    const FEWEST: f64 = 3.0;
    let of_normal = 1.0 / (units - 1.0);
    let excess = (fourth / (second * second) - 1.0 / units) / 2.0 - of_normal;
    // A sample shows only part of the tails of its distribution, so the excess counts twice.
    if excess > 0.0 {
        (1.0 / (of_normal + 2.0 * excess)).max(FEWEST).min(units - 1.0)
    } else {
        units - 1.0
    }
}

impl Influence {
    pub(super) fn of_rows(values: Vec<f64>, step: f64, family: Family) -> Self {
        Self {
            values,
            is_grouped: false,
            step,
            rarest: f64::INFINITY,
            family,
            unevenness: 0.0,
            bias: 0.0,
        }
    }

    /// Sums the influences over each of `count` units, given the unit of each row.
    pub(crate) fn by_unit(self, units: &[u32], count: usize) -> Self {
        let (mut values, mut sizes) = (vec![0.0; count], vec![0u32; count]);
        for (&unit, value) in units.iter().zip(&self.values) {
            values[unit as usize] += value;
            sizes[unit as usize] += 1;
        }
        Self { values, is_grouped: sizes.iter().any(|&size| size > 1), ..self }
    }

    pub(super) fn spread(&self) -> Spread {
        let [variance, freedom] = Spread::of_influences(&self.values);
        let Self { is_grouped, step, rarest, family, unevenness, bias, .. } = *self;
        let units = self.values.len() as f64;
        Spread { variance, freedom, units, is_grouped, step, rarest, family, unevenness, bias }
    }
}
