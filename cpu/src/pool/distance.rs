//! How long a cache line takes to pass between the pool's cores.
//!
//! That is some 40 ns on one die, and five times as long across dies or sockets. No table tells which
//! it is in a virtual machine, whose host may even move its cores.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// It includes reading the clock.
const FAR: Duration = Duration::from_nanos(130);

/// One loop in this many is timed.
const PERIOD: u8 = 8;

/// Only the thread that has the pool writes it.
#[derive(Default)]
pub struct Distance {
    loops: AtomicU8,
    /// A bit for each of the last samples, which is set if it was far.
    samples: AtomicU8,
}

impl Distance {
    /// Calls `write`, which writes to a line that the workers poll, and now and then times it.
    #[inline]
    pub fn sample<T>(&self, write: impl FnOnce() -> T) -> T {
        let loops = self.loops.load(Relaxed).wrapping_add(1);
        self.loops.store(loops, Relaxed);
        let start = loops.is_multiple_of(PERIOD).then(Instant::now);
        let written = write();
        if let Some(start) = start {
            let samples = self.samples.load(Relaxed) << 1;
            self.samples.store(samples | u8::from(start.elapsed() > FAR), Relaxed);
        }
        written
    }

    #[inline]
    pub fn is_far(&self) -> bool {
        self.samples.load(Relaxed).count_ones() > u8::BITS / 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_are_far_only_once_most_samples_are_slow() {
        let distance = Distance::default();
        let sample = |times| {
            (0..times * PERIOD).for_each(|_| distance.sample(|| std::thread::sleep(FAR * 2)))
        };
        sample(4);
        assert!(!distance.is_far());
        sample(1);
        assert!(distance.is_far());
    }
}
