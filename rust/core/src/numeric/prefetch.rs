//! Prefetches the next block from memory while the processor works on the current one.
//!
//! A block takes several passes and only the first waits for memory, so waiting and computing would
//! not overlap. Prefetching the whole next block at once stalls too, because few requests can be in
//! flight. So each kernel prefetches a small part of it as it starts.

use std::cell::Cell;
use std::ops::Range;

const CACHE_LINE: usize = 64;
const STREAMS: usize = 3;
/// If each kernel would have to prefetch more than this, the hardware prefetcher does better alone.
const MAX_TURN: usize = 32 * CACHE_LINE;

#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
struct Stream {
    next: usize,
    end: usize,
    step: usize,
}

const IDLE: Stream = Stream { next: 0, end: 0, step: 0 };

struct Pending {
    streams: [Cell<Stream>; STREAMS],
    /// How many kernels have run in this block. The next block is expected to run as many.
    turns: Cell<usize>,
}

thread_local! {
    static PENDING: Pending =
        const { Pending { streams: [const { Cell::new(IDLE) }; STREAMS], turns: Cell::new(0) } };
}

/// Starts a block, and records the address ranges that the next block will read.
pub fn expect(mut spans: impl Iterator<Item = Range<usize>>) {
    PENDING.with(|pending| {
        let turns = pending.turns.take().max(1);
        let streams = [(); STREAMS].map(|()| {
            spans.next().map_or(IDLE, |span| Stream {
                next: span.start,
                end: span.end,
                step: span.len().div_ceil(turns * CACHE_LINE) * CACHE_LINE,
            })
        });
        let helps = streams.iter().map(|stream| stream.step).sum::<usize>() <= MAX_TURN;
        pending
            .streams
            .iter()
            .zip(streams)
            .for_each(|(cell, stream)| cell.set(if helps { stream } else { IDLE }));
    });
}

/// Prefetches the start of `values`.
pub fn now<T>(values: &[T]) {
    let offsets = (0..size_of_val(values).min(MAX_TURN)).step_by(CACHE_LINE);
    offsets.for_each(|offset| line(values.as_ptr().addr() + offset));
}

/// Prefetches the cache line at `address`, on x86-64.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn line(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that cannot fault, and every x86-64 has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(address));
    }
}

/// Prefetches the next few cache lines of each range.
#[cfg(target_arch = "x86_64")]
pub fn advance() {
    PENDING.with(|pending| {
        pending.turns.set(pending.turns.get() + 1);
        for cell in &pending.streams {
            let mut stream = cell.get();
            let stop = stream.end.min(stream.next + stream.step);
            while stream.next < stop {
                line(stream.next);
                stream.next += CACHE_LINE;
            }
            cell.set(stream);
        }
    });
}
