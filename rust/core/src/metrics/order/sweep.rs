//! Walks down a ranking, bucket by bucket and in parallel, showing each piece to the metrics.

use std::any::Any;
use std::cell::RefCell;

use super::item::{self, Item};
use super::partition::{Partition, UNDIVIDED};
use super::ranking::Halves;
use super::sort::Sorter;
use crate::numeric::elementary::larger;
use crate::numeric::simd::{room, vectorized};
use crate::numeric::{Sum, sum_rows};
use crate::parallel;

/// Each appends what it takes from a piece.
pub(crate) type Folds<'a> = [&'a (dyn Fn(&Piece, &mut Vec<f64>) + Sync)];

/// Which curve to read from a summary that does not know the order within its bins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Envelope {
    /// Each bin is a tie.
    Middle,
    /// In each bin the positives come first, and values are at their highest.
    Upper,
    /// The reverse.
    Lower,
}

/// A stretch of the curve of true against false positives.
pub(crate) struct Piece<'a> {
    /// The weight of the positives at or above each distinct score, from the highest score down.
    /// The first entry is where the piece before ended.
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
    /// Whether its rows have weights, where they are known one by one.
    pub is_weighted: bool,
    /// Lists its rows, if they have weights or numbers.
    pub members: Option<ListMembers<'a>>,
}

type ListMembers<'a> = &'a dyn Fn(&mut Vec<Member>);

/// A row of a piece.
pub(crate) struct Member {
    /// The position of its score among those of the piece.
    pub score: u32,
    pub row: u32,
    /// 1 if it is positive.
    pub class: u8,
    pub weight: f64,
}

