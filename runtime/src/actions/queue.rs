//! A queue that threads wait on.

use crate::Sizes;
use crate::session::lock;
use opsmith_model::words::count;
use opsmith_model::{DType, Error, ErrorKind, Object, Result, Tensor};
use std::collections::VecDeque;
use std::fmt;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// One tensor for each component.
pub(super) type Element = Vec<Tensor>;

/// What a queue is made for.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Layout {
    pub dtypes: Vec<DType>,
    /// Empty if the components may have any shapes.
    pub shapes: Vec<Sizes>,
    pub capacity: usize,
}

pub(super) struct Queue {
    pub layout: Layout,
    contents: Mutex<Contents>,
    changed: Condvar,
}

#[derive(Default)]
struct Contents {
    elements: VecDeque<Element>,
    /// The threads that wait to add elements, and those that wait to take some. Only the first of
    /// each line acts, so that the elements of one batch stay together.
    adders: VecDeque<u64>,
    takers: VecDeque<u64>,
    tickets: u64,
    is_closed: bool,
    is_cancelled: bool,
}

impl Contents {
    fn ticket(&mut self) -> u64 {
        self.tickets += 1;
        self.tickets
    }

    /// Whether no further element will come.
    fn is_sealed(&self) -> bool {
        self.is_closed && (self.is_cancelled || self.adders.is_empty())
    }
}

impl Object for Queue {}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<a queue of {:?}>", self.layout.dtypes)
    }
}

impl Queue {
    pub fn new(layout: Layout) -> Self {
        Self { layout, contents: Mutex::default(), changed: Condvar::new() }
    }

    pub fn len(&self) -> usize {
        lock(&self.contents).elements.len()
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.contents).is_sealed()
    }

    pub fn close(&self, cancels: bool) {
        let mut contents = lock(&self.contents);
        contents.is_closed = true;
        contents.is_cancelled |= cancels;
        self.changed.notify_all();
    }

    pub fn destroy(&self) {
        self.close(true);
        lock(&self.contents).elements.clear();
    }

    /// Adds the elements as room comes free. After a time-out, those that found room stay.
    pub fn add(&self, elements: Vec<Element>, deadline: Option<Instant>) -> Result<()> {
        let closed = || Err(Error::new(ErrorKind::Closed, "the queue is closed"));
        let (mut contents, mut elements) = (lock(&self.contents), elements.into_iter());
        if contents.is_closed {
            return closed();
        }
        let ticket = contents.ticket();
        contents.adders.push_back(ticket);
        let (mut contents, outcome) = self.wait(contents, deadline, |contents| {
            if contents.is_cancelled {
                return Some(closed());
            }
            let is_first = contents.adders.front() == Some(&ticket);
            let room = self.layout.capacity.saturating_sub(contents.elements.len());
            contents.elements.extend(elements.by_ref().take(if is_first { room } else { 0 }));
            (elements.len() == 0).then_some(Ok(()))
        });
        contents.adders.retain(|&waiting| waiting != ticket);
        self.changed.notify_all();
        outcome
    }

    /// Takes `wanted` elements, or from a closed queue as few as `least`. On an error it takes none.
    pub fn take(
        &self,
        wanted: usize,
        least: usize,
        deadline: Option<Instant>,
    ) -> Result<Vec<Element>> {
        let (mut contents, mut taken) = (lock(&self.contents), Vec::new());
        let ticket = contents.ticket();
        contents.takers.push_back(ticket);
        let (mut contents, outcome) = self.wait(contents, deadline, |contents| {
            let is_first = contents.takers.front() == Some(&ticket);
            if is_first {
                let available = contents.elements.len().min(wanted - taken.len());
                taken.extend(contents.elements.drain(..available));
            }
            match taken.len() {
                len if len == wanted => Some(Ok(())),
                _ if !is_first || !contents.is_sealed() => None,
                len if len >= least => Some(Ok(())),
                len => Some(Err(Error::new(
                    ErrorKind::Closed,
                    format_args!(
                        "the queue is closed, and has {} of {least}",
                        count(len, "element")
                    ),
                ))),
            }
        });
        if outcome.is_err() {
            taken.drain(..).rev().for_each(|element| contents.elements.push_front(element));
        }
        contents.takers.retain(|&waiting| waiting != ticket);
        self.changed.notify_all();
        outcome.map(|()| taken)
    }

    /// Repeats `attempt` after each change, until it has an outcome.
    fn wait<'a>(
        &self,
        mut contents: MutexGuard<'a, Contents>,
        deadline: Option<Instant>,
        mut attempt: impl FnMut(&mut Contents) -> Option<Result<()>>,
    ) -> (MutexGuard<'a, Contents>, Result<()>) {
        loop {
            let before = contents.elements.len();
            if let Some(outcome) = attempt(&mut contents) {
                return (contents, outcome);
            }
            if contents.elements.len() != before {
                self.changed.notify_all();
            }
            contents = match deadline.map(|it| it.checked_duration_since(Instant::now())) {
                None => self.changed.wait(contents).unwrap_or_else(PoisonError::into_inner),
                Some(Some(left)) => {
                    let woken = self.changed.wait_timeout(contents, left);
                    woken.unwrap_or_else(PoisonError::into_inner).0
                }
                Some(None) => {
                    let late = Error::new(ErrorKind::TimedOut, "waiting for the queue timed out");
                    return (contents, Err(late));
                }
            };
        }
    }
}
