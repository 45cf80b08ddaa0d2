//! The order of a whole column, for the rank correlations.

use super::item::{Item, Keyed, Tagged};
use super::partition::Partition;
use super::pile::Pile;
use super::sort::Sorter;
use crate::numeric::simd::room;
use crate::parallel;

#[derive(Debug, Clone, Copy, Default)]
struct Placed(Tagged, usize);

impl Keyed for Placed {
    #[inline(always)]
    fn key(self) -> u64 {
        self.0.key()
    }
}

impl Item for Placed {
    const WEIGHTED: bool = false;

    fn new(tagged: Tagged, _: f64) -> Self {
        Self(tagged, 0)
    }
    #[inline(always)]
    fn tagged(self) -> Tagged {
        self.0
    }
    #[inline(always)]
    fn weight(self) -> f64 {
        1.0
    }
}

/// Rows from the highest value to the lowest.
pub(crate) struct Order {
    buckets: Vec<Vec<Placed>>,
}

impl Order {
    pub fn of(values: &[f64]) -> Self {
        let mut halves: [Pile<Placed>; 2] = Default::default();
        let mut spare = [[Placed::default(); 128]; 2];
        for (first, values) in (0..).step_by(128).zip(values.chunks(128)) {
            let mut counts = [0; 2];
            for (row, &value) in (first..).zip(values) {
                let half = usize::from(value < 0.0);
                spare[half][counts[half] % 128] = Placed(Tagged::of(value, false), row);
                counts[half] += 1;
            }
            (0..2).for_each(|half| halves[half].extend(&spare[half][..counts[half]]));
        }
        let sorted = |pile: Pile<Placed>| {
            let partition = Partition::of(&pile);
            parallel::map_with(
                partition.len(),
                <(Sorter, Vec<Placed>)>::default,
                |(sorter, spare), bucket| {
                    let mut items = Vec::new();
                    partition.gather(bucket, &mut items);
                    let spare = room(spare, items.len());
                    sorter.sort(&mut items, spare);
                    items
                },
            )
        };
        Self { buckets: halves.into_iter().flat_map(sorted).collect() }
    }

    /// The rows of each distinct value.
    pub fn ties(&self) -> impl Iterator<Item = impl Iterator<Item = usize> + Clone> {
        let runs = self.buckets.iter().flat_map(|items| items.chunk_by(|a, b| a.key() == b.key()));
        runs.map(|run| run.iter().map(|item| item.1))
    }
}
