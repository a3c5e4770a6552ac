//! Checking a rewrite.

use super::{BOOL, Checker, Kind, find};
use crate::compose::{OpCall, Rewrite};
use crate::{Expr, Fault, Trait};

impl<'a> Checker<'a> {
    pub(super) fn rewrite(&mut self, rewrite: &'a Rewrite) -> Result<(), Fault> {
        let own = |call: &OpCall| {
            find(self.library, self.def, call).is_some_and(|it| std::ptr::eq(it, self.def))
        };
        let (Expr::Op(root), true) = (&rewrite.pattern, rewrite.pattern.calls().any(own)) else {
            let message = format!("the pattern must be a call, with `{}` in it", self.def.name);
            return Err(self.fault(message, "put the rewrite after an op that it matches"));
        };
        self.pattern(&rewrite.pattern)?;
        let Some(root) = self.callee(root)? else { return Ok(()) };
        self.subject = root;
        self.alike(Kind::Tensor(BOOL), &rewrite.guard)?;
        self.expect_all(&rewrite.replacement, &root.outputs, "output")
    }

    fn pattern(&mut self, pattern: &'a Expr) -> Result<(), Fault> {
        match pattern {
            Expr::Int(_) | Expr::Float(_) | Expr::Bool(_) | Expr::String(_) | Expr::Unknown => {}
            Expr::Name(name) => self.variables.push((name, Kind::Unknown)),
            Expr::List(_) => {}
            Expr::Op(call) => {
                if self.callee(call)?.is_some_and(|it| it.has(Trait::Stateful)) {
                    let message = format!("`{}` is stateful", call.name);
                    return Err(self.fault_at(&call.name, message, "no rewrite may remove it"));
                }
                let bare = call.attrs.iter().filter(|(_, value)| value.is_none());
                self.variables.extend(bare.map(|(name, _)| (&**name, Kind::Unknown)));
            }
            _ => {
                let help = "a pattern is made of calls of ops, names, `_` and constants";
                let message = format!("a pattern cannot hold `{pattern}`");
                return Err(self.fault_in(pattern, message, help));
            }
        }
        pattern.children().try_for_each(|inner| self.pattern(inner))
    }
}
