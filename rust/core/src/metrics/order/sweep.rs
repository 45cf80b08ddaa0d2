//! Traverses a ranking bucket by bucket, in parallel, and passes each segment of its curve to the
//! reducers.

use std::any::Any;
use std::cell::RefCell;

use super::item::{self, Item};
use super::partition::{MAX_SINGLE_BUCKET, Partition};
use super::ranking::Halves;
use super::sort::Sorter;
use crate::numeric::elementary::larger;
use crate::numeric::simd::{sized_slice, vectorized};
use crate::numeric::{Sum, sum_rows};
use crate::parallel;

/// Functions that each summarise a segment, by appending numbers to the vector.
pub(crate) type Reducers<'a> = [&'a (dyn Fn(&Segment, &mut Vec<f64>) + Sync)];

/// Which order to assume within the bins of an approximate ranking.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Envelope {
    /// Each bin is a tie.
    Middle,
    /// The best case: in each bin the positives come first, and values are at their highest.
    Upper,
    /// The worst case: in each bin the negatives come first, and values are at their lowest.
    Lower,
}

/// A segment of the curve of true against false positives.
pub(crate) struct Segment<'a> {
    /// The weight of the positives at or above each distinct score, from the highest score down.
    /// The first entry is where the previous segment ended.
    pub tp: &'a [f64],
    /// The same for the negatives.
    pub fp: &'a [f64],
    /// The weight of all positives of the ranking.
    pub positives: f64,
    /// The weight of all negatives.
    pub negatives: f64,
    /// The score of each entry but the first.
    pub scores: &'a [f64],
    pub envelope: Envelope,
    /// Whether the rows have weights. Only set if the individual rows are known.
    pub is_weighted: bool,
    /// Lists the individual rows, if they have weights or row numbers.
    pub members: Option<ListMembers<'a>>,
}

type ListMembers<'a> = &'a dyn Fn(&mut Vec<Member>);

/// A row of a segment.
pub(crate) struct Member {
    /// The position of its score among those of the segment.
    pub score: u32,
    pub row: u32,
    /// 1 for a positive row, and 0 for a negative one.
    pub class: u8,
    pub weight: f64,
}

impl<'a> Segment<'a> {
    /// Creates a segment from its curve alone. `totals` are the weights of all negatives and all
    /// positives.
    pub fn of_curve([fp, tp]: [&'a [f64]; 2], totals: [f64; 2], scores: &'a [f64]) -> Self {
        let [negatives, positives] = totals;
        let envelope = Envelope::Middle;
        Self { tp, fp, positives, negatives, scores, envelope, is_weighted: false, members: None }
    }

    /// Returns the number of distinct scores.
    pub fn len(&self) -> usize {
        self.scores.len()
    }

    /// Returns the largest `value(tp, fp)` over all entries, including the first.
    #[inline(always)]
    pub fn max(&self, value: impl Fn(f64, f64) -> f64) -> f64 {
        vectorized!(crate::numeric::reduce(
            (self.tp, self.fp),
            f64::NEG_INFINITY,
            &value,
            |best, value| larger(value, best)
        ))
    }

    /// Returns the sum of `term([tp before, tp], [fp before, fp])` over the distinct scores.
    #[inline(always)]
    pub fn sum(&self, term: impl Fn([f64; 2], [f64; 2]) -> f64 + Copy) -> f64 {
        const STEP_LEN: usize = 1024;
        let mut total = Sum::default();
        for start in (0..self.len()).step_by(STEP_LEN) {
            let end = self.len().min(start + STEP_LEN);
            let (tp, fp) = (&self.tp[start..=end], &self.fp[start..=end]);
            let columns = [&tp[..end - start], &tp[1..], &fp[..end - start], &fp[1..]];
            total.add(vectorized!(sum_rows(
                columns,
                #[inline(always)]
                move |[a, b, c, d]| term([a, b], [c, d])
            )));
        }
        total.value()
    }
}

/// The output of one reducer for one ranking, with the ranking's total weights.
#[derive(Debug, Clone, Default)]
pub(crate) struct Swept {
    pub positives: f64,
    pub negatives: f64,
    /// The numbers that the reducer appended, from the highest scores down.
    pub values: Vec<f64>,
}

impl Swept {
    pub fn total(&self) -> f64 {
        Sum::of(self.values.iter().copied())
    }
}

#[derive(Default)]
struct Workspace<T> {
    items: Vec<T>,
    spare: Vec<T>,
    sorter: Sorter,
    tp: Vec<f64>,
    fp: Vec<f64>,
    scores: Vec<f64>,
}

/// A bucket, with the cumulative weights of the negatives and positives at its start and its end.
struct Stop {
    half: usize,
    bucket: usize,
    start: [f64; 2],
    end: [f64; 2],
}

impl<T: Item> Workspace<T> {
    /// Runs `job` with this thread's workspace, so that short rankings allocate little.
    fn with<R>(job: impl FnOnce(&mut Self) -> R) -> R {
        thread_local! {
            static KEPT: RefCell<[Option<Box<dyn Any>>; 2]> = const { RefCell::new([None, None]) };
        }
        let slot = usize::from(T::WEIGHTED);
        let kept = KEPT.with_borrow_mut(|kept| kept[slot].take());
        let mut workspace: Box<Self> =
            kept.and_then(|kept| kept.downcast().ok()).unwrap_or_default();
        let result = job(&mut workspace);
        if workspace.items.capacity() <= 4 * MAX_SINGLE_BUCKET {
            KEPT.with_borrow_mut(|kept| kept[slot] = Some(workspace));
        }
        result
    }

