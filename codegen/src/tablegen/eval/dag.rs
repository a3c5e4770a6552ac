//! The operators on dags.

use super::fold::{Application, Folded, known};
use super::resolve::Scope;
use super::{Evaluator, Outcome};
use crate::tablegen::operator::Operator;
use crate::tablegen::value::{Form, Place, Type, Value};
use opsmith_model::words::count;

impl<'a> Evaluator<'a> {
    pub(super) fn fold_dag(&mut self, it: Application<'_, 'a>) -> Folded<'a> {
        let Application { operator, operands, ty, at } = it;
        if operator == Operator::Dag {
            return self.zip_dag(it);
        }
        let dag = known!(operands[0].dag());
        let slot = match operator {
            Operator::Con => return self.concatenate_dags(dag, known!(operands[1].dag()), at),
            Operator::GetDagOp | Operator::SetDagOp => 0,
            Operator::GetDagOpName | Operator::SetDagOpName => 1,
            Operator::GetDagArg | Operator::SetDagArg => {
                known!(self.slot_of(dag, operands[1], at)?)
            }
            _ => known!(self.slot_of(dag, operands[1], at)?) + 1,
        };
        match operator {
            Operator::GetDagOp if !dag[0].is_concrete() => Ok(None),
            Operator::GetDagOp => self.coerce(dag[0], ty, operator.name(), at).map(Some),
            Operator::GetDagArg if !self.is_convertible(self.type_of(dag[slot]), ty) => {
                Ok(dag[slot].is_concrete().then_some(Value::Unset))
            }
            Operator::GetDagArg | Operator::GetDagOpName | Operator::GetDagName => {
                Ok(Some(dag[slot]))
            }
            _ => {
                let mut changed = dag.to_vec();
                changed[slot] = operands[operands.len() - 1];
                self.node(Form::Dag, &changed, Type::Dag, at).map(Some)
            }
        }
    }

    /// Where the argument with this position or name is among a dag's operands.
    fn slot_of(&mut self, dag: &[Value<'a>], key: Value<'a>, at: Place) -> Outcome<Option<usize>> {
        let arguments = dag.len() / 2 - 1;
        let position = match key.text() {
            Some(name) => dag[2..].chunks(2).position(|pair| pair[1].text() == Some(name)),
            None => usize::try_from(known!(key.int())).ok().filter(|&it| it < arguments),
        };
        match position {
            Some(position) => Ok(Some(2 + 2 * position)),
            None => {
                let help = format!("it has {}, counted from 0", count(arguments, "argument"));
                self.fail(at, format!("the dag has no argument {}", self.out.brief(key)), help)
            }
        }
    }

    fn concatenate_dags(&mut self, a: &[Value<'a>], b: &[Value<'a>], at: Place) -> Folded<'a> {
        known!((a[0].is_concrete() && b[0].is_concrete()).then_some(()));
        let first_set = |slot: usize| if a[slot] == Value::Unset { b[slot] } else { a[slot] };
        if b[0] != Value::Unset && b[0] != first_set(0) {
            let (a, b) = (self.out.brief(a[0]), self.out.brief(b[0]));
            let message = format!("`!con` joins dags with one operator, not `{a}` and `{b}`");
            return self.fail(at, message, "change one with `!setdagop`".to_owned());
        }
        let joined = [&[first_set(0), first_set(1)], &a[2..], &b[2..]].concat();
        self.node(Form::Dag, &joined, Type::Dag, at).map(Some)
    }

    fn zip_dag(&mut self, Application { operands, at, .. }: Application<'_, 'a>) -> Folded<'a> {
        let length = known!(operands[1].list().or(operands[2].list())).len();
        let unset = vec![Value::Unset; length];
        let column =
            |list: Value<'a>| if list == Value::Unset { Some(&unset[..]) } else { list.list() };
        let (values, names) = (known!(column(operands[1])), known!(column(operands[2])));
        if values.len() != names.len() {
            let message =
                format!("`!dag` has {} but {}", count(length, "value"), count(names.len(), "name"));
            return self.fail(at, message, "write `?` for an argument with no name".to_owned());
        }
        let arguments = values.iter().zip(names).flat_map(|(&value, &name)| [value, name]);
        let dag: Vec<_> = [operands[0], Value::Unset].into_iter().chain(arguments).collect();
        self.node(Form::Dag, &dag, Type::Dag, at).map(Some)
    }

    /// `!foreach` over a dag, which reaches its operator and the dags inside it.
    pub(super) fn map_dag(
        &mut self,
        dag: &[Value<'a>],
        variable: Value<'a>,
        body: Value<'a>,
        at: Place,
    ) -> Outcome<Value<'a>> {
        let mut mapped = dag.to_vec();
        for item in mapped.iter_mut().step_by(2) {
            *item = match item.dag() {
                Some(inner) => self.map_dag(inner, variable, body, at)?,
                None => self.resolve(body, &mut Scope::default().with(variable, *item))?,
            };
        }
        self.node(Form::Dag, &mapped, Type::Dag, at)
    }
}
