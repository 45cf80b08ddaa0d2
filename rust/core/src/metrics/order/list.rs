//! One ranked list: the columns of a row, or the rows of a query.

use crate::numeric::simd::vectorized;

/// With more relevant items than this, sorting the list is faster than counting the items ahead of
/// each.
const COUNTED: usize = 24;

/// An item whose relevance is not zero.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Hit {
    /// How many items rank strictly higher.
    pub ahead: usize,
    /// How many items have the same score, including this one.
    pub tied: usize,
    pub relevance: f64,
}

impl Hit {
    /// Returns the chance of being among the first `k` items if ties are broken at random.
    pub fn within(&self, k: usize) -> f64 {
        let places = k.saturating_sub(self.ahead).min(self.tied) as i64 as f64;
        if self.tied == 1 { places } else { places / self.tied as f64 }
    }
}

/// A ranked list. It keeps only the relevant items, since no metric depends on the others.
pub(crate) struct List<'a> {
    pub len: usize,
    /// The relevant items, from the highest score down.
    pub hits: &'a [Hit],
    /// The sum of `1 / log2(place + 1)` over the first `i` places, for each `i` up to `len`.
    pub discounts: &'a [f64],
}

impl List<'_> {
    /// Returns the hits from the most relevant down.
    pub fn by_relevance(&self) -> impl Iterator<Item = Hit> {
        let mut hits = self.hits.to_vec();
        hits.sort_unstable_by(|a, b| b.relevance.total_cmp(&a.relevance));
        hits.into_iter()
    }

    /// Returns each group of tied hits, with the number of hits ahead of it.
    pub fn groups(&self) -> impl Iterator<Item = (usize, &[Hit])> {
        self.hits.chunk_by(|a, b| a.ahead == b.ahead).scan(0, |before, group| {
            *before += group.len();
            Some((*before - group.len(), group))
        })
    }
}

/// Builds ranked lists, reusing its memory.
#[derive(Debug, Default, Clone)]
pub(crate) struct ListRanker {
    hits: Vec<Hit>,
    relevant: Vec<usize>,
    sorted: Vec<(f64, usize)>,
    discounts: Vec<f64>,
}

impl ListRanker {
    /// Ranks the items by score. Tied items share a rank, unless `first_wins` orders them by
    /// position.
    pub fn rank(&mut self, scores: &[f64], relevances: &[f64], first_wins: bool) -> List<'_> {
        self.hits.clear();
        self.relevant.resize(scores.len(), 0);
        let mut count = 0;
        for (at, &relevance) in relevances.iter().enumerate() {
            self.relevant[count] = at;
            count += usize::from(relevance != 0.0);
        }
        if count <= COUNTED {
            vectorized!(for &at in &self.relevant[..count] {
                let own = scores[at];
                let relevance = relevances[at];
                let (mut ahead, mut tied) = (0, 0);
                for (other, &score) in scores.iter().enumerate() {
                    ahead +=
                        usize::from((score > own) | (first_wins & (score == own) & (other < at)));
                    tied += usize::from(score == own);
                }
                self.hits.push(Hit { ahead, tied: if first_wins { 1 } else { tied }, relevance });
            });
            self.hits.sort_unstable_by_key(|hit| hit.ahead);
        } else {
            self.sorted.clear();
            // Adding zero makes -0.0 equal to 0.0 in the total order.
            self.sorted.extend(scores.iter().map(|score| score + 0.0).zip(0..));
            self.sorted.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            let mut ahead = 0;
            for run in self.sorted.chunk_by(|a, b| a.0 == b.0 && !first_wins) {
                let relevant =
                    run.iter().map(|item| relevances[item.1]).filter(|&relevance| relevance != 0.0);
                self.hits.extend(relevant.map(|relevance| Hit {
                    ahead,
                    tied: run.len(),
                    relevance,
                }));
                ahead += run.len();
            }
        }
        self.list(scores.len())
    }

    /// Returns a list of `len` items with these hits, which must be in order.
    pub fn of_hits(&mut self, len: usize, hits: impl IntoIterator<Item = Hit>) -> List<'_> {
        self.hits.clear();
        self.hits.extend(hits);
        self.list(len)
    }

    fn list(&mut self, len: usize) -> List<'_> {
        List { len, hits: &self.hits, discounts: discounts(&mut self.discounts, len) }
    }
}

fn discounts(known: &mut Vec<f64>, len: usize) -> &[f64] {
    for place in known.len()..=len {
        known.push(known.last().map_or(0.0, |before| before + 1.0 / ((place + 1) as f64).log2()));
    }
    known
}
