//! A vector that grows page by page, so it never copies its contents or reserves more than one
//! page.

use std::ops::Range;

use crate::Result;
use crate::metrics::states::{Stored, Words};

/// The most items in a page.
pub(crate) const PAGE: usize = 2048;

/// Items stored in pages, in the order in which they were added.
#[derive(Debug, Clone, Default)]
pub(crate) struct PagedVec<T> {
    /// The pages that take no more items, each with the number of items up to its end.
    closed: Vec<(usize, Box<[T]>)>,
    open: Vec<T>,
}

impl<T: Copy> PagedVec<T> {
    pub fn len(&self) -> usize {
        self.start_of(self.closed.len()) + self.open.len()
    }

    pub fn get(&self, at: usize) -> T {
        let page = self.page_with(at);
        self.page(page)[at - self.start_of(page)]
    }

    pub fn pages(&self) -> impl Iterator<Item = &[T]> {
        (0..=self.closed.len()).map(|page| self.page(page))
    }

    /// Returns the parts of the pages that hold the items in `range`.
    pub fn slices(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = &[T]> {
        (self.page_with(range.start)..=self.page_with(range.end)).map(move |page| {
            let (items, start) = (self.page(page), self.start_of(page));
            &items[range.start.saturating_sub(start)..items.len().min(range.end - start)]
        })
    }

    fn page(&self, page: usize) -> &[T] {
        self.closed.get(page).map_or(&self.open, |(_, items)| items)
    }

    fn start_of(&self, page: usize) -> usize {
        page.checked_sub(1).map_or(0, |before| self.closed[before].0)
    }

    fn page_with(&self, at: usize) -> usize {
        self.closed.partition_point(|&(end, _)| end <= at)
    }

    pub fn extend(&mut self, mut items: &[T]) {
        while !items.is_empty() {
            let (now, later) = items.split_at(items.len().min(PAGE - self.open.len()));
            let needed = self.open.len() + now.len();
            // Doubling the capacity of the first page keeps many short vectors cheap.
            let capacity = if self.closed.is_empty() { needed.next_power_of_two() } else { PAGE };
            self.open.reserve_exact(capacity - self.open.len());
            self.open.extend_from_slice(now);
            if self.open.len() == PAGE {
                self.close_page();
            }
            items = later;
        }
    }

    fn close_page(&mut self) {
        if !self.open.is_empty() {
            self.closed.push((self.len(), std::mem::take(&mut self.open).into_boxed_slice()));
        }
    }

    pub fn merge(&mut self, other: Self) {
        if other.closed.is_empty() && self.len() > 0 {
            return self.extend(&other.open);
        }
        self.close_page();
        let before = self.len();
        self.closed.extend(other.closed.into_iter().map(|(end, items)| (before + end, items)));
        self.open = other.open;
    }
}

impl<T: Stored + Copy + Default> Stored for PagedVec<T> {
    fn save(&self, words: &mut Vec<u64>) {
        words.push(self.len() as u64);
        self.pages().flatten().for_each(|item| item.save(words));
    }
    fn load(words: &mut Words) -> Result<Self> {
        let mut paged = Self::default();
        paged.extend(&words.read::<Vec<T>>()?);
        Ok(paged)
    }
}
