//! How often each unit, which is a row or a group of rows, is in a resample.

use crate::numeric::elementary::exp;
use crate::numeric::simd::vectorized;
use crate::random::Random;

/// Fewer units than this are drawn one by one.
const FEW: usize = 200;
const WORDS: usize = 256;

/// A rule for the counts of each resample.
#[derive(Debug, Clone, Copy)]
pub enum Draws<'a> {
    /// From each stratum, as many units as it has are drawn with replacement.
    Multinomial {
        /// The seed that determines all resamples.
        seed: u64,
        /// The size of each stratum. Its units follow those of the one before.
        strata: &'a [usize],
    },
    /// Each unit has an independent Poisson count with mean 1.
    Poisson {
        /// The seed that determines all resamples.
        seed: u64,
        /// How many units of the stream came before.
        first: u64,
    },
    /// Resample `i` leaves out the units that are marked `i` here.
    Jackknife(&'a [u32]),
}

impl Draws<'_> {
    /// Writes the count of each unit in the resample `number`.
    pub fn fill(&self, number: usize, mut counts: &mut [u8]) {
        match *self {
            Self::Multinomial { seed, strata } => {
                let mut random = Random::new(seed, number as u64);
                for &size in strata {
                    multinomial(&mut random, counts.split_off_mut(..size).unwrap_or_default());
                }
            }
            Self::Poisson { seed, first } => {
                poisson(&Random::new(seed, number as u64), first, 1.0, counts);
            }
            Self::Jackknife(marks) => {
                vectorized!(for (count, &mark) in counts.iter_mut().zip(marks) {
                    *count = u8::from(mark != number as u32);
                })
            }
        }
    }
}

/// Writes multinomial counts. Poisson counts are multinomial given their total, and unlike single
/// draws they vectorise. So they supply nearly all draws, and the rest are drawn one by one.
fn multinomial(random: &mut Random, counts: &mut [u8]) {
    let size = counts.len();
    let mut drawn = usize::MAX;
    if size < FEW {
        counts.fill(0);
        drawn = 0;
    }
    while drawn > size {
        let mean = 1.0 - 2.0 / (size as f64).sqrt();
        drawn = poisson(&Random::new(random.bits(), 0), 0, mean, counts);
    }
    for _ in drawn..size {
        let count = &mut counts[random.below(size)];
        *count = count.saturating_add(1);
    }
}

/// Writes Poisson counts whose probabilities are accurate to 2^-16, and returns their total. Each
/// count uses 16 random bits, from position `first` of the stream on.
fn poisson(random: &Random, first: u64, mean: f64, counts: &mut [u8]) -> usize {
    let mut chance = exp(-mean);
    let mut reached = 0.0;
    let limits: [u16; 7] = std::array::from_fn(|count| {
        reached += chance;
        chance *= mean / (count + 1) as f64;
        (reached * 65536.0 - 0.5) as u16
    });
    let mut words = [[0u8; 8]; WORDS + 1];
    let mut total = 0;
    let skipped = (first % 4) as usize;
    vectorized!(for (start, counts) in
        (first / 4..).step_by(WORDS).zip(counts.chunks_mut(4 * WORDS))
    {
        // Local copies, since reading these through a reference would keep the loops scalar.
        let (random, limits) = (random.clone(), limits);
        for (at, word) in (start..).zip(&mut words[..(skipped + counts.len()).div_ceil(4)]) {
            *word = random.ahead(at).to_le_bytes();
        }
        let mut sum = 0u16;
        for (count, &bits) in counts.iter_mut().zip(&words.as_flattened().as_chunks().0[skipped..])
        {
            let bits = u16::from_le_bytes(bits);
            // A binary search, in fewer steps than comparing with each limit.
            let pick = std::hint::select_unpredictable::<u16>;
            let four = bits > limits[3];
            let two = bits > pick(four, limits[5], limits[1]);
            let (low, high) = (pick(four, limits[4], limits[0]), pick(four, limits[6], limits[2]));
            let found = pick(four, 4, 0) + pick(two, 2, 0) + u16::from(bits > pick(two, high, low));
            (*count, sum) = (found as u8, sum + found);
        }
        total += usize::from(sum);
    });
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stratum_is_drawn_exactly_as_often_as_it_has_units() {
        let strata = [1, 199, 200, 5000];
        let mut counts = vec![0; 5400];
        let mut seen = [0.0; 4];
        for number in 0..400 {
            Draws::Multinomial { seed: 1, strata: &strata }.fill(number, &mut counts);
            let mut rest = &counts[..];
            for size in strata {
                let own = rest.split_off(..size).unwrap();
                assert_eq!(own.iter().map(|&count| usize::from(count)).sum::<usize>(), size);
            }
            counts[400..].iter().for_each(|&count| seen[usize::from(count).min(3)] += 0.5e-6);
        }
        // The binomial chances of 0, 1, 2 and more.
        for (seen, chance) in seen.into_iter().zip([0.36784, 0.36792, 0.18396, 0.08028]) {
            assert!(f64::abs(seen - chance) < 1e-3, "{seen} {chance}");
        }
    }

    #[test]
    fn a_stream_draws_the_same_counts_however_it_is_cut() {
        let mut whole = vec![0; 3000];
        let mut rest = vec![0; 1999];
        Draws::Poisson { seed: 2, first: 0 }.fill(7, &mut whole);
        Draws::Poisson { seed: 2, first: 1001 }.fill(7, &mut rest);
        assert_eq!(whole[1001..], rest);
    }
}
