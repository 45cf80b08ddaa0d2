//! Keeps the rows of a long table with their queries, which may span batches and shards.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::{ListTerm, ListTotals, Paired, Request, Slot, Stored, Summary, Words};
use crate::data::{Label, factorize};
use crate::metrics::Measure;
use crate::metrics::input::{Block, Kind, Scratch, Wants};
use crate::metrics::order::ListRanker;
use crate::{Error, Result, interrupt, parallel};

/// A whole-number query below this is its own key. Other queries get keys that count up from here.
const NAMED: i64 = 1 << 62;
const ROWS_PER_JOB: usize = 1 << 13;

/// Every query's key, its first row, its weight, and its ratio under each term.
#[derive(Clone)]
struct RankedQueries {
    keys: Arc<[i64]>,
    first_rows: Arc<[usize]>,
    weights: Vec<f64>,
    ratios: Arc<[[f64; 2]]>,
}

#[derive(Clone)]
pub(crate) struct Queries {
    kind: Kind,
    terms: Vec<ListTerm>,
    /// Relevance as the truth, and the score as the response.
    rows: Paired,
    /// For each run of rows with the same query, the query's key and the length of the run.
    runs: Vec<(i64, u32)>,
    names: Vec<Label>,
    keys_of_names: HashMap<Label, i64>,
    ranked: OnceLock<Result<RankedQueries>>,
    /// Extra (ratio, weight) pairs that count in the totals, added only to take derivatives.
    added: Vec<([f64; 2], f64)>,
}

impl Queries {
    pub(super) fn of(
        request: &Request,
        term: ListTerm,
        kinds: &[Kind],
        relevance: Wants,
    ) -> Result<Slot> {
        let input @ (kind, width) = request.paired_input(kinds)?;
        if width > 1 || term.is_of_label || request.measure.word("ties") == Some("first") {
            return Err(request.refuse(
                "with query= needs one score in each row, and takes neither column= nor \
                 ties='first'",
            ));
        }
        Ok(Slot::new(
            "queries",
            input,
            relevance | Wants::values(kind) | Wants::QUERIES,
            Self::new(kind, vec![term]),
        )
        .keyed(request.widths.query.map(f64::from))
        .keeping(96))
    }

    fn new(kind: Kind, terms: Vec<ListTerm>) -> Self {
        Self {
            kind,
            terms,
            rows: Paired::default(),
            runs: Vec::new(),
            names: Vec::new(),
            keys_of_names: HashMap::default(),
            ranked: OnceLock::new(),
            added: Vec::new(),
        }
    }

    fn key(&mut self, query: &Label) -> i64 {
        match query {
            Label::Int(value) if value.unsigned_abs() < NAMED as u128 => *value as i64,
            _ => *self.keys_of_names.entry(query.clone()).or_insert_with(|| {
                self.names.push(query.clone());
                NAMED + self.names.len() as i64 - 1
            }),
        }
    }

    fn label(&self, key: i64) -> Label {
        if key < NAMED {
            Label::Int(key.into())
        } else {
            self.names[(key - NAMED) as usize].clone()
        }
    }

    /// Groups the rows by query, ranks each query, and applies every term to it.
    fn rank(&self) -> Result<RankedQueries> {
        let queries = factorize(self.runs.iter().map(|run| run.0));
        let mut firsts = vec![0; queries.distinct.len() + 1];
        queries.codes.iter().for_each(|&query| firsts[query as usize + 1] += 1);
        (1..firsts.len()).for_each(|query| firsts[query] += firsts[query - 1]);
        let mut spans = vec![(0, 0); self.runs.len()];
        let mut next = firsts.clone();
        let mut row = 0;
        for (run, (&query, &(_, len))) in queries.codes.iter().zip(&self.runs).enumerate() {
            interrupt::check_at(run);
            spans[next[query as usize]] = (row, row + len as usize);
            next[query as usize] += 1;
            row += len as usize;
        }
        let count = queries.distinct.len();
        let per_job = (ROWS_PER_JOB * count / row.max(1)).max(1);
        let job = |(ranker, relevances, scores): &mut (ListRanker, Vec<f64>, Vec<f64>),
                   job: usize| {
            let (mut weights, mut ratios) = (Vec::new(), Vec::new());
            for query in job * per_job..count.min((job + 1) * per_job) {
                let spans = &spans[firsts[query]..firsts[query + 1]];
                let weight = self.rows.weight(spans[0].0);
                relevances.clear();
                scores.clear();
                for row in spans.iter().flat_map(|&(start, end)| start..end) {
                    relevances.push(self.rows.truth[row]);
                    scores.push(self.rows.response[row]);
                    if self.rows.weight(row) != weight {
                        let query = self.label(queries.distinct[query]);
                        return Err(Error::Input(format!(
                            "a query has one weight, but the rows of {query} have several; give \
                             all rows of a query the same sample_weight"
                        )));
                    }
                }
                let list = ranker.rank(scores, relevances, false);
                let is_answerable = list.hits.iter().any(|hit| hit.relevance > 0.0);
                weights.push(weight);
                ratios.extend(
                    self.terms
                        .iter()
                        .map(|term| if is_answerable { term.ratio(&list) } else { [0.0; 2] }),
                );
            }
            Ok((weights, ratios))
        };
        let parts = parallel::map_with(count.div_ceil(per_job), Default::default, job);
        let (weights, ratios): (Vec<_>, Vec<_>) = parts.into_iter().collect::<Result<_>>()?;
        Ok(RankedQueries {
            keys: queries.distinct.into(),
            first_rows: firsts[..count].iter().map(|&first| spans[first].0).collect(),
            weights: weights.concat(),
            ratios: ratios.concat().into(),
        })
    }

