//! Reads a bang operator: checks its operands and works out its type.

use super::{Evaluator, Outcome, Values};
use crate::tablegen::operator::{Operand, Operator};
use crate::tablegen::tree::{Rule, Syntax};
use crate::tablegen::value::{Form, Place, Type, Value};
use opsmith_model::words::{count, did_you_mean};
use smallvec::SmallVec;

impl<'a> Evaluator<'a> {
    pub(super) fn operation(
        &mut self,
        syntax: Syntax<'a>,
        expected: Type<'a>,
    ) -> Outcome<Value<'a>> {
        let (mut children, at) = (syntax.children(), self.at(syntax));
        let name = children.required();
        let Some(operator) = Operator::from_name(name.text()) else {
            let help = did_you_mean(name.text(), Operator::NAMES);
            return self.fail(self.at(name), format!("unknown operator `{}`", name.text()), help);
        };
        let subject = match children.optional(Rule::type_name) {
            Some(ty) => self.read_type(ty)?,
            None if operator.needs_type() => {
                let help = format!("write `{}<Type>(...)`", operator.name());
                return self.fail(self.at(name), "this operator needs a type".into(), help);
            }
            None => Type::Any,
        };
        let written = self.clauses(operator, children, at)?;
        let mut operands = self.scoped(|this| this.operands(operator, &written, expected))?;
        self.fill_in_operands(operator, &mut operands, at)?;
        self.check_operands(operator, &operands, &written, at)?;
        let ty = self.result_type(operator, &operands, subject, at)?;
        if operator.chains() {
            let last = operands[operands.len() - 1];
            let mut earlier = operands.into_iter().rev().skip(1);
            return earlier
                .try_fold(last, |right, left| self.apply(operator, &[left, right], ty, at));
        }
        self.build(Form::Operation(operator, self.arena.alloc(subject)), &operands, ty, at)
    }

    /// The syntax of each operand. `!cond` has them in pairs, and no other operator does.
    fn clauses(
        &mut self,
        operator: Operator,
        children: impl Iterator<Item = Syntax<'a>>,
        at: Place,
    ) -> Outcome<SmallVec<[Syntax<'a>; 4]>> {
        let mut written = SmallVec::new();
        let mut is_regular = true;
        for (index, child) in children.enumerate() {
            let is_consequence = child.rule() == Rule::consequence;
            is_regular &= is_consequence == (operator == Operator::Cond && index % 2 == 1);
            written.push(if is_consequence { child.first() } else { child });
        }
        if is_regular && (operator != Operator::Cond || written.len() % 2 == 0) {
            return Ok(written);
        }
        let help = "`!cond` takes `condition: value` pairs; other operators take values".to_owned();
        self.fail(at, format!("these operands do not suit `{}`", operator.name()), help)
    }

    fn operands(
        &mut self,
        operator: Operator,
        written: &[Syntax<'a>],
        expected: Type<'a>,
    ) -> Outcome<Values<'a>> {
        let mut operands = Values::new();
        match (operator, written) {
            (Operator::Foreach | Operator::Filter, &[name, sequence, body]) => {
                let sequence = self.value(sequence, Type::Any)?;
                let ty = self.type_of(sequence);
                let variable =
                    self.loop_variable(name, if ty == Type::Dag { ty } else { ty.item() })?;
                operands.extend([variable, sequence, self.value(body, expected.item())?]);
            }
            (Operator::Foldl, &[start, list, total, item, body]) => {
                let (start, list) = (self.value(start, expected)?, self.value(list, Type::Any)?);
                let total = self.loop_variable(total, self.type_of(start))?;
                let item = self.loop_variable(item, self.type_of(list).item())?;
                operands.extend([start, list, total, item, self.value(body, self.type_of(start))?]);
            }
            (Operator::Foreach | Operator::Filter | Operator::Foldl, _) => {
                operands.resize(written.len(), Value::Unset)
            }
            _ => {
                let passes_type_on = matches!(
                    operator,
                    Operator::If | Operator::Cond | Operator::ListConcat | Operator::ListRemove
                );
                let mut expected = if passes_type_on { expected } else { Type::Any };
                for &syntax in written {
                    operands.push(self.value(syntax, expected)?);
                    if operator == Operator::ListConcat {
                        expected = self.common_type(operands.iter().copied(), self.at(syntax))?;
                    }
                }
            }
        }
        Ok(operands)
    }

    fn loop_variable(&mut self, syntax: Syntax<'a>, ty: Type<'a>) -> Outcome<Value<'a>> {
        let name = self.plain_name(syntax)?;
        let variable = self.new_local(name, ty, self.at(syntax))?;
        self.names.locals.push((name, variable));
        Ok(variable)
    }

    /// The identifier that a value consists of.
    pub(super) fn plain_name(&mut self, value: Syntax<'a>) -> Outcome<&'a str> {
        match value.first() {
            name if name.rule() == Rule::identifier && name.range() == value.range() => {
                Ok(name.text())
            }
            _ => self.fail(self.at(value), "expected a name".into(), None),
        }
    }

    fn fill_in_operands(
        &mut self,
        operator: Operator,
        operands: &mut Values<'a>,
        at: Place,
    ) -> Outcome {
        match (operator, &operands[..]) {
            (Operator::Substr, [_, _]) => operands.push(Value::Int(i64::MAX)),
            (Operator::Find, [_, _]) => operands.push(Value::Int(0)),
            (Operator::Instances, []) => operands.push(self.string(".*")),
            (Operator::Range, [_, _]) => operands.push(Value::Int(1)),
            (Operator::Range, &[mut end]) => {
                if let Type::List(_) = self.type_of(end) {
                    end = self.apply(Operator::Size, &[end], Type::Int, at)?;
                }
                *operands = Values::from_slice(&[Value::Int(0), end, Value::Int(1)]);
            }
            _ => {}
        }
        Ok(())
    }

    fn check_operands(
        &mut self,
        operator: Operator,
        operands: &[Value<'a>],
        written: &[Syntax<'a>],
        at: Place,
    ) -> Outcome {
        let wanted = operator.operands();
        let repeats = operator.chains() || operator == Operator::Cond;
        if operands.len() != wanted.len() && !(repeats && operands.len() > wanted.len()) {
            let (name, wanted) = (operator.name(), count(wanted.len(), "operand"));
            let more = if repeats { " or more" } else { "" };
            return self.fail(
                at,
                format!("`{name}` takes {wanted}{more}, but has {}", written.len()),
                None,
            );
        }
        for (index, (&value, &operand)) in operands.iter().zip(wanted.iter().cycle()).enumerate() {
            if !self.fits(self.type_of(value), operand) {
                let at = written.get(index).map_or(at, |&it| self.at(it));
                self.check_operand(value, operand, &format!("`{}`", operator.name()), at)?;
            }
        }
        Ok(())
    }

    fn result_type(
        &mut self,
        operator: Operator,
        operands: &[Value<'a>],
        subject: Type<'a>,
        at: Place,
    ) -> Outcome<Type<'a>> {
        use Operator::*;
        let all = operands.iter().copied();
        let (first, last) = (self.type_of(operands[0]), self.type_of(operands[operands.len() - 1]));
        Ok(match operator {
            Add | Sub | Mul | Div | And | Or | Xor | Shl | Sra | Srl | Not | LogTwo | IsA
            | Exists | Initialized | Find | Size | Empty => Type::Int,
            Eq | Ne | Lt | Le | Gt | Ge
                if self.fits(first, Operand::Int) && self.fits(last, Operand::Int) =>
            {
                Type::Bit
            }
            Eq | Ne | Lt | Le | Gt | Ge => self.common_type(all, at).map(|_| Type::Bit)?,
            Match => Type::Bit,
            Repr | StrConcat | Interleave | Substr | ToLower | ToUpper | GetDagName
            | GetDagOpName => Type::String,
            Con | Dag | SetDagOp | SetDagOpName | SetDagArg | SetDagName => Type::Dag,
            Range | Through => Type::List(&Type::Int),
            GetDagOp if subject == Type::Any => Type::Record(&[]),
            Cast | GetDagOp | GetDagArg => subject,
            Instances => self.list_type(subject),
            If => self.common_type(all.skip(1), at)?,
            Cond => self.common_type(all.skip(1).step_by(2), at)?,
            ListConcat | ListRemove => self.common_type(all, at)?,
            Subst => last,
            Head | Item => first.item(),
            ListFlatten if matches!(first.item(), Type::List(_)) => first.item(),
            Tail | Slice | ListFlatten => first,
            ListSplat => self.list_type(first),
            Foreach if self.type_of(operands[1]) == Type::Dag => Type::Dag,
            Foreach => self.list_type(last),
            Filter => self.type_of(operands[1]),
            Foldl if first.is_open_list() => last,
            Foldl if self.is_convertible(last, first) => first,
            Foldl => self.common_type([operands[0], operands[4]], at)?,
        })
    }
}
