//! Orders scores once, for all the metrics that walk down a ranking.
//!
//! A score is kept as an integer key that carries its class (`item`), in pages (`pile`). To read a
//! ranking, `partition` deals it into cache-sized buckets, and `sweep` has each bucket ordered by
//! `sort` and hands its cumulative counts to the metrics. The whole order never exists in memory.
//! `select` finds quantiles without ordering, `sketch` is a ranking in bounded memory, `argsort`
//! orders whole columns for the rank correlations in `agreement` and for the resamples in `redrawn`,
//! `located` is a ranking that knows its rows, and `list` ranks the few items of one row or query.

mod agreement;
mod argsort;
mod item;
mod list;
mod located;
mod partition;
mod pile;
mod ranking;
mod redrawn;
mod scores;
mod select;
mod sketch;
mod sort;
mod sweep;

pub(crate) use agreement::{kendall, spearman};
pub(crate) use list::{Hit, List, Lister};
pub(crate) use located::RankingWithRows;
pub(crate) use ranking::Ranking;
pub(crate) use redrawn::{ABREAST, Entries, Order};
pub(crate) use scores::Scores;
pub(crate) use sweep::{Envelope, Folds, Member, Piece, Swept};
