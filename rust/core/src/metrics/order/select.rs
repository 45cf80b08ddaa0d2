//! Quantiles and sums of unsorted scores.
//!
//! A sample gives two scores that almost surely enclose the quantile. One pass then totals the
//! weight outside that range and collects the few scores inside it.

use super::item::{self, Item};
use super::paged_vec::PagedVec;
use super::ranking::Halves;
use crate::numeric::simd::{self, vectorized};
use crate::numeric::{Sum, reduce};
use crate::parallel;
use crate::random::Random;

const PAGES_PER_JOB: usize = 4;
/// With up to this many scores, all are collected and no sample is drawn.
const FEW: usize = 2048;

fn over_pages<T: Item, R: Send>(
    halves: &Halves<T>,
    job: impl Fn(&[T], bool) -> R + Sync,
) -> Vec<R> {
    let pages = |below_zero: bool| {
        halves[usize::from(below_zero)].pages().map(move |page| (page, below_zero))
    };
    let pages: Vec<_> = pages(false).chain(pages(true)).filter(|page| !page.0.is_empty()).collect();
    let jobs: Vec<_> = pages.chunks(PAGES_PER_JOB).collect();
    let run = |at: usize| {
        jobs[at].iter().map(|&(page, below_zero)| job(page, below_zero)).collect::<Vec<_>>()
    };
    parallel::map(jobs.len(), run).into_iter().flatten().collect()
}

#[inline(always)]
fn page_total<T: Item>(page: &[T], below_zero: bool, term: impl Fn(f64) -> f64) -> f64 {
    let weighted = |item: T, _| item.weight() * term(item::score(item.key(), below_zero));
    vectorized!(reduce((page, page), 0.0, weighted, |a, b| a + b))
}

pub(super) fn total<T: Item>(halves: &Halves<T>, term: &(impl Fn(f64) -> f64 + Sync)) -> f64 {
    Sum::of(over_pages(halves, |page, below_zero| page_total(page, below_zero, term)))
}

/// Returns a range of scores that very likely contains the quantile `share`.
fn likely_range<T: Item>(halves: &Halves<T>, share: f64) -> [f64; 2] {
    let len = halves[0].len() + halves[1].len();
    let count = (len / 64).clamp(128, 1 << 15);
    let mut random = Random::new(0, 0);
    let mut draw = || {
        let at = random.below(len);
        let (half, at) = at.checked_sub(halves[0].len()).map_or((0, at), |at| (1, at));
        let item = halves[half].get(at);
        (item::score(item.key(), half == 1), item.weight())
    };
    let mut sample: Vec<(f64, f64)> = (0..count).map(|_| draw()).collect();
    let weight = Sum::of(sample.iter().map(|pair| pair.1));
    let margin = 2.0 / (count as f64).sqrt();
    if T::WEIGHTED {
        sample.sort_unstable_by(by_score);
    }
    let mut at = |share: f64| {
        if T::WEIGHTED {
            first_above(&sample, Sum::default(), |reached| reached > share * weight)
        } else {
            (share < 1.0).then(|| nth_score(&mut sample, (share * weight) as usize))
        }
    };
    [
        at(share - margin).filter(|_| share > margin).unwrap_or(f64::NEG_INFINITY),
        at(share + margin).unwrap_or(f64::INFINITY),
    ]
}

/// Returns the score of rank `n` among (score, weight) pairs, and partitions them around it.
fn nth_score(pairs: &mut [(f64, f64)], n: usize) -> f64 {
    let (_, &mut (score, _), _) = pairs.select_nth_unstable_by(n, by_score);
    score
}

fn by_score(a: &(f64, f64), b: &(f64, f64)) -> std::cmp::Ordering {
    a.0.total_cmp(&b.0)
}

/// Returns the first score of the sorted (score, weight) pairs at which the running weight passes
/// `test`.
fn first_above(sorted: &[(f64, f64)], mut reached: Sum, test: impl Fn(f64) -> bool) -> Option<f64> {
    sorted.iter().find_map(|&(score, weight)| {
        reached.add(weight);
        test(reached.value()).then_some(score)
    })
}

