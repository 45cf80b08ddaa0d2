//! Keeps memory busy with the next block while the processor works on this one.
//!
//! A block takes several passes and only the first waits for memory, so the two times would add
//! up. Asking for the whole next block at once stalls too, because few requests can be in flight.
//! So each kernel, as it starts, asks for a little of it.

use std::cell::Cell;
use std::ops::Range;

const CACHE_LINE: usize = 64;
const STREAMS: usize = 3;
/// With more to ask for in one turn, the processor's own prefetcher does better undisturbed.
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
    /// The kernels run since the last block began, which the next block will run again.
    turns: Cell<usize>,
}

thread_local! {
    static PENDING: Pending =
        const { Pending { streams: [const { Cell::new(IDLE) }; STREAMS], turns: Cell::new(0) } };
}

/// Starts a block, after which this thread will read these address ranges.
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

/// Asks for the next few lines of each range.
#[cfg(target_arch = "x86_64")]
pub fn advance() {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    PENDING.with(|pending| {
        pending.turns.set(pending.turns.get() + 1);
        for cell in &pending.streams {
            let mut stream = cell.get();
            let stop = stream.end.min(stream.next + stream.step);
            while stream.next < stop {
                // SAFETY: a prefetch is a hint that cannot fault, and every x86-64 has it.
                unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(stream.next)) };
                stream.next += CACHE_LINE;
            }
            cell.set(stream);
        }
    });
}
