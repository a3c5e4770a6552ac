//! Listings with what is known of their arguments, and the ops that run them.

use super::Source;
use super::listing::{Library, Listing, Loop};
use crate::actions::Action;
use crate::task::Task;
use opsmith_ir::{Block, Flow};
use opsmith_model::{Fact, Result, Tensor};
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};

/// Code that is planned once the shapes of its inputs are known. Those are the arguments that are
/// not constants.
pub(super) struct Routine {
    pub listing: Arc<Listing>,
    pub arguments: Vec<Argument>,
    /// Whether it is the round of a loop.
    pub is_repeated: bool,
    /// How many stages of the same function or request come before it.
    pub stage: usize,
    /// Equal for routines that are equal.
    pub key: u64,
}

#[derive(Clone)]
pub(super) enum Argument {
    Constant(Tensor),
    /// The same in each round of a loop.
    Invariant,
    Changing,
}

impl Routine {
    pub fn new(listing: Arc<Listing>, arguments: Vec<Argument>) -> Self {
        let mut hasher = FxHasher::default();
        Arc::as_ptr(&listing).hash(&mut hasher);
        for argument in &arguments {
            match argument {
                Argument::Constant(it) if it.len() <= Fact::MAX_INTS => {
                    it.bytes().hash(&mut hasher)
                }
                Argument::Constant(it) => it.bytes().as_ptr().hash(&mut hasher),
                _ => hasher.write_u8(0),
            }
        }
        Self { listing, arguments, is_repeated: false, stage: 0, key: hasher.finish() }
    }

    /// A routine that has no constant arguments.
    pub fn plain(listing: Arc<Listing>) -> Self {
        let arguments = vec![Argument::Changing; listing.arguments.len()];
        Self::new(listing, arguments)
    }

    /// For each argument that a run passes, whether it is invariant.
    pub fn invariants(&self) -> impl Iterator<Item = bool> {
        let inputs = self.arguments.iter().filter(|it| !matches!(it, Argument::Constant(_)));
        inputs.map(|it| matches!(it, Argument::Invariant))
    }

    /// The registers of the values that a loop changes.
    pub fn changing(&self) -> impl Iterator<Item = usize> {
        self.invariants().enumerate().filter(|it| !it.1).map(|it| it.0)
    }
}

impl PartialEq for Routine {
    fn eq(&self, other: &Self) -> bool {
        let is_same = |pair: (&Argument, &Argument)| match pair {
            (Argument::Constant(a), Argument::Constant(b)) => match a.len() {
                ..=Fact::MAX_INTS => a == b,
                _ => a.shares_elements(b) && a.shape() == b.shape(),
            },
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        };
        self.key == other.key
            && Arc::ptr_eq(&self.listing, &other.listing)
            && self.arguments.iter().zip(&other.arguments).all(is_same)
    }
}

/// How a node runs that fusion cannot see into.
pub(super) enum Opaque {
    /// It is bound in each run, unless its operands are like those of the last.
    Rebound(Mutex<Option<Arc<Rebound>>>),
    /// Its task is ready: a kernel that checks indices only the run knows, or a series of steps.
    Indexed(Box<Task>),
    Action(Action),
    Control(Control),
}

/// A task, and all that was known of the operands that it was prepared for.
pub(super) struct Rebound {
    pub operands: Vec<Fact>,
    pub task: Task,
}

/// An op that runs routines. Their inputs are the node's, after a branch's selector.
pub(super) enum Control {
    Call(Arc<Routine>),
    Branch(Selector, Vec<Arc<Routine>>),
    Loop {
        condition: Arc<Routine>,
        round: Arc<Routine>,
    },
    /// A product of a list's item by a constant. The inputs are the list, the index and the item.
    Ahead(Arc<Routine>),
}

#[derive(Clone, Copy)]
pub(super) enum Selector {
    /// True chooses the first of two branches.
    Condition,
    Index,
}

impl Selector {
    pub fn of(op_name: &str) -> Self {
        if op_name.ends_with("If") { Self::Condition } else { Self::Index }
    }

    pub fn choose(self, selector: &Tensor, branches: usize) -> Result<usize> {
        match self {
            Self::Condition => crate::routines::is_true(selector).map(|holds| usize::from(!holds)),
            Self::Index => {
                let index = crate::actions::int("branch_index", selector)?;
                Ok(usize::try_from(index).unwrap_or(usize::MAX).min(branches - 1))
            }
        }
    }
}

impl Control {
    /// A call or a branch, and the inputs that its node needs.
    pub fn of_functions(
        library: &Library,
        (flow, selector): (Flow<'_>, Selector),
        inputs: Vec<Source>,
    ) -> Result<(Self, Vec<Source>)> {
        let (first, passed) = inputs.split_at(flow.first_argument());
        let arguments: Vec<_> = passed.iter().map(|it| argument(it, Argument::Changing)).collect();
        let routine = |body: Block<'_>| -> Result<_> {
            Ok(Arc::new(Routine::new(library.function(body)?, arguments.clone())))
        };
        let mut routines = flow.bodies().into_iter().map(routine).collect::<Result<Vec<_>>>()?;
        let control = if first.is_empty() {
            Self::Call(routines.remove(0))
        } else {
            Self::Branch(selector, routines)
        };
        let passed = passed.iter().filter(|it| it.register().is_some());
        Ok((control, first.iter().chain(passed).cloned().collect()))
    }

    /// A loop, and the inputs that its node needs. Its outputs are the values that change.
    pub fn of_loop(looped: &Loop, mut inputs: Vec<Source>) -> (Self, Vec<Source>) {
        let arguments = inputs.iter().zip(&looped.is_invariant).map(|(input, &is_invariant)| {
            if is_invariant { argument(input, Argument::Invariant) } else { Argument::Changing }
        });
        let arguments: Vec<_> = arguments.collect();
        let mut is_passed = arguments.iter().map(|it| !matches!(it, Argument::Constant(_)));
        inputs.retain(|_| is_passed.next() == Some(true));
        let condition = Routine::new(Arc::clone(&looped.condition), arguments.clone()).into();
        let round =
            Routine { is_repeated: true, ..Routine::new(Arc::clone(&looped.round), arguments) };
        (Self::Loop { condition, round: round.into() }, inputs)
    }
}

fn argument(source: &Source, otherwise: Argument) -> Argument {
    super::specialize::constant(source).cloned().map_or(otherwise, Argument::Constant)
}