/// Returns the weights below `low`, at `low` and at `high`, and the (score, weight) pairs strictly
/// between.
fn split<T: Item>(
    page: &[T],
    below_zero: bool,
    [low, high]: [f64; 2],
) -> ([f64; 3], Vec<(f64, f64)>) {
    let score = |item: &T| item::score(item.key(), below_zero);
    let share = |passes: bool| if passes { 1.0 } else { 0.0 };
    let weights = [
        page_total(page, below_zero, |score| share(score < low)),
        page_total(page, below_zero, |score| share(score == low)),
        page_total(page, below_zero, |score| share((score == high) & (low != high))),
    ];
    let mut between = Vec::with_capacity(page.len() / 8);
    vectorized!(simd::for_each_passing(
        page,
        |item| (low < score(&item)) & (score(&item) < high),
        |at| between.push((score(&page[at]), page[at].weight()))
    ));
    (weights, between)
}

/// See `Ranking::around`. There must be scores.
pub(super) fn around<T: Item>(halves: &Halves<T>, weight: f64) -> [f64; 2] {
    const EVERYTHING: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];
    let len: usize = halves.iter().map(PagedVec::len).sum();
    let all = if T::WEIGHTED { total(halves, &|_| 1.0) } else { len as f64 };
    // Sums of weights that would be equal but for rounding count as equal.
    let slack = if T::WEIGHTED { all * 1e-13 } else { 0.0 };
    let reach = (weight - slack).min(all - 2.0 * slack);
    let pass = (weight + slack).min(all - 2.0 * slack);
    let mut range = if len > FEW { likely_range(halves, weight / all) } else { EVERYTHING };
    loop {
        let parts = over_pages(halves, |page, below_zero| split(page, below_zero, range));
        let [below, at_low, at_high] =
            [0, 1, 2].map(|i| Sum::of(parts.iter().map(|part| part.0[i])));
        let mut between = parts.into_iter().map(|part| part.1).collect::<Vec<_>>().concat();
        let found = if T::WEIGHTED {
            between.sort_unstable_by(by_score);
            let ends = [(range[0], at_low), (range[1], at_high)];
            let sorted: Vec<_> = [&ends[..1], &between, &ends[1..]]
                .concat()
                .into_iter()
                .filter(|pair| pair.1 > 0.0)
                .collect();
            let start = Sum { rounded: below, error: 0.0 };
            [
                first_above(&sorted, start, |reached| reached >= reach),
                first_above(&sorted, start, |reached| reached > pass),
            ]
        } else {
            // The second rank equals the first or follows it, so only the values to the right are
            // searched.
            let mut settled = 0;
            [weight.ceil() - 1.0, weight.floor()].map(|place| {
                match place.clamp(0.0, all - 1.0) - below - at_low {
                    ..0.0 => Some(range[0]),
                    place if (place as usize) < between.len() => {
                        let place = place as usize;
                        let from = settled.min(place);
                        settled = place + 1;
                        Some(nth_score(&mut between[from..], place - from))
                    }
                    place => (place < between.len() as f64 + at_high).then_some(range[1]),
                }
            })
        };
        // If the sampled range missed the quantile, search all scores.
        match found {
            [Some(first), Some(second)] if below < reach || below == 0.0 => return [first, second],
            _ if range == EVERYTHING => return [f64::NAN; 2],
            _ => range = EVERYTHING,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::metrics::order::Ranking;
    use crate::random::Random;

    #[test]
    fn finds_what_sorting_finds() {
        let mut random = Random::new(3, 0);
        for (len, distinct) in [(1, 5), (2, 5), (1000, 9), (20_000, 3), (20_000, 1 << 30)] {
            let mut scores: Vec<f64> =
                (0..len).map(|_| random.below(distinct) as f64 - 1.0).collect();
            let mut plain = Ranking::default();
            let mut weighted = Ranking::default();
            let classes = vec![0; len];
            plain.extend(&scores, &classes, 1, None);
            weighted.extend(&scores, &classes, 1, Some(&vec![0.1; len]));
            scores.sort_by(f64::total_cmp);
            for place in [0, 1, len / 3, len / 2, len - 1, len] {
                let expected = [scores[place.max(1) - 1], scores[place.min(len - 1)]];
                assert_eq!(plain.around(place as f64), expected);
                assert_eq!(weighted.around(place as f64 * 0.1), expected);
            }
        }
    }
}
