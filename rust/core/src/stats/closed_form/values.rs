//! Closed forms for metrics of the sums of one or two numbers per row, called *columns* here. A
//! row's influence is then a polynomial in those numbers, of degree two at most.

use std::any::Any;
use std::sync::Arc;

use super::derivative::Formula;
use super::spread::unevenness;
use super::{Family, Influence, Spread, downcast};
use crate::Result;
use crate::metrics::Inputs;
use crate::metrics::input::{Block, Scratch};
use crate::metrics::states::{Moments, State, Stored, Summary, Sums, Words};
use crate::numeric::simd::{self, sized_slice, vectorized};

/// The share of the total weight over which derivatives are taken.
const RELATIVE_DELTA: f64 = 1e-5;

/// The mean and the scale of a column.
#[derive(Clone, Copy, Default)]
pub(crate) struct Origin {
    pub mean: f64,
    /// The standard deviation. Only states that sum the column's squares know it.
    pub deviation: Option<f64>,
}

/// A state that adds up a few numbers of each row.
pub(crate) trait Columns {
    /// Returns the number of columns.
    fn count(&self) -> usize;
    /// Returns the mean and the scale of a column, given the total weight of the rows.
    fn origin(&self, column: usize, weight: f64) -> Origin;
    /// Writes a column's number for each row of the block.
    fn write(&self, column: usize, block: &Block, out: &mut [f64], scratch: &mut Scratch);
    /// Adds a row whose numbers are the first entries of `values`.
    fn add_row(&mut self, values: &[f64], weight: f64);
}

fn as_columns(state: &dyn State) -> Option<&dyn Columns> {
    let sums = downcast::<Sums>(state).map(|sums| sums as &dyn Columns);
    sums.or_else(|| downcast::<Moments>(state).map(|moments| moments as _))
}

fn as_columns_mut(state: &mut dyn Any) -> &mut dyn Columns {
    if state.is::<Sums>() {
        state.downcast_mut::<Sums>().expect("the type was just checked")
    } else {
        state.downcast_mut::<Moments>().expect("a measure of this form has no other states")
    }
}

/// Returns the total number of columns of the states, or `None` if any state is of another kind.
pub(super) fn column_count(states: &[&dyn State]) -> Option<usize> {
    states.iter().map(|&state| Some(as_columns(state)?.count())).sum()
}

fn each_column<'a>(
    states: impl IntoIterator<Item = &'a dyn State>,
) -> impl Iterator<Item = (&'a dyn Columns, usize)> {
    let states = states.into_iter().filter_map(as_columns);
    states.flat_map(|state| (0..state.count()).map(move |column| (state, column)))
}

/// The influence of a row of weight 1: the sum of `terms[a][b] * x^a * y^b`, where `x` and `y` are
/// the row's numbers minus their means.
pub(super) struct Polynomial {
    means: [f64; 2],
    terms: [[f64; 3]; 3],
}

impl Polynomial {
    pub fn of(formula: &Formula) -> Self {
        let weight = formula.aggregate.weight.value();
        let mut origins = [Origin::default(); 2];
        let columns: Vec<_> = each_column(formula.states()).collect();
        for (origin, (state, column)) in origins.iter_mut().zip(&columns) {
            *origin = state.origin(*column, weight);
        }
        let means = origins.map(|origin| origin.mean);
        let at = |gaps: [f64; 2]| {
            formula.slope(RELATIVE_DELTA * weight, |aggregate, delta| {
                let mut values = &[means[0] + gaps[0], means[1] + gaps[1]][..];
                for &own in formula.planned.state_indices {
                    let state = as_columns_mut(&mut *aggregate.states[own]);
                    state.add_row(values, delta);
                    values = &values[state.count()..];
                }
                aggregate.weight.add(delta);
            })
        };
        let reaches = origins.map(|origin| origin.deviation.unwrap_or(origin.mean.abs()));
        let reaches = reaches.map(|reach| if reach > 0.0 { reach } else { 1.0 });
        let constant = at([0.0; 2]);
        let mut along = [[0.0; 2]; 2];
        for column in 0..columns.len() {
            let reach = reaches[column];
            let moved = |gap: f64| at(if column == 0 { [gap, 0.0] } else { [0.0, gap] }) - constant;
            along[column] = if origins[column].deviation.is_some() {
                let (up, down) = (moved(reach), moved(-reach));
                [(up - down) / (2.0 * reach), (up + down) / (2.0 * reach * reach)]
            } else {
                [moved(reach) / reach, 0.0]
            };
        }
        let [[x, xx], [y, yy]] = along;
        let mut found = Self { means, terms: [[constant, y, yy], [x, 0.0, 0.0], [xx, 0.0, 0.0]] };
        if origins.iter().all(|origin| origin.deviation.is_some()) {
            let unexplained = at(reaches) - found.at_gaps(reaches[0], reaches[1]);
            found.terms[1][1] = unexplained / (reaches[0] * reaches[1]);
        }
        found
    }

