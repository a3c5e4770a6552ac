//! The ops that run functions or regions, and how.

use crate::{Block, Definition, Op};
use opsmith_model::{AttrValue, FromAttr, FuncRef};

/// How an op runs other code. Each body is a region of the op, or that of a function.
#[derive(Clone)]
pub enum Flow<'a> {
    /// The body runs once, on the operands.
    Call(Block<'a>),
    /// The first operand chooses the one body that runs, on the others.
    Branch(Vec<Block<'a>>),
    /// The operands go through `body` for as long as `condition` holds for them.
    Loop {
        /// Says whether to go on.
        condition: Block<'a>,
        /// Gives the values for the next round.
        body: Block<'a>,
    },
}

impl<'a> Flow<'a> {
    /// All the bodies. A loop's condition is the first.
    pub fn bodies(&self) -> Vec<Block<'a>> {
        match *self {
            Self::Call(body) => vec![body],
            Self::Branch(ref branches) => branches.clone(),
            Self::Loop { condition, body } => vec![condition, body],
        }
    }

    /// The position of the operand that the functions get as their first argument.
    pub fn first_argument(&self) -> usize {
        usize::from(matches!(self, Self::Branch(_)))
    }
}

enum Manner {
    Call,
    Branch,
    Loop,
}

/// How an op runs its bodies, and the attrs that name their functions; none if it has regions.
fn manner(full_name: &str) -> Option<(Manner, &'static [&'static str])> {
    Some(match full_name {
        "func.call" => (Manner::Call, &["callee"]),
        "tf.LegacyCall" | "tf.PartitionedCall" | "tf.StatefulPartitionedCall" => {
            (Manner::Call, &["f"])
        }
        "tf_executor.graph" | "tf_executor.island" => (Manner::Call, &[]),
        "tf.If" | "tf.StatelessIf" => (Manner::Branch, &["then_branch", "else_branch"]),
        "tf.Case" | "tf.StatelessCase" => (Manner::Branch, &["branches"]),
        "tf.IfRegion" | "tf.CaseRegion" => (Manner::Branch, &[]),
        "tf.While" | "tf.StatelessWhile" => (Manner::Loop, &["cond", "body"]),
        "tf.WhileRegion" => (Manner::Loop, &[]),
        _ => return None,
    })
}

pub(crate) fn is_flow(full_name: &str) -> bool {
    manner(full_name).is_some()
}

fn function_attrs(full_name: &str) -> &'static [&'static str] {
    manner(full_name).map_or(&[], |(_, attrs)| attrs)
}

impl Definition {
    /// Whether it is a call, or a conditional or loop whose bodies are functions.
    pub fn runs_functions(&self) -> bool {
        !function_attrs(self.full_name()).is_empty()
    }
}

impl<'a> Op<'a> {
    /// How it runs other code; `None` if it does not, or if a body is missing.
    #[inline]
    pub fn flow(self) -> Option<Flow<'a>> {
        if self.is_plain() { None } else { self.find_flow() }
    }

    fn find_flow(self) -> Option<Flow<'a>> {
        let (manner, attrs) = manner(self.full_name())?;
        let bodies: Option<Vec<_>> = match attrs {
            [] => self.held().map(|region| region.blocks().next()).collect(),
            _ => self.callees().map(|callee| self.look_up(&callee.name)?.body()).collect(),
        };
        match (manner, bodies?) {
            (Manner::Call, bodies) => bodies.first().copied().map(Flow::Call),
            (Manner::Branch, branches) => Some(Flow::Branch(branches)),
            (Manner::Loop, bodies) => {
                let [condition, body] = bodies.try_into().ok()?;
                Some(Flow::Loop { condition, body })
            }
        }
    }

    /// Whether it is a call, or a conditional or loop whose bodies are functions.
    pub fn runs_functions(self) -> bool {
        !self.is_plain() && !function_attrs(self.full_name()).is_empty()
    }

    /// The functions that it runs, in the order of [`Flow::bodies`].
    pub fn callees(self) -> impl Iterator<Item = &'a FuncRef> {
        let attrs = function_attrs(self.full_name()).iter();
        attrs.filter_map(move |attr| self.stored_attrs().get(attr)).flat_map(functions)
    }

    /// The symbols that its attrs name.
    pub fn references(self) -> impl Iterator<Item = &'a str> {
        self.naming_attrs().flat_map(functions).map(|it| &*it.name)
    }
}

fn functions(value: &AttrValue) -> impl Iterator<Item = &FuncRef> {
    let items =
        if let AttrValue::List(items) = value { items } else { std::slice::from_ref(value) };
    // TensorFlow leaves a name empty for a function that is not given.
    items.iter().filter_map(<&FuncRef>::from_attr).filter(|it| !it.name.is_empty())
}
