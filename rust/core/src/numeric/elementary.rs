//! Logarithm and exponential without branches or calls, so that loops over them vectorise.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// ln 2 in two parts. The first ends in zero bits, so its product with an exponent is exact.
const LN2_HIGH: f64 = f64::from_bits(0x3fe6_2e42_fee0_0000);
const LN2_LOW: f64 = f64::from_bits(0x3dea_39ef_3579_3c76);
/// Adding this rounds to a whole number, and leaves that number in the low bits.
pub(crate) const ROUNDER: f64 = (3u64 << 51) as f64;

/// Evaluates a polynomial. Even and odd terms are kept apart, which halves the chain of dependent
/// operations.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, pairs: [[f64; 2]; N]) -> f64 {
    let square = x * x;
    let [mut even, mut odd] = pairs[N - 1];
    for i in (0..N - 1).rev() {
        even = even * square + pairs[i][0];
        odd = odd * square + pairs[i][1];
    }
    even + odd * x
}

/// Returns the natural logarithm, to about two units in the last place.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const SERIES: [[f64; 2]; 5] = [
        [2.0 / 3.0, 2.0 / 5.0],
        [2.0 / 7.0, 2.0 / 9.0],
        [2.0 / 11.0, 2.0 / 13.0],
        [2.0 / 15.0, 2.0 / 17.0],
        [2.0 / 19.0, 2.0 / 21.0],
    ];
    let subnormal = x < f64::MIN_POSITIVE;
    let normal = if subnormal { x * (1u64 << 54) as f64 } else { x };
    // x = 2^exponent * mantissa, with the mantissa between sqrt(1/2) and sqrt(2).
    let shifted = normal.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let biased = f64::from_bits(ROUNDER.to_bits() | (shifted >> 52)) - ROUNDER;
    let exponent = biased - if subnormal { 1077.0 } else { 1023.0 };
    let mantissa = f64::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    // ln(1 + f) = 2 atanh(s), and 2s = f - sf.
    let f = mantissa - 1.0;
    let s = f / (2.0 + f);
    let tail = s * s * polynomial(s * s, SERIES);
    let value = exponent * LN2_HIGH + (f - (s * (f - tail) - exponent * LN2_LOW));
    let edge = if x == 0.0 { f64::NEG_INFINITY } else { x };
    let edge = if x < 0.0 { f64::NAN } else { edge };
    if (x > 0.0) & (x < f64::INFINITY) { value } else { edge }
}

/// Returns `ln(1 + x)` for finite `x` above -1, accurately near zero.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let rounded = 1.0 + x;
    ln(rounded) + (x - (rounded - 1.0)) / rounded
}

/// Returns the exponential, to about two units in the last place.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const SERIES: [[f64; 2]; 6] = [
        [1.0 / 2.0, 1.0 / 6.0],
        [1.0 / 24.0, 1.0 / 120.0],
        [1.0 / 720.0, 1.0 / 5040.0],
        [1.0 / 40_320.0, 1.0 / 362_880.0],
        [1.0 / 3_628_800.0, 1.0 / 39_916_800.0],
        [1.0 / 479_001_600.0, 1.0 / 6_227_020_800.0],
    ];
    let x = x.clamp(-750.0, 710.0);
    let exponent = (x * LOG2_E + ROUNDER) - ROUNDER;
    let rest = (x - exponent * LN2_HIGH) - exponent * LN2_LOW;
    let value = 1.0 + (rest + rest * rest * polynomial(rest, SERIES));
    // Two factors, because one cannot reach the subnormal results.
    let half = (exponent * 0.5 + ROUNDER) - ROUNDER;
    let power_of_two = |k: f64| f64::from_bits((k + (ROUNDER + 1023.0)).to_bits() << 52);
    value * power_of_two(half) * power_of_two(exponent - half)
}

/// Returns `ln(1 + exp(x))` without overflow.
#[inline(always)]
pub fn softplus(x: f64) -> f64 {
    larger(x, 0.0) + ln_1p(exp(-x.abs()))
}

/// Returns the probability whose log-odds are `x`.
#[inline(always)]
pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + exp(-x))
}

/// Returns the quantile of the standard normal distribution, for a probability from 0.5 to 1.
pub fn normal_quantile(probability: f64) -> f64 {
    let mut x = 0.0;
    // Newton's method, which rises steadily from zero because the curve is concave there.
    for _ in 0..60 {
        let density = exp(-x * x / 2.0) / std::f64::consts::TAU.sqrt();
        // The series of (cdf(x) - 0.5) / density.
        let terms = (1..400).scan(x, |next, i| {
            let term = *next;
            *next = term * x * x / f64::from(2 * i + 1);
            Some(term)
        });
        let step =
            (probability - 0.5) / density - terms.take_while(|&term| term > 1e-18).sum::<f64>();
        x += step.max(0.0);
        if step < 1e-14 {
            break;
        }
    }
    x
}

/// Returns the larger of two numbers in one instruction, unlike `f64::max`, which treats NaN
/// specially.
#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Returns the smaller of two numbers; see [`larger`].
#[inline(always)]
pub fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    fn assert_close(got: f64, want: f64) {
        let apart = got.to_bits().abs_diff(want.to_bits());
        assert!(apart <= 2, "{got:e} is {apart} units from {want:e}");
    }

    #[test]
    fn agree_with_the_system_library() {
        let mut random = Random::new(0, 0);
        for _ in 0..200_000 {
            let any = f64::from_bits(random.bits() % f64::INFINITY.to_bits());
            let unit = random.unit();
            assert_close(ln(any), any.ln());
            assert_close(ln(0.5 + unit), (0.5 + unit).ln());
            assert_close(ln_1p(any), any.ln_1p());
            assert_close(ln_1p(-unit), (-unit).ln_1p());
            assert_close(exp(1500.0 * (unit - 0.5)), (1500.0 * (unit - 0.5)).exp());
        }
    }

    #[test]
    fn edges_are_exact() {
        assert_eq!([ln(0.0), ln(1.0), ln(f64::INFINITY)], [f64::NEG_INFINITY, 0.0, f64::INFINITY]);
        assert!(ln(-1.0).is_nan());
        assert_eq!([exp(f64::NEG_INFINITY), exp(0.0), exp(800.0)], [0.0, 1.0, f64::INFINITY]);
    }
}
