//! Traverses a ranking bucket by bucket, in parallel, and passes each segment of its curve to the
//! reducers.

use std::any::Any;
use std::cell::{OnceCell, RefCell};

use super::buckets::{Buckets, MAX_SINGLE_BUCKET, SortMemory};
use super::curve::Curve;
use super::item::{self, Item};
use super::ranking::Halves;
use crate::numeric::elementary::larger;
use crate::numeric::simd::vectorized;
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
    /// Returns the score of each entry but the first. Few metrics need them.
    pub scores: Scores<'a>,
    pub envelope: Envelope,
    /// Whether the rows have weights. Only set if the individual rows are known.
    pub is_weighted: bool,
    /// Lists the individual rows, if they have weights or row numbers.
    pub members: Option<ListMembers<'a>>,
}

type Scores<'a> = &'a dyn Fn() -> &'a [f64];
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
    pub fn of_curve([fp, tp]: [&'a [f64]; 2], totals: [f64; 2], scores: Scores<'a>) -> Self {
        let [negatives, positives] = totals;
        let envelope = Envelope::Middle;
        Self { tp, fp, positives, negatives, scores, envelope, is_weighted: false, members: None }
    }

    /// Returns the number of distinct scores.
    pub fn len(&self) -> usize {
        self.tp.len() - 1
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
    memory: SortMemory<T>,
    curve: Curve,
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
        if workspace.memory.is_small() {
            KEPT.with_borrow_mut(|kept| kept[slot] = Some(workspace));
        }
        result
    }

    /// Sorts one bucket and calls `visit` with its segment. `totals` are the weights of all
    /// negatives and all positives.
    fn visit(
        &mut self,
        buckets: &Buckets<T>,
        stop: &Stop,
        totals: [f64; 2],
        visit: impl FnOnce(&Segment),
    ) {
        let only_key = buckets.only_key(stop.bucket);
        let items = match only_key {
            Some(_) => &[],
            None => buckets.sorted(stop.bucket, &mut self.memory),
        };
        let curve = self.curve.trace(items, stop.start, stop.end);
        let known_scores = OnceCell::new();
        let scores = || {
            let score = |key| item::score(key, stop.half == 1);
            &known_scores.get_or_init(|| match only_key {
                Some(key) => vec![score(key)],
                None => distinct_scores(items, score),
            })[..]
        };
        let list = |out: &mut Vec<Member>| match only_key {
            Some(_) => list_members(buckets.sorted(stop.bucket, &mut SortMemory::default()), out),
            None => list_members(items, out),
        };
        visit(&Segment {
            is_weighted: T::WEIGHTED,
            members: (T::WEIGHTED || T::HAS_ROW).then_some(&list),
            ..Segment::of_curve(curve, totals, &scores)
        });
    }
}

/// Returns the score of each distinct key of sorted items. There must be items.
fn distinct_scores<T: Item>(items: &[T], score: impl Fn(u64) -> f64) -> Vec<f64> {
    let mut scores = vec![0.0; items.len()];
    let mut at = 0;
    let mut key = items[0].key();
    for item in items {
        at += usize::from(std::mem::replace(&mut key, item.key()) != item.key());
        scores[at] = score(key);
    }
    scores.truncate(at + 1);
    scores
}

/// Lists sorted items as the rows of a segment. There must be items.
fn list_members<T: Item>(items: &[T], out: &mut Vec<Member>) {
    let mut score = 0;
    let mut key = items[0].key();
    out.extend(items.iter().map(|item| {
        score += u32::from(std::mem::replace(&mut key, item.key()) != item.key());
        let class = u8::from(item.is_positive());
        Member { score, row: item.row(), class, weight: item.weight() }
    }));
}

pub(super) fn sweep<T: Item>(halves: &Halves<T>, reducers: &Reducers) -> Vec<Swept> {
    let buckets = halves.each_ref().map(Buckets::of);
    let mut stops = Vec::new();
    let mut reached = [Sum::default(); 2];
    for half in (0..2).filter(|&half| halves[half].len() > 0) {
        for (bucket, weights) in buckets[half].weights().into_iter().enumerate() {
            let start = reached.map(Sum::value);
            (0..2).for_each(|class| reached[class].add(weights[class]));
            if weights != [0.0; 2] {
                stops.push(Stop { half, bucket, start, end: reached.map(Sum::value) });
            }
        }
    }
    let totals @ [negatives, positives] = reached.map(Sum::value);
    let visit = |stop: &Stop, swept: &mut [Swept]| {
        Workspace::with(|workspace| {
            workspace.visit(&buckets[stop.half], stop, totals, |segment| {
                for (reducer, swept) in reducers.iter().zip(swept) {
                    reducer(segment, &mut swept.values);
                }
            });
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
