//! Sorts scores once, for all the metrics that depend on their order.
//!
//! A score is stored as an integer key that carries its class (`item`), in a `paged_vec`. To read a
//! ranking, `sweep` takes these steps:
//!
//! 1. `buckets` cuts it into buckets that fit in the cache. Unless it is short or `presorted`, that
//!    takes a `partition` at sampled `bounds`.
//! 2. `sort` sorts each bucket, by way of `positions` and `cells`.
//! 3. `curve` turns the bucket into a *segment* of the curve of true against false positives.
//! 4. Each metric's *reducer* summarises the segment in a few numbers.
//!
//! The fully sorted ranking never exists in memory.
//!
//! The other modules serve special cases:
//!
//! - `select` finds quantiles without sorting.
//! - `sketch` is an approximate ranking in bounded memory.
//! - `argsort` sorts whole columns, for `agreement` (rank correlations) and `resampled`.
//! - `located` is a ranking that keeps its row numbers.
//! - `list` ranks the few items of one row or query.

mod agreement;
mod argsort;
mod bounds;
mod buckets;
mod cells;
mod curve;
mod item;
mod list;
mod located;
mod paged_vec;
mod partition;
mod positions;
mod presorted;
mod ranking;
mod resampled;
mod scores;
mod select;
mod sketch;
mod sort;
mod sweep;

pub(crate) use agreement::{kendall, spearman};
pub(crate) use argsort::for_each_marked_tie;
pub(crate) use list::{Hit, List, ListRanker};
pub(crate) use located::RankingWithRows;
pub(crate) use ranking::Ranking;
pub(crate) use resampled::{Entries, INTERLEAVED, Order};
pub(crate) use scores::Scores;
pub(crate) use sweep::{Envelope, Member, Reducers, Segment, Swept};
