//! The threads and instruction set that routines run on.

use crate::Level;
use crate::memory::Disjoint;
use crate::pool::Pool;
use crate::simd::dispatch;
use opsmith_model::Result;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

/// The least work that repays handing it to another thread, in units of one element copied.
pub(crate) const GRAIN: usize = 1 << 13;

/// How many such pieces repay it where the cores are far apart.
const LEAST_DISTANT_TASKS: usize = 8;

/// Tasks for each thread in a loop. More than one lets a fast thread make up for a slow one.
const TASKS_PER_THREAD: usize = 4;

/// A pool of threads and a SIMD [`Level`]. Clones share the pool.
///
/// Any number of threads may use one `Cpu`. A loop that finds the pool busy, such as a nested one,
/// runs on its caller's thread.
#[derive(Clone)]
pub struct Cpu {
    pool: Arc<Pool>,
    level: Level,
}

impl Cpu {
    /// Runs loops on up to `threads` threads, the caller's among them; 0 means one for each core.
    /// The others start when a loop first needs them.
    pub fn new(threads: usize) -> Self {
        let threads = match threads {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            _ => threads,
        };
        Self { pool: Arc::new(Pool::new(threads)), level: Level::best() }
    }

    /// The same threads with another of [`Level::available`].
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// The instruction set in use.
    pub fn level(&self) -> Level {
        self.level
    }

    /// The most threads that a loop uses.
    pub fn threads(&self) -> usize {
        self.pool.threads()
    }

    /// Calls `work` compiled for this level, so that the compiler vectorizes its loops with the
    /// widest instructions. That reaches what is inlined: mark the closure `#[inline(always)]`.
    #[inline]
    pub fn vectorized<R>(&self, work: impl FnOnce() -> R) -> R {
        dispatch!(self.level, _simd => work())
    }

    /// Calls `task` once with each of `0..tasks`, in parallel. A panic in a task resumes here.
    pub fn for_each(&self, tasks: usize, task: impl Fn(usize) + Sync) {
        self.pool.run(tasks, &task);
    }

    /// Cuts `items` into chunks and calls `task` with the position and items of each, in parallel.
    ///
    /// Chunks start at multiples of `unit`, such as the length of a row. `cost` is the work for one
    /// item, where copying it is 1. Small work makes one chunk, on the caller's thread.
    #[allow(unsafe_code)]
    pub fn for_each_chunk<T: Send>(
        &self,
        items: &mut [T],
        unit: usize,
        cost: usize,
        task: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let (len, items) = (items.len(), Disjoint::new(items));
        self.for_each_range(len, unit, cost, |range| {
            // SAFETY: the ranges do not overlap, and each is visited once.
            task(range.start, unsafe { items.get(range) });
        });
    }

    /// Like [`Cpu::for_each_chunk`], for a task that can fail. Gives one of the errors.
    pub fn try_for_each_chunk<T: Send>(
        &self,
        items: &mut [T],
        unit: usize,
        cost: usize,
        task: impl Fn(usize, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let failure = OnceLock::new();
        let task = |start, chunk: &mut [T]| _ = task(start, chunk).map_err(|it| failure.set(it));
        self.for_each_chunk(items, unit, cost, task);
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// Like [`Cpu::for_each_chunk`], over the numbers `0..len`.
    pub fn for_each_range(
        &self,
        len: usize,
        unit: usize,
        cost: usize,
        task: impl Fn(Range<usize>) + Sync,
    ) {
        self.split(len, unit, cost, &task);
    }

    /// Like [`Cpu::for_each_range`], for a task that can fail. Gives one of the errors.
    #[inline]
    pub fn try_for_each_range(
        &self,
        len: usize,
        unit: usize,
        cost: usize,
        task: impl Fn(Range<usize>) -> Result<()> + Sync,
    ) -> Result<()> {
        self.try_split(len, unit, cost, &task)
    }

    fn split(&self, len: usize, unit: usize, cost: usize, task: &(dyn Fn(Range<usize>) + Sync)) {
        match self.tasks_for(len.saturating_mul(cost)) {
            _ if len == 0 => {}
            1 => task(0..len),
            tasks => {
                let step = len.div_ceil(tasks).next_multiple_of(unit.max(1));
                self.for_each(len.div_ceil(step), |at| task(at * step..len.min((at + 1) * step)));
            }
        }
    }

    fn try_split(
        &self,
        len: usize,
        unit: usize,
        cost: usize,
        task: &(dyn Fn(Range<usize>) -> Result<()> + Sync),
    ) -> Result<()> {
        if len > 0 && self.tasks_for(len.saturating_mul(cost)) == 1 {
            return task(0..len);
        }
        let failure = OnceLock::new();
        self.split(len, unit, cost, &|range| _ = task(range).map_err(|error| failure.set(error)));
        failure.into_inner().map_or(Ok(()), Err)
    }

    /// The number of tasks that `work` is best cut into.
    #[inline]
    pub(crate) fn tasks_for(&self, work: usize) -> usize {
        let (threads, tasks) = (self.threads(), work / GRAIN);
        match tasks {
            _ if threads == 1 || tasks < 2 => 1,
            _ if tasks < LEAST_DISTANT_TASKS && self.pool.is_distant() => 1,
            _ if tasks <= threads => tasks,
            _ => threads * (tasks / threads).min(TASKS_PER_THREAD),
        }
    }
}

/// One thread for each core, in a pool that the whole process shares.
impl Default for Cpu {
    fn default() -> Self {
        static SHARED: LazyLock<Cpu> = LazyLock::new(|| Cpu::new(0));
        SHARED.clone()
    }
}

impl fmt::Debug for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cpu").field("threads", &self.threads()).field("level", &self.level).finish()
    }
}
