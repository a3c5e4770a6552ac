//! Matching operands against their shape patterns.

use super::eval::{Scope, Variable};
use super::{ShapeContext, Value};
use crate::shape::merge_dim;
use crate::{Dims, Error, Expr, Result, Shape, Side, ensure};

impl<'a> Scope<'a> {
    /// Gives each dimension's name its value, or says which operand does not fit.
    pub fn matching(cx: ShapeContext<'a>) -> Result<Self> {
        let mut scope = Self { cx, variables: Default::default() };
        // A computed dimension such as `2 * n` may use a name that a later input gives.
        for computed in [false, true] {
            for (input, operands) in cx.def.inputs.iter().zip(cx.groups.ranges()) {
                let Some(pattern) = &input.shape else { continue };
                let Some(pattern @ Expr::List(items)) = scope.chosen(pattern)? else { continue };
                if computed && items.iter().all(is_plain) {
                    continue;
                }
                for operand in operands {
                    if !scope.match_operand(items, operand, computed)? {
                        return Err(scope.mismatch(pattern, operand));
                    }
                }
            }
        }
        Ok(scope)
    }

    fn match_operand(&mut self, items: &'a [Expr], operand: usize, computed: bool) -> Result<bool> {
        let Some(mut dims) = self.cx.operands[operand].ty.shape().dims() else { return Ok(true) };
        let fixed = items.iter().filter(|item| !matches!(item, Expr::Spread(_))).count();
        if dims.len() < fixed || (fixed == items.len() && dims.len() > fixed) {
            return Ok(false);
        }
        let spread = dims.len() - fixed;
        for item in items {
            let is_spread = matches!(item, Expr::Spread(_));
            let found = dims.split_off(..if is_spread { spread } else { 1 }).unwrap_or_default();
            if is_plain(item) == computed {
                continue;
            }
            let expr = item.unspread();
            let wanted = self.eval(expr)?;
            let merged = match is_spread {
                true => wanted.dims().merge(&Shape(Some(found.into()))).map(Value::Dims),
                false => merge_dim(wanted.int(), found[0]).map(Value::from),
            };
            match (merged, expr) {
                (None, _) => return Ok(false),
                (Some(value), Expr::Name(name)) => self.assign(name, value, operand),
                _ => {}
            }
        }
        Ok(true)
    }

    fn assign(&mut self, name: &'a str, value: Value<'a>, operand: usize) {
        match self.variables.iter_mut().find(|variable| variable.name == name) {
            Some(variable) => variable.value = value,
            None => self.variables.push(Variable { name, value, origin: Some(operand) }),
        }
    }

    #[cold]
    fn mismatch(mut self, pattern: &'a Expr, operand: usize) -> Error {
        self.variables.retain(|variable| variable.origin != Some(operand));
        let mut message = format!("{}, but must be {pattern}", self.describe(operand));
        if let Ok(Value::Dims(wanted)) = self.eval(pattern)
            && wanted.dims().is_some_and(|dims| dims.iter().any(Option::is_some))
            && wanted.to_string() != pattern.to_string()
        {
            message += &format!(" = {wanted}");
        }
        let used = |name: &str| pattern.any(&|part| matches!(part, Expr::Name(it) if it == name));
        let mut origins: Vec<_> =
            self.variables.iter().filter(|it| used(it.name)).filter_map(|it| it.origin).collect();
        origins.dedup();
        for origin in origins {
            message += &format!(", as {}", self.describe(origin));
        }
        Error::invalid(message)
    }

    fn describe(&self, operand: usize) -> String {
        let name = self.cx.def.value_name(Side::Input, self.cx.groups, operand);
        format!("{name} has shape {}", self.cx.operands[operand].ty.shape())
    }

    /// The shape of `pattern` with a 1 for each dimension of `output` that it does not name;
    /// `None` unless all of its items stand in `output`.
    pub fn align(&self, pattern: &'a Expr, output: &'a Expr) -> Result<Option<Shape>> {
        let (Some(Expr::List(items)), Some(Expr::List(targets))) =
            (self.chosen(pattern)?, self.chosen(output)?)
        else {
            return Ok(None);
        };
        let Some(named) = line_up(items, targets)? else { return Ok(None) };
        let mut dims = Dims::new();
        for (target, named) in targets.iter().zip(named) {
            let sizes = self.eval(target.unspread())?.dims().0.unwrap_or_default();
            dims.extend(sizes.into_iter().map(|size| if named { size } else { Some(1) }));
        }
        Ok(Some(Shape(Some(dims))))
    }
}

/// Says which of `targets` the `items` name; `None` unless they name only those.
pub(super) fn line_up(items: &[Expr], targets: &[Expr]) -> Result<Option<Vec<bool>>> {
    let is_named = |item: &Expr| item.any(&|part| matches!(part, Expr::Name(_)));
    // A dimension of size 1 is the same wherever it stands.
    let sized = items.iter().filter(|&item| *item != Expr::Int(1));
    if !sized.clone().all(|item| is_named(item) && targets.contains(item)) {
        let lands_well = |(at, item): (usize, &Expr)| {
            let mut places = (0..targets.len()).filter(|&it| targets[it] == *item).peekable();
            places.peek().is_none()
                || places.any(|it| extent(&targets[it..]) == extent(&items[at..]))
        };
        let are_in_place = items.iter().enumerate().filter(|it| is_named(it.1)).all(lands_well);
        ensure!(are_in_place, "this shape broadcasts from its end, which moves a named dimension");
        return Ok(None);
    }
    let mut remaining = sized.rev().peekable();
    let mut named: Vec<_> =
        targets.iter().rev().map(|it| remaining.next_if_eq(&it).is_some()).collect();
    named.reverse();
    ensure!(remaining.peek().is_none(), "a body cannot reorder or repeat dimensions");
    Ok(Some(named))
}

/// What decides the rank of some items: their number, and those that are spread.
fn extent(items: &[Expr]) -> (usize, Vec<&Expr>) {
    (items.len(), items.iter().filter(|item| matches!(item, Expr::Spread(_))).collect())
}

/// Whether an item of a pattern can be matched without computing anything.
fn is_plain(item: &Expr) -> bool {
    matches!(item.unspread(), Expr::Name(_) | Expr::Int(_) | Expr::Unknown)
}
