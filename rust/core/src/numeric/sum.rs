//! Sums in a fixed order.

use super::simd::vectorized;

/// The number of independent partial results. It is the same for every instruction set, so results
/// are too.
const LANES: usize = 16;

/// A compensated sum: it carries its own rounding error, so it does not drift over many additions.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sum {
    pub(crate) rounded: f64,
    pub(crate) error: f64,
}

impl Sum {
    /// Adds any value.
    #[inline]
    pub fn add(&mut self, value: f64) {
        let total = self.rounded + value;
        let taken = total - self.rounded;
        self.error += (self.rounded - (total - taken)) + (value - taken);
        self.rounded = total;
    }

    /// Adds a count, which needs no correction.
    #[inline]
    pub fn add_whole(&mut self, count: f64) {
        self.rounded += count;
    }

    /// Adds another total.
    pub fn merge(&mut self, other: Self) {
        self.add(other.rounded);
        self.error += other.error;
    }

    /// Returns the total.
    pub fn value(self) -> f64 {
        if self.rounded.is_finite() { self.rounded + self.error } else { self.rounded }
    }

    /// Returns the compensated sum of `values`.
    pub fn of(values: impl IntoIterator<Item = f64>) -> f64 {
        let mut total = Self::default();
        values.into_iter().for_each(|value| total.add(value));
        total.value()
    }
}

#[inline(always)]
fn join(mut lanes: [f64; LANES], combine: impl Fn(f64, f64) -> f64) -> f64 {
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

/// Combines `term(left[i], right[i])` over all `i`, starting from the neutral value `start`.
#[inline(always)]
pub fn reduce<A: Copy, B: Copy>(
    (left, right): (&[A], &[B]),
    start: f64,
    term: impl Fn(A, B) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    let (left, left_rest) = left.as_chunks::<LANES>();
    let (right, right_rest) = right.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            lanes[lane] = combine(lanes[lane], term(left[lane], right[lane]));
        }
    }
    // Opaque to the optimiser, which would otherwise narrow the loop's vectors to suit the join.
    let mut total = join(std::hint::black_box(lanes), &combine);
    for (&left, &right) in left_rest.iter().zip(right_rest) {
        total = combine(total, term(left, right));
    }
    total
}

/// Returns the sum of `term` over the rows of four equally long columns.
#[inline(always)]
pub fn sum_rows(columns: [&[f64]; 4], term: impl Fn([f64; 4]) -> f64) -> f64 {
    let [a, b, c, d] = columns.map(|column| column.as_chunks::<LANES>().0);
    let mut lanes = [0.0; LANES];
    for (((a, b), c), d) in a.iter().zip(b).zip(c).zip(d) {
        for lane in 0..LANES {
            lanes[lane] += term([a[lane], b[lane], c[lane], d[lane]]);
        }
    }
    let rest =
        (a.len() * LANES..columns[0].len()).map(|row| term(columns.map(|column| column[row])));
    rest.fold(join(std::hint::black_box(lanes), |a, b| a + b), |total, term| total + term)
}

/// Returns the sum of a block of values.
pub fn sum(values: &[f64]) -> f64 {
    vectorized!(reduce((values, values), 0.0, |value, _| value, |a, b| a + b))
}

/// Returns the sum of a block of values, each times its weight if there are weights.
pub fn weighted_sum(values: &[f64], weights: Option<&[f64]>) -> f64 {
    match weights {
        Some(weights) => vectorized!(reduce((values, weights), 0.0, |v, w| v * w, |a, b| a + b)),
        None => sum(values),
    }
}

/// Returns the sum of a block of values, each times its count.
pub fn counted_sum(values: &[f64], counts: &[u8]) -> f64 {
    vectorized!(reduce(
        (values, counts),
        0.0,
        |value, count| value * f64::from(count),
        |a, b| a + b
    ))
}

/// Returns the sum of the counts whose marks pass `test`. The sum must be below 2^16.
#[inline(always)]
pub fn count_where(counts: &[u8], marks: &[u8], test: impl Fn(u8) -> bool) -> u16 {
    let kept = |(&count, &mark): (&u8, &u8)| u16::from(if test(mark) { count } else { 0 });
    vectorized!(counts.iter().zip(marks).map(kept).fold(0, u16::wrapping_add))
}

/// Returns a power of two near `1 / total`. Scaling by it is exact, and keeps products of very
/// large or very small weights in range.
pub fn unit_scale(total: f64) -> f64 {
    let exponent = ((total.to_bits() >> 52) & 0x7ff).clamp(1, 2045);
    f64::from_bits((2046 - exponent) << 52)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_million_tenths_do_not_drift() {
        assert_eq!(Sum::of(std::iter::repeat_n(0.1, 10_000_000)), 1_000_000.0);
    }

    #[test]
    fn an_infinite_total_stays_infinite() {
        assert_eq!(Sum::of([1.0, f64::INFINITY, 2.0]), f64::INFINITY);
    }

    #[test]
    fn every_length_is_summed_whole() {
        for len in 0..70 {
            let values: Vec<f64> = (1..=len).map(f64::from).collect();
            assert_eq!(sum(&values), f64::from(len * (len + 1) / 2));
        }
    }
}
