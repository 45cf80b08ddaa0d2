//! A vector that grows page by page, so it never copies its contents or reserves more than one
//! page.

use crate::Result;
use crate::metrics::states::{Stored, Words};

/// Just under 28 KiB of 8-byte items, a size at which the allocator wastes little.
pub(crate) const PAGE: usize = 3576;

/// Items stored in pages. Their order depends only on the sequence of calls.
#[derive(Debug, Clone, Default)]
pub(crate) struct PagedVec<T> {
    full: Vec<Vec<T>>,
    last: Vec<T>,
}

impl<T: Copy> PagedVec<T> {
    pub fn len(&self) -> usize {
        self.full.len() * PAGE + self.last.len()
    }

    pub fn get(&self, at: usize) -> T {
        self.page(at / PAGE)[at % PAGE]
    }

    pub fn page_count(&self) -> usize {
        self.full.len() + 1
    }

    pub fn page(&self, at: usize) -> &[T] {
        self.full.get(at).unwrap_or(&self.last)
    }

    pub fn pages(&self) -> impl Iterator<Item = &[T]> {
        (0..self.page_count()).map(|at| self.page(at))
    }

    pub fn extend(&mut self, mut items: &[T]) {
        while !items.is_empty() {
            let (now, later) = items.split_at(items.len().min(PAGE - self.last.len()));
            let needed = self.last.len() + now.len();
            // Doubling the capacity keeps many short vectors cheap.
            self.last.reserve_exact(needed.next_power_of_two() - self.last.len());
            self.last.extend_from_slice(now);
            if self.last.len() == PAGE {
                // The copy has a different size from the buffers that merges free, so freeing those
                // leaves no holes among the full pages.
                self.full.push(self.last.clone());
                self.last.clear();
            }
            items = later;
        }
    }

    pub fn merge(&mut self, mut other: Self) {
        self.full.append(&mut other.full);
        if self.last.is_empty() {
            self.last = other.last;
        } else {
            self.extend(&other.last);
        }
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
