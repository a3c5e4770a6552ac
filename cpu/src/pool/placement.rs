//! Keeps a worker off the core of the thread that it helps.
//!
//! In a virtual machine, Linux takes an idle core for a busy one. It then wakes a worker beside its
//! caller, where the two take turns, and is slow to part them.

#[cfg(not(target_os = "linux"))]
pub use elsewhere::*;
#[cfg(target_os = "linux")]
pub use linux::*;

#[cfg(target_os = "linux")]
mod linux {
    use libc::{CPU_CLR, CPU_COUNT, CPU_ISSET, CPU_SET, CPU_SETSIZE, cpu_set_t};

    /// The core that this thread is on.
    #[inline]
    pub fn current_core() -> usize {
        // SAFETY: the call has no conditions.
        unsafe { libc::sched_getcpu() as usize }
    }

    /// The core that a thread keeps off, and whether it was allowed that core before.
    #[derive(Default)]
    pub struct Placement(Option<(usize, bool)>);

    impl Placement {
        /// Lets this thread run on any of its cores but `core`, if it has another.
        pub fn avoid(&mut self, core: usize) {
            if self.0.is_some_and(|(avoided, _)| avoided == core) || core >= CPU_SETSIZE as usize {
                return;
            }
            // SAFETY: all zeros is the empty set, the size is the set's, and it has room for the cores.
            unsafe {
                let (mut cores, size) = (std::mem::zeroed(), size_of::<cpu_set_t>());
                if libc::sched_getaffinity(0, size, &mut cores) != 0 {
                    return;
                }
                if let Some((given_up, true)) = self.0 {
                    CPU_SET(given_up, &mut cores);
                }
                let gives_up = CPU_ISSET(core, &cores) && CPU_COUNT(&cores) > 1;
                if gives_up {
                    CPU_CLR(core, &mut cores);
                }
                self.0 = Some((core, gives_up));
                // A refusal costs only speed.
                libc::sched_setaffinity(0, size, &cores);
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod elsewhere {
    pub fn current_core() -> usize {
        0
    }

    #[derive(Default)]
    pub struct Placement(());

    impl Placement {
        pub fn avoid(&mut self, _: usize) {}
    }
}