    /// Returns a read-only copy that has the ranked queries but not their rows.
    pub fn as_ranked(&self) -> Self {
        let ranked = self.ranked.get_or_init(|| self.rank()).clone();
        Self { ranked: ranked.into(), ..Summary::empty(self) }
    }

    /// Returns [`Self::as_ranked`] for a resample, weighting each query by the count of its first
    /// row.
    pub fn resampled(&self, counts: &[u8]) -> Self {
        let mut resampled = self.as_ranked();
        if let Some(Ok(ranked)) = resampled.ranked.get_mut() {
            let weights = ranked.weights.iter_mut().zip(&*ranked.first_rows);
            weights.for_each(|(weight, &row)| *weight *= f64::from(counts[row]));
        }
        resampled
    }

    /// Changes the totals of every measure as if there were one more query with this ratio.
    pub fn add_query(&mut self, ratio: [f64; 2], weight: f64) {
        self.added.push((ratio, weight));
    }

    /// Returns each query's first row, weight and ratio.
    pub fn by_first_row(&self, measure: &Measure) -> Result<Vec<(usize, f64, [f64; 2])>> {
        let ranked = self.ranked.get_or_init(|| self.rank()).as_ref().map_err(Clone::clone)?;
        let queries = self.each(measure)?.zip(&*ranked.first_rows);
        Ok(queries.map(|((_, weight, ratio), &row)| (row, weight, ratio)).collect())
    }

    fn each(&self, measure: &Measure) -> Result<impl Iterator<Item = (i64, f64, [f64; 2])>> {
        let ranked = self.ranked.get_or_init(|| self.rank()).as_ref().map_err(Clone::clone)?;
        let term = self.terms.iter().position(|term| term.serves(measure)).unwrap_or_default();
        let ratios = ranked.ratios.iter().skip(term).step_by(self.terms.len());
        Ok(ranked
            .keys
            .iter()
            .zip(&ranked.weights)
            .zip(ratios)
            .map(|((&key, &weight), &ratio)| (key, weight, ratio)))
    }

    pub fn totals(&self, measure: &Measure) -> Result<ListTotals> {
        let mut totals = ListTotals::default();
        self.each(measure)?.for_each(|(_, weight, ratio)| totals.add(ratio, weight));
        self.added.iter().for_each(|&(ratio, weight)| totals.add(ratio, weight));
        Ok(totals)
    }

    /// Returns each query's value, or NaN if it has none, sorted by query.
    pub fn by_query(&self, measure: &Measure) -> Result<Vec<(Label, f64)>> {
        let mut values: Vec<_> = self
            .each(measure)?
            .map(|(key, _, [numerator, denominator])| (self.label(key), numerator / denominator))
            .collect();
        values.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(values)
    }
}

impl Summary for Queries {
    const KEEPS_ROWS: bool = true;

    fn empty(&self) -> Self {
        Self::new(self.kind, self.terms.clone())
    }

    fn update(&mut self, block: &Block, _: &mut Scratch) {
        self.ranked.take();
        self.rows.extend(
            block.truth.values,
            block.grid(self.kind).values,
            block.weights.unwrap_or_default(),
        );
        let mut start = 0;
        for (query, end) in block.queries {
            let key = self.key(query);
            self.runs.push((key, (end - start) as u32));
            start = *end;
        }
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        self.ranked.take();
        let keys: Vec<i64> = other.names.iter().map(|name| self.key(name)).collect();
        let here = |key: i64| if key < NAMED { key } else { keys[(key - NAMED) as usize] };
        self.runs.extend(other.runs.into_iter().map(|(key, len)| (here(key), len)));
        Summary::merge(&mut self.rows, other.rows, None);
    }

    fn save(&self, words: &mut Vec<u64>) {
        Summary::save(&self.rows, words);
        self.names.save(words);
        self.runs
            .iter()
            .map(|&(key, len)| [key as u64, len.into()])
            .collect::<Vec<_>>()
            .save(words);
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        Summary::load(&mut self.rows, words, 0)?;
        for name in words.read::<Vec<Label>>()? {
            self.key(&name);
        }
        self.runs = words
            .read::<Vec<[u64; 2]>>()?
            .into_iter()
            .map(|[key, len]| (key as i64, len as u32))
            .collect();
        let is_sound = |&(key, len): &(i64, u32)| len > 0 && key < NAMED + self.names.len() as i64;
        words.require(self.runs.iter().all(is_sound))?;
        words.require(
            self.runs.iter().map(|run| run.1 as usize).sum::<usize>() == self.rows.truth.len(),
        )
    }

    fn share(&mut self, twin: &Self) {
        self.terms.extend_from_slice(&twin.terms);
    }
}