    #[inline(always)]
    fn at_gaps(&self, x: f64, y: f64) -> f64 {
        let [[constant, of_y, of_yy], [of_x, of_xy, _], [of_xx, ..]] = self.terms;
        constant + x * (of_x + of_xx * x + of_xy * y) + y * (of_y + of_yy * y)
    }

    /// Returns the family of the value and its [`Spread::step`].
    fn family(&self, formula: &Formula, are_flags: bool, squared_weights: f64) -> (Family, f64) {
        let is_mean = (formula.value - self.means[0]).abs() <= 1e-12;
        let weight = formula.aggregate.weight.value();
        if formula.planned.state_indices.is_empty() {
            (Family::Means, 0.0)
        } else if are_flags && is_mean && formula.planned.measure.metric().inputs != Inputs::Values
        {
            (Family::Proportion, squared_weights / (weight * weight))
        } else {
            (Family::Means, f64::NAN)
        }
    }

    /// Returns the influence of each row of the blocks.
    pub fn influence(&self, formula: &Formula, blocks: &[Block]) -> Influence {
        let mut values = Vec::with_capacity(blocks.iter().map(|block| block.rows).sum());
        let states = formula.states();
        let mut scratch = Scratch::default();
        let mut are_flags = true;
        let mut columns = [Vec::new(), Vec::new()];
        let mut squared_weights = 0.0;
        for block in blocks {
            crate::interrupt::check();
            let [x, y] = columns.each_mut().map(|column| sized_slice(column, block.rows));
            let outs = [&mut *x, &mut *y];
            for ((state, column), out) in each_column(states.iter().copied()).zip(outs) {
                state.write(column, block, out, &mut scratch);
            }
            are_flags = are_flags && all_flags(x);
            values.extend(x.iter().zip(&*y).enumerate().map(|(row, (x, y))| {
                block.weight(row) * self.at_gaps(x - self.means[0], y - self.means[1])
            }));
            squared_weights += block.weights.map_or(block.rows as f64, |weights| {
                crate::numeric::weighted_sum(weights, Some(weights))
            });
        }
        let (family, step) = self.family(formula, are_flags, squared_weights);
        let rarest = rarest(formula, blocks.iter().map(rows_past_first_class).sum());
        Influence { rarest, ..Influence::of_rows(values, step, family) }
    }

    /// Returns the spread, assuming independent rows.
    pub fn spread(&self, formula: &Formula, powers: &Powers) -> Spread {
        let Powers { second, fourth, are_flags, by_class, .. } = powers.around(self.means);
        let terms = || (0..3).flat_map(|a| (0..3 - a).map(move |b| (a, b, self.terms[a][b])));
        let used = || terms().filter(|term| term.2 != 0.0);
        let products = used().flat_map(|(a, b, left)| {
            used().map(move |(c, d, right)| left * right * second[b + d][a + c])
        });
        let rows = formula.aggregate.rows as f64;
        let [squares, size] = products.fold([0.0; 2], |[sum, size], x| [sum + x, size + x.abs()]);
        let variance = squares - formula.total_influence().powi(2) / rows;
        // If all rows of a total are equal, what remains is only the error of the numerical
        // derivative.
        let variance = if variance.abs() < 1e-9 * size { 0.0 } else { variance };
        let (family, step) = self.family(formula, are_flags, second[0][0]);
        // The first column is the loss, whose tails matter most.
        let plain = Spread::of_rows(variance, [second[0][2], fourth[4]], rows, family);
        let unevenness = unevenness(formula.aggregate.weight.value(), second[0][0], rows);
        Spread { step, rarest: rarest(formula, by_class[1]), unevenness, ..plain }
    }
}