    /// Fills `tp`, `fp` and `scores` for one bucket, and returns its number of distinct scores.
    fn trace(&mut self, partition: &Partition<T>, stop: &Stop) -> usize {
        let only_key = partition.only_key(stop.bucket);
        self.items.clear();
        if only_key.is_none() {
            partition.gather(stop.bucket, &mut self.items);
        }
        let items = &mut self.items[..];
        self.sorter.sort(items, sized_slice(&mut self.spare, items.len()));
        let len = items.len().max(1);
        let (tp, fp) = (sized_slice(&mut self.tp, len + 1), sized_slice(&mut self.fp, len + 1));
        let scores = sized_slice(&mut self.scores, len);
        [fp[0], tp[0]] = stop.start;
        let last = accumulate(items, stop, &mut tp[1..], &mut fp[1..], scores);
        [fp[last + 1], tp[last + 1]] = stop.end;
        scores[last] =
            f64::from_bits(only_key.or(items.last().map(|item| item.key())).unwrap_or_default());
        let below_zero = stop.half == 1;
        vectorized!(
            scores[..=last]
                .iter_mut()
                .for_each(|key| *key = item::score(key.to_bits(), below_zero))
        );
        last + 1
    }

    /// Lists the rows of the bucket that was last passed to [`Self::trace`].
    fn list(&self, partition: &Partition<T>, stop: &Stop, out: &mut Vec<Member>) {
        let mut tied = Vec::new();
        if self.items.is_empty() {
            partition.gather(stop.bucket, &mut tied);
        }
        let items = if tied.is_empty() { &self.items } else { &tied };
        let mut score = 0;
        let mut key = items[0].key();
        out.extend(items.iter().map(|item| {
            score += u32::from(std::mem::replace(&mut key, item.key()) != item.key());
            let class = u8::from(item.is_positive());
            Member { score, row: item.row(), class, weight: item.weight() }
        }));
    }
}

/// Writes the cumulative weights for each distinct key except the last, and returns how many it
/// wrote.
fn accumulate<T: Item>(
    items: &[T],
    stop: &Stop,
    tp: &mut [f64],
    fp: &mut [f64],
    keys: &mut [f64],
) -> usize {
    let (tp, fp) = (&mut tp[..keys.len()], &mut fp[..keys.len()]);
    let mut at = 0;
    let mut positives = 0;
    let mut sums = [Sum::default(); 2];
    // `stop.end` is rounded differently from these sums, so it is used from a class's last item on.
    let last_of = |class| items.iter().rposition(|item| item.is_positive() == class).unwrap_or(0);
    let lasts = if T::WEIGHTED { [last_of(false), last_of(true)] } else { [0; 2] };
    for (seen, pair) in (1i64..).zip(items.windows(2)) {
        let item = pair[0];
        // Each item overwrites the entry of its key, which avoids a branch on ties.
        if T::WEIGHTED {
            let positive = item.weight() * f64::from(u8::from(item.is_positive()));
            sums[0].add(item.weight() - positive);
            sums[1].add(positive);
            let reached = |class: usize| {
                if seen as usize > lasts[class] {
                    stop.end[class]
                } else {
                    (stop.start[class] + sums[class].value()).min(stop.end[class])
                }
            };
            (fp[at], tp[at]) = (reached(0), reached(1));
        } else {
            positives += i64::from(item.is_positive());
            (fp[at], tp[at]) =
                (stop.start[0] + (seen - positives) as f64, stop.start[1] + positives as f64);
        }
        keys[at] = f64::from_bits(item.key());
        at += usize::from(item.key() != pair[1].key());
    }
    at
}

pub(super) fn sweep<T: Item>(halves: &Halves<T>, reducers: &Reducers) -> Vec<Swept> {
    let partitions = halves.each_ref().map(Partition::of);
    let mut stops = Vec::new();
    let mut reached = [Sum::default(); 2];
    for (half, partition) in
        partitions.iter().enumerate().filter(|&(half, _)| halves[half].len() > 0)
    {
        for (bucket, weights) in partition.weights().into_iter().enumerate() {
            let start = reached.map(Sum::value);
            (0..2).for_each(|class| reached[class].add(weights[class]));
            if weights != [0.0; 2] {
                stops.push(Stop { half, bucket, start, end: reached.map(Sum::value) });
            }
        }
    }
    let [negatives, positives] = reached.map(Sum::value);
    let visit = |stop: &Stop, swept: &mut [Swept]| {
        Workspace::with(|workspace| {
            let len = workspace.trace(&partitions[stop.half], stop);
            let tp = &workspace.tp[..=len];
            let fp = &workspace.fp[..=len];
            let scores = &workspace.scores[..len];
            let list = |out: &mut Vec<Member>| workspace.list(&partitions[stop.half], stop, out);
            let segment = Segment {
                tp,
                fp,
                positives,
                negatives,
                scores,
                envelope: Envelope::Middle,
                is_weighted: T::WEIGHTED,
                members: (T::WEIGHTED || T::HAS_ROW).then_some(&list),
            };
            reducers
                .iter()
                .zip(swept)
                .for_each(|(reducer, swept)| reducer(&segment, &mut swept.values));
        });
    };
    let blank = || vec![Swept { positives, negatives, values: Vec::new() }; reducers.len()];
    let mut swept = blank();
    if halves[0].len() + halves[1].len() <= MAX_SINGLE_BUCKET {
        stops.iter().for_each(|stop| visit(stop, &mut swept));
        return swept;
    }
    let segments = parallel::map(stops.len(), |i| {
        let mut taken = blank();
        visit(&stops[i], &mut taken);
        taken
    });
    for (reducer, swept) in swept.iter_mut().enumerate() {
        swept
            .values
            .reserve_exact(segments.iter().map(|segment| segment[reducer].values.len()).sum());
        segments
            .iter()
            .for_each(|segment| swept.values.extend_from_slice(&segment[reducer].values));
    }
    swept
}