impl<'a> Piece<'a> {
    /// A piece whose rows are not known one by one. `totals` are of the negatives and positives.
    pub fn of_curve([fp, tp]: [&'a [f64]; 2], totals: [f64; 2], scores: &'a [f64]) -> Self {
        let ([negatives, positives], envelope) = (totals, Envelope::Middle);
        Self { tp, fp, positives, negatives, scores, envelope, is_weighted: false, members: None }
    }

    /// The number of distinct scores.
    pub fn len(&self) -> usize {
        self.scores.len()
    }

    /// The largest `value(tp, fp)` over all entries, the first included.
    #[inline(always)]
    pub fn max(&self, value: impl Fn(f64, f64) -> f64) -> f64 {
        vectorized!(crate::numeric::reduce(
            (self.tp, self.fp),
            f64::NEG_INFINITY,
            &value,
            |best, value| larger(value, best)
        ))
    }

    /// The sum of `term([tp before, tp], [fp before, fp])` over the distinct scores.
    #[inline(always)]
    pub fn sum(&self, term: impl Fn([f64; 2], [f64; 2]) -> f64 + Copy) -> f64 {
        const STRETCH: usize = 1024;
        let mut total = Sum::default();
        for start in (0..self.len()).step_by(STRETCH) {
            let end = self.len().min(start + STRETCH);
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

/// What one fold took from one ranking.
#[derive(Debug, Clone, Default)]
pub(crate) struct Swept {
    pub positives: f64,
    pub negatives: f64,
    /// What the fold appended, from the highest scores down.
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

/// A bucket with the weights of the negatives and positives before it and up to its end.
struct Stop {
    half: usize,
    bucket: usize,
    start: [f64; 2],
    end: [f64; 2],
}

impl<T: Item> Workspace<T> {
    /// Lends this thread's workspace, so that short rankings allocate little.
    fn with<R>(job: impl FnOnce(&mut Self) -> R) -> R {
        thread_local! {
            static KEPT: RefCell<[Option<Box<dyn Any>>; 2]> = const { RefCell::new([None, None]) };
        }
        let slot = usize::from(T::WEIGHTED);
        let kept = KEPT.with_borrow_mut(|kept| kept[slot].take());
        let mut workspace: Box<Self> =
            kept.and_then(|kept| kept.downcast().ok()).unwrap_or_default();
        let result = job(&mut workspace);
        if workspace.items.capacity() <= 4 * UNDIVIDED {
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
        self.sorter.sort(items, room(&mut self.spare, items.len()));
        let len = items.len().max(1);
        let (tp, fp) = (room(&mut self.tp, len + 1), room(&mut self.fp, len + 1));
        let scores = room(&mut self.scores, len);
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

    /// The rows of the bucket that was last traced.
    fn list(&self, partition: &Partition<T>, stop: &Stop, out: &mut Vec<Member>) {
        let mut tied = Vec::new();
        if self.items.is_empty() {
            partition.gather(stop.bucket, &mut tied);
        }
        let items = if tied.is_empty() { &self.items } else { &tied };
        let (mut score, mut key) = (0, items[0].key());
        out.extend(items.iter().map(|item| {
            score += u32::from(std::mem::replace(&mut key, item.key()) != item.key());
            let class = u8::from(item.is_positive());
            Member { score, row: item.row(), class, weight: item.weight() }
        }));
    }
}

/// Writes the running weights at the last item of each key but the last key, and counts those.
fn accumulate<T: Item>(
    items: &[T],
    stop: &Stop,
    tp: &mut [f64],
    fp: &mut [f64],
    keys: &mut [f64],
) -> usize {
    let (tp, fp) = (&mut tp[..keys.len()], &mut fp[..keys.len()]);
    let (mut at, mut positives, mut sums) = (0, 0, [Sum::default(); 2]);
    // A class's total is rounded another way, so it takes over exactly at the class's last item.
    let last_of = |class| items.iter().rposition(|item| item.is_positive() == class).unwrap_or(0);
    let lasts = if T::WEIGHTED { [last_of(false), last_of(true)] } else { [0; 2] };
    for (seen, pair) in (1i64..).zip(items.windows(2)) {
        let item = pair[0];
        // Each item overwrites the entry of its key, which avoids a branch on ties.
        if T::WEIGHTED {
            let positive = item.weight() * f64::from(u8::from(item.is_positive()));
            sums[0].add(item.weight() - positive);
            sums[1].add(positive);
            let reached = |class: usize| match seen as usize > lasts[class] {
                true => stop.end[class],
                false => (stop.start[class] + sums[class].value()).min(stop.end[class]),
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

pub(super) fn sweep<T: Item>(halves: &Halves<T>, folds: &Folds) -> Vec<Swept> {
    let partitions = halves.each_ref().map(Partition::of);
    let (mut stops, mut reached) = (Vec::new(), [Sum::default(); 2]);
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
            let (tp, fp, scores) =
                (&workspace.tp[..=len], &workspace.fp[..=len], &workspace.scores[..len]);
            let list = |out: &mut Vec<Member>| workspace.list(&partitions[stop.half], stop, out);
            let piece = Piece {
                tp,
                fp,
                positives,
                negatives,
                scores,
                envelope: Envelope::Middle,
                is_weighted: T::WEIGHTED,
                members: (T::WEIGHTED || T::HAS_ROW).then_some(&list),
            };
            folds.iter().zip(swept).for_each(|(fold, swept)| fold(&piece, &mut swept.values));
        });
    };
    let blank = || vec![Swept { positives, negatives, values: Vec::new() }; folds.len()];
    let mut swept = blank();
    if halves[0].len() + halves[1].len() <= UNDIVIDED {
        stops.iter().for_each(|stop| visit(stop, &mut swept));
        return swept;
    }
    let pieces = parallel::map(stops.len(), |i| {
        let mut taken = blank();
        visit(&stops[i], &mut taken);
        taken
    });
    for (fold, swept) in swept.iter_mut().enumerate() {
        swept.values.reserve_exact(pieces.iter().map(|piece| piece[fold].values.len()).sum());
        pieces.iter().for_each(|piece| swept.values.extend_from_slice(&piece[fold].values));
    }
    swept
}
