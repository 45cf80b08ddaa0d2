//! Turns a sorted bucket into its segment of the curve of true against false positives.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, u64x4};

use super::item::Item;
use crate::numeric::Sum;
use crate::numeric::elementary::smaller;
use crate::numeric::simd::{sized_slice, with_vectors};

/// The number of unweighted items that are traced in one step.
const STEP: usize = 4;

/// The cumulative weights of the negatives and of the positives, at each distinct key.
#[derive(Default)]
pub(super) struct Curve([Vec<f64>; 2]);

impl Curve {
    /// Returns the curve of `items`, which leads from the weights `start` to the weights `end`.
    /// Without items it is a single step.
    pub fn trace<T: Item>(&mut self, items: &[T], start: [f64; 2], end: [f64; 2]) -> [&[f64]; 2] {
        let [fp, tp] = self.0.each_mut().map(|sums| sized_slice(sums, items.len() + 2));
        [fp[0], tp[0]] = start;
        let out = [&mut fp[1..], &mut tp[1..]];
        let inner = if T::WEIGHTED {
            add_weights(items, start, end, out)
        } else {
            with_vectors!(simd => add_counts(simd, items, start, out))
        };
        [fp[inner + 1], tp[inner + 1]] = end;
        [&fp[..inner + 2], &tp[..inner + 2]]
    }
}

/// Writes the cumulative weights for each distinct key except the last, and returns how many it
/// wrote.
fn add_weights<T: Item>(
    items: &[T],
    start: [f64; 2],
    end: [f64; 2],
    [fp, tp]: [&mut [f64]; 2],
) -> usize {
    let mut at = 0;
    let mut sums = [Sum::default(); 2];
    // `end` is rounded differently from these sums, so it is used from a class's last item on.
    let last_of = |class| items.iter().rposition(|item| item.is_positive() == class).unwrap_or(0);
    let lasts = [last_of(false), last_of(true)];
    for (place, [item, next]) in items.array_windows().enumerate() {
        let positive = item.weight() * f64::from(u8::from(item.is_positive()));
        sums[0].add(item.weight() - positive);
        sums[1].add(positive);
        let reached = |class: usize| {
            if place >= lasts[class] {
                end[class]
            } else {
                smaller(start[class] + sums[class].value(), end[class])
            }
        };
        // Each item overwrites the entry of its key, which avoids a branch on ties.
        (fp[at], tp[at]) = (reached(0), reached(1));
        at += usize::from(item.key() != next.key());
    }
    at
}

/// For each pattern of [`STEP`] items, the number of negatives and of positives up to each item
/// that is the last of its key. The index has a bit for each such item, then one for each positive.
static COUNTS: [[[f64; STEP]; 2]; 1 << (2 * STEP)] = {
    let mut table = [[[0.0; STEP]; 2]; _];
    let mut pattern = 0;
    while pattern < table.len() {
        let mut counts = [0.0; 2];
        let mut written = 0;
        let mut item = 0;
        while item < STEP {
            counts[pattern >> item & 1] += 1.0;
            table[pattern][0][written] = counts[0];
            table[pattern][1][written] = counts[1];
            written += pattern >> (STEP + item) & 1;
            item += 1;
        }
        pattern += 1;
    }
    table
};

/// Like [`add_weights`], for items that all weigh 1.
#[inline(always)]
fn add_counts<S: Simd, T: Item>(
    simd: S,
    items: &[T],
    start: [f64; 2],
    [fp, tp]: [&mut [f64]; 2],
) -> usize {
    let mut at = 0;
    let mut reached = [f64x4::splat(simd, start[0]), f64x4::splat(simd, start[1])];
    let mut rest = items;
    while let Some(window) = rest.first_chunk::<{ STEP + 1 }>() {
        let own = u64x4::from_fn(simd, |item| window[item].tagged().0);
        let next = u64x4::from_fn(simd, |item| window[item + 1].tagged().0);
        let positives = (own & 1).simd_eq(1).to_bitmask() as usize;
        let last_of_key = !(own | 1).simd_eq(next | 1).to_bitmask() as usize & 0b1111;
        let counts = &COUNTS[last_of_key << STEP | positives];
        // If all items are tied, the first entry ends up with the totals.
        let totals = &COUNTS[positives];
        for (class, out) in [&mut *fp, &mut *tp].into_iter().enumerate() {
            let sums = reached[class] + f64x4::load_array_ref(simd, &counts[class]);
            sums.store_slice(&mut out[at..][..STEP]);
            reached[class] += totals[class][0];
        }
        at += last_of_key.count_ones() as usize;
        rest = &rest[STEP..];
    }
    let mut reached = [reached[0][0], reached[1][0]];
    for [item, next] in rest.array_windows() {
        reached[usize::from(item.is_positive())] += 1.0;
        [fp[at], tp[at]] = reached;
        at += usize::from(item.key() != next.key());
    }
    at
}