fn rows_past_first_class(block: &Block) -> u64 {
    let classes = block.truth_classes;
    vectorized!(classes.iter().map(|&class| u32::from(class > 0)).sum::<u32>()).into()
}

/// Returns [`Spread::rarest`]. With two classes, most of a probability loss comes from the rarer
/// class.
fn rarest(formula: &Formula, of_second_class: u64) -> f64 {
    let is_of_two = formula.planned.measure.metric().inputs == Inputs::Probabilities
        && formula.plan.classes.len() <= 2
        && !formula.plan.is_multilabel()
        && formula.plan.widths.shares.is_none();
    let rarer = of_second_class.min(formula.aggregate.rows.saturating_sub(of_second_class));
    if is_of_two { rarer as f64 } else { f64::INFINITY }
}

fn all_flags(values: &[f64]) -> bool {
    vectorized!(simd::all(values, |value| (value == 0.0) | (value == 1.0)))
}

/// The sums of powers from which the sum of squares of any [`Polynomial`] follows.
#[derive(Clone)]
pub(super) struct Powers {
    /// Empty states, used only to compute the numbers of each row.
    sources: Arc<[Box<dyn State>]>,
    /// One value of each column. `x` and `y` are measured from it, so a large offset costs no
    /// digits.
    origins: [f64; 2],
    /// `second[b][a]` is the sum of `weight^2 * x^a * y^b`, for `a + b` up to 4.
    second: [[f64; 5]; 5],
    /// The sums of `weight^4 * x^a`.
    fourth: [f64; 5],
    /// Whether the first column has held only 0 and 1.
    are_flags: bool,
    /// The number of rows of each class, if there are two classes.
    by_class: [u64; 2],
}

/// Turns the sums of the powers of `x` into those of `x + gap`.
fn shift(sums: &mut [f64; 5], gap: f64) {
    for round in 1..5 {
        for power in (round..5).rev() {
            sums[power] += gap * sums[power - 1];
        }
    }
}

const LANES: usize = 8;

/// Returns `sums`, where `sums[b][a]` is the sum of `factor(weight) * x^a * y^b` for `b` below `B`
/// and `a + b` up to 4. `x` and `y` are the first two columns minus their origins.
#[inline(always)]
fn power_sums<const B: usize>(
    columns: [&[f64]; 3],
    [from_x, from_y]: [f64; 2],
    factor: impl Fn(f64) -> f64,
) -> [[f64; 5]; 5] {
    let [(xs, last_xs), (ys, last_ys), (weights, last_weights)] =
        columns.map(<[f64]>::as_chunks::<LANES>);
    let mut lanes = [[[0.0; LANES]; 5]; B];
    for ((xs, ys), weights) in xs.iter().zip(ys).zip(weights) {
        let (mut x, mut y, mut first) = ([0.0; LANES], [0.0; LANES], [0.0; LANES]);
        for lane in 0..LANES {
            (x[lane], y[lane]) = (xs[lane] - from_x, ys[lane] - from_y);
            first[lane] = factor(weights[lane]);
        }
        for (b, of_b) in lanes.iter_mut().enumerate() {
            let mut term = first;
            for (a, sums) in of_b.iter_mut().enumerate() {
                if a + b < 5 {
                    *sums = lane_by_lane(*sums, term, |sum, term| sum + term);
                    term = lane_by_lane(term, x, |term, x| term * x);
                }
            }
            first = lane_by_lane(first, y, |first, y| first * y);
        }
    }
    // Opaque to the optimiser, which would otherwise narrow the loop's vectors to suit the join.
    let lanes = std::hint::black_box(lanes);
    let mut sums = [[0.0; 5]; 5];
    for b in 0..B {
        for a in 0..5 - b {
            let rest = last_xs.iter().zip(last_ys).zip(last_weights).map(|((x, y), &weight)| {
                factor(weight) * (x - from_x).powi(a as i32) * (y - from_y).powi(b as i32)
            });
            sums[b][a] = lanes[b][a].into_iter().chain(rest).sum();
        }
    }
    sums
}

