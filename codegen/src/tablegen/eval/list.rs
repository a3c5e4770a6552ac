//! The operators on lists.

use super::fold::{Application, Folded, compare, known};
use super::resolve::Scope;
use super::{Evaluator, Values};
use crate::tablegen::operator::Operator;
use crate::tablegen::value::{Form, Type, Value};

impl<'a> Evaluator<'a> {
    pub(super) fn fold_new_list(
        &mut self,
        Application { operator, operands, ty, at }: Application<'_, 'a>,
    ) -> Folded<'a> {
        let second = i128::from(known!(operands[1].int()));
        if operator == Operator::ListSplat {
            let Ok(count) = usize::try_from(second) else {
                return self.fail(at, format!("a list cannot have {second} items"), None);
            };
            self.spend(count)?;
            return self.list(&vec![operands[0]; count], self.type_of(operands[0]), at).map(Some);
        }
        let start = i128::from(known!(operands[0].int()));
        let (end, step) = match operands.get(2) {
            Some(step) => (second, known!(step.int()).into()),
            None if start <= second => (second + 1, 1),
            None => (second - 1, -1),
        };
        if step == 0 {
            return self.fail(at, "the step of a `!range` cannot be 0".into(), None);
        }
        let count = ((end - start + step - i128::signum(step)) / step).max(0);
        self.spend(count.try_into().unwrap_or(usize::MAX))?;
        let items: Vec<_> =
            (0..count).map(|index| Value::Int((start + index * step) as i64)).collect();
        self.node(Form::List, &items, ty, at).map(Some)
    }

    pub(super) fn fold_list(
        &mut self,
        Application { operator, operands, ty, at }: Application<'_, 'a>,
    ) -> Folded<'a> {
        let items = known!(operands[0].list());
        let item = |index: Value| items.get(usize::try_from(index.int()?).ok()?).copied();
        let own_type = self.type_of(operands[0]);
        let (result, ty) = match operator {
            // An index out of range waits, since it may be in a branch that is never taken.
            Operator::Head => return Ok(items.first().copied()),
            Operator::Item => return Ok(item(operands[1])),
            Operator::Tail => (known!(items.get(1..)).to_vec(), own_type),
            Operator::Slice => {
                (known!(known!(operands[1].list()).iter().map(|&it| item(it)).collect()), own_type)
            }
            Operator::ListConcat => {
                let ty = if own_type.item() == Type::Any { ty } else { own_type };
                ([items, known!(operands[1].list())].concat(), ty)
            }
            Operator::ListRemove => {
                let unwanted = known!(operands[1].list());
                known!(operands.iter().all(|it| it.is_concrete()).then_some(()));
                self.spend(items.len() * unwanted.len() / 4)?;
                let is_kept = |a: &Value| {
                    unwanted.iter().all(|&b| compare(Operator::Eq, *a, b) != Some(true))
                };
                (items.iter().copied().filter(is_kept).collect(), own_type)
            }
            _ if matches!(own_type.item(), Type::List(_)) => {
                let lists: Vec<_> = known!(items.iter().map(|it| it.list()).collect());
                (lists.concat(), own_type.item())
            }
            _ => return Ok(Some(operands[0])),
        };
        self.node(Form::List, &result, ty, at).map(Some)
    }

    pub(super) fn fold_loop(&mut self, it: Application<'_, 'a>) -> Folded<'a> {
        let (sequence, body) = (it.operands[1], it.operands[it.operands.len() - 1]);
        if let &[mut total, _, accumulator, variable, _] = it.operands {
            for &item in known!(sequence.list()) {
                self.spend(1)?;
                total = self.resolve(
                    body,
                    &mut Scope::default().with(accumulator, total).with(variable, item),
                )?;
            }
            return Ok(Some(total));
        }
        let variable = it.operands[0];
        if let Some(dag) = sequence.dag() {
            return self.map_dag(dag, variable, body, it.at).map(Some);
        }
        let mut results = Values::new();
        for &item in known!(sequence.list()) {
            self.spend(1)?;
            let result = self.resolve(body, &mut Scope::default().with(variable, item))?;
            if it.operator == Operator::Foreach {
                results.push(result);
            } else if known!(result.int()) != 0 {
                results.push(item);
            }
        }
        self.node(Form::List, &results, it.ty, it.at).map(Some)
    }
}
