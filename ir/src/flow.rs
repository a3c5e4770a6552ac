//! The ops that run functions or regions, and how.

use crate::{Block, Op};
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

impl<'a> Op<'a> {
    /// How it runs other code; `None` if it does not, or if a body is missing.
    pub fn flow(self) -> Option<Flow<'a>> {
        let functions = |attrs: &[&str]| -> Option<Vec<_>> {
            let named = attrs.iter().filter_map(|attr| self.stored_attrs().get(attr));
            named.flat_map(symbols).map(|name| self.look_up(name)?.body()).collect()
        };
        let regions = || self.held().map(|it| it.blocks().next()).collect::<Option<Vec<_>>>();
        let call = |bodies: Vec<_>| bodies.first().copied().map(Flow::Call);
        let repeat = |bodies: Vec<_>| {
            bodies.try_into().ok().map(|[condition, body]: [_; 2]| Flow::Loop { condition, body })
        };
        match self.full_name() {
            "func.call" => call(functions(&["callee"])?),
            "tf.LegacyCall" | "tf.PartitionedCall" | "tf.StatefulPartitionedCall" => {
                call(functions(&["f"])?)
            }
            "tf_executor.graph" | "tf_executor.island" => call(regions()?),
            "tf.If" | "tf.StatelessIf" => {
                functions(&["then_branch", "else_branch"]).map(Flow::Branch)
            }
            "tf.Case" | "tf.StatelessCase" => functions(&["branches"]).map(Flow::Branch),
            "tf.IfRegion" | "tf.CaseRegion" => regions().map(Flow::Branch),
            "tf.While" | "tf.StatelessWhile" => repeat(functions(&["cond", "body"])?),
            "tf.WhileRegion" => repeat(regions()?),
            _ => None,
        }
    }

    /// The symbols that its attrs name.
    pub fn references(self) -> impl Iterator<Item = &'a str> {
        self.stored_attrs().iter().flat_map(|(_, value)| symbols(value))
    }
}

fn symbols(value: &AttrValue) -> impl Iterator<Item = &str> {
    let items =
        if let AttrValue::List(items) = value { items } else { std::slice::from_ref(value) };
    let names = items.iter().filter_map(<&FuncRef>::from_attr).map(|func| &*func.name);
    // TensorFlow leaves a name empty for a function that is not given.
    names.filter(|name| !name.is_empty())
}