#[inline(always)]
fn lane_by_lane(
    mut left: [f64; LANES],
    right: [f64; LANES],
    combine: impl Fn(f64, f64) -> f64,
) -> [f64; LANES] {
    for lane in 0..LANES {
        left[lane] = combine(left[lane], right[lane]);
    }
    left
}

impl Powers {
    pub fn of(sources: Arc<[Box<dyn State>]>) -> Self {
        Self {
            sources,
            origins: [0.0; 2],
            second: [[0.0; 5]; 5],
            fourth: [0.0; 5],
            are_flags: true,
            by_class: [0; 2],
        }
    }

    /// Returns the same sums, measured from other origins.
    fn around(&self, origins: [f64; 2]) -> Self {
        let mut moved = Self { origins, ..self.clone() };
        let [along_x, along_y] = [0, 1].map(|column| self.origins[column] - origins[column]);
        shift(&mut moved.fourth, along_x);
        moved.second.iter_mut().for_each(|sums| shift(sums, along_x));
        for a in 0..5 {
            let mut sums = moved.second.map(|of_b| of_b[a]);
            shift(&mut sums, along_y);
            (0..5).for_each(|b| moved.second[b][a] = if a + b < 5 { sums[b] } else { 0.0 });
        }
        moved
    }

    fn add_sums(&mut self, second: [[f64; 5]; 5], fourth: [f64; 5]) {
        let mine = self.second.as_flattened_mut().iter_mut().chain(&mut self.fourth);
        mine.zip(second.as_flattened().iter().chain(&fourth)).for_each(|(sum, more)| *sum += more);
    }
}

impl Summary for Powers {
    fn empty(&self) -> Self {
        Self::of(self.sources.clone())
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let mut buffers = std::mem::take(&mut scratch.columns);
        let [x, y] = buffers.each_mut().map(|buffer| sized_slice(buffer, block.rows));
        let mut count = 0;
        let states = self.sources.iter().map(|state| &**state);
        for ((state, column), out) in each_column(states).zip([&mut *x, &mut *y]) {
            state.write(column, block, out, scratch);
            count += 1;
        }
        if count == 0 {
            x.fill(0.0);
        }
        if self.second[0][0] == 0.0 {
            self.origins = [x[0], if count == 2 { y[0] } else { 0.0 }];
        }
        self.are_flags = self.are_flags && all_flags(x);
        let of_second = rows_past_first_class(block);
        self.by_class[0] += block.rows as u64 - of_second;
        self.by_class[1] += of_second;
        let origins = self.origins;
        let x = &*x;
        let columns = [x, if count == 2 { y } else { x }, block.weights.unwrap_or(x)];
        let second = match (count == 2, block.weights.is_some()) {
            (false, false) => vectorized!(power_sums::<1>(columns, origins, |_| 1.0)),
            (false, true) => vectorized!(power_sums::<1>(columns, origins, |w| w * w)),
            (true, false) => vectorized!(power_sums::<5>(columns, origins, |_| 1.0)),
            (true, true) => vectorized!(power_sums::<5>(columns, origins, |w| w * w)),
        };
        let [fourth, ..] = match block.weights {
            Some(_) => vectorized!(power_sums::<1>(columns, origins, |w| (w * w) * (w * w))),
            None => second,
        };
        self.add_sums(second, fourth);
        scratch.columns = buffers;
    }

    fn merge(&mut self, mut other: Self, recode: Option<&[u32]>) {
        if recode.is_some_and(|codes| codes.first() == Some(&1)) {
            other.by_class.reverse();
        }
        if self.second[0][0] == 0.0 {
            *self = other;
        } else if other.second[0][0] > 0.0 {
            let other = other.around(self.origins);
            self.add_sums(other.second, other.fourth);
            self.are_flags &= other.are_flags;
            self.by_class = [0, 1].map(|at| self.by_class[at].saturating_add(other.by_class[at]));
        }
    }

    fn save(&self, words: &mut Vec<u64>) {
        ((self.origins, self.second), (self.fourth, u64::from(self.are_flags))).save(words);
        self.by_class.save(words);
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        let are_flags: u64;
        ((self.origins, self.second), (self.fourth, are_flags)) = words.read()?;
        self.are_flags = are_flags != 0;
        self.by_class = words.read()?;
        Ok(())
    }
}
