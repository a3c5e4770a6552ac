//! Limits on all that a composite body expands to.

use super::OpCall;
use crate::{Fault, OpDef, Place};
use std::ops::Deref;

/// The most composite ops that may be inside one another.
const MAX_CALL_DEPTH: usize = 16;
/// The most that the depths of their bodies may add up to.
const MAX_DEPTH: usize = 192;
/// The most parts that a body may have, with those of the bodies that it calls.
const MAX_PARTS: usize = 10_000;

/// Refuses a composite op that calls itself, or whose expansion is past a limit. `callee` finds
/// the op that a call in some op's body means.
pub fn check_reach<D: Deref<Target = OpDef>>(
    root: &D,
    callee: &impl Fn(&D, &OpCall) -> Option<D>,
) -> Result<(), Fault> {
    Reach { callee, path: Vec::new(), parts: 0 }.visit(root, 0)
}

struct Reach<'a, F> {
    callee: &'a F,
    /// The full names of the ops whose bodies are open, outermost first.
    path: Vec<String>,
    parts: usize,
}

impl<F> Reach<'_, F> {
    fn visit<D: Deref<Target = OpDef>>(&mut self, def: &D, depth: usize) -> Result<(), Fault>
    where
        F: Fn(&D, &OpCall) -> Option<D>,
    {
        let Some(body) = &def.composite else { return Ok(()) };
        let (name, depth) = (def.full_name(), depth + body.depth());
        if let Some(first) = self.path.iter().position(|open| *open == name) {
            let cycle = self.path[first..].join(" calls ");
            let help = "a body cannot recurse; to mean TensorFlow's op, write `tf::` before it";
            let message = format!("the body never ends: {cycle} calls {name}");
            return Err(Fault::new(Place::Body, message).help(help.to_owned()));
        }
        self.path.push(name);
        self.parts += body.parts().count();
        let limits = [
            (self.path.len(), MAX_CALL_DEPTH, "composite ops inside one another"),
            (depth, MAX_DEPTH, "levels of expressions"),
            (self.parts, MAX_PARTS, "parts"),
        ];
        if let Some((_, limit, what)) = limits.iter().find(|(found, limit, _)| found > limit) {
            let message = format!("the body expands past the limit of {limit} {what}");
            let help = "build a graph of this size with the ops' builders";
            return Err(Fault::new(Place::Body, message).help(help.to_owned()));
        }
        for call in body.calls() {
            if let Some(callee) = (self.callee)(def, call) {
                let visited = self.visit(&callee, depth);
                visited.map_err(|fault| fault.at_use(&call.name, def, Place::Body))?;
            }
        }
        self.path.pop();
        Ok(())
    }
}
