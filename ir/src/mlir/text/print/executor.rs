//! Printing `tf_executor` graphs, whose control edges become tokens.

use super::{Printer, own_entries};
use crate::graph::executor::{FETCH, GRAPH, ISLAND, YIELD, is_node};
use crate::mlir::text::flow::Form;
use crate::mlir::text::parse::Entries;
use crate::mlir::text::tensorflow::take;
use crate::mlir::{Attribute, MlirType, Quoted};
use crate::{Builtin, Op, OpId, ValueId};
use opsmith_model::words::commas;
use opsmith_model::{AttrValue, Result, Type};

impl<'a> Printer<'a> {
    /// Prints the body of a function whose ops only edges order.
    pub(super) fn executor_graph(
        &mut self,
        mut nodes: impl Iterator<Item = Op<'a>>,
        returned: &[ValueId],
        awaited: &[OpId],
    ) -> Result<()> {
        let len = returned.len();
        let (results, names) = match len {
            0 => (String::new(), Vec::new()),
            1 => ("%results = ".into(), vec!["%results".into()]),
            _ => (
                format!("%results:{len} = "),
                (0..len).map(|at| format!("%results#{at}")).collect(),
            ),
        };
        self.line(format_args!("{results}{GRAPH} "));
        self.braced(|printer| {
            nodes.try_for_each(|node| printer.node(node))?;
            printer.line(FETCH);
            let (names, types) = printer.inputs(returned, awaited)?;
            printer.typed_list(names, types);
            Ok(())
        })?;
        self.line(Builtin::Return.full_name());
        let types = self.types(returned.to_vec())?;
        self.typed_list(names, types);
        Ok(())
    }

    /// Prints a `graph`, `fetch` or `yield` in its custom form, if it is well formed.
    pub(super) fn executor_op(&mut self, op: Op<'a>) -> Result<bool> {
        let name = op.full_name();
        match op.children().next_back() {
            Some(end) if name == GRAPH && end.full_name() == FETCH => {
                self.put(format_args!("{GRAPH} "));
                self.braced(|printer| {
                    op.children().try_for_each(|it| {
                        if it.id() == end.id() { printer.op(it) } else { printer.node(it) }
                    })
                })?;
            }
            None if name == FETCH || name == YIELD => {
                self.put(name);
                let (names, types) = self.inputs(op.operands(), op.controls())?;
                self.typed_list(names, types);
            }
            _ => return Ok(false),
        }
        self.attributes("", own_entries(op)?);
        Ok(true)
    }

    /// The names and the types of values, and then of the tokens of ops.
    fn inputs(&mut self, data: &[ValueId], awaited: &[OpId]) -> Result<(Vec<String>, Vec<String>)> {
        let (mut names, mut types) = (self.names(data), self.types(data.to_vec())?);
        names.extend(awaited.iter().map(|&op| self.token(op)));
        types.resize(names.len(), MlirType::try_from(&Type::Control)?.to_string());
        Ok((names, types))
    }

    fn token(&mut self, op: OpId) -> String {
        format!("%c{}", self.ops.of(op))
    }

    /// Prints an op of a graph.
    fn node(&mut self, op: Op<'a>) -> Result<()> {
        let is_wrapped = !is_node(op.full_name());
        let has_token = is_wrapped || op.results().len() > op.data_results().len();
        let names =
            commas(self.results_name(op).into_iter().chain(has_token.then(|| self.token(op.id()))));
        self.line(if names.is_empty() { names } else { names + " = " });
        if is_wrapped || op.full_name() == ISLAND {
            self.island(op)?;
        } else {
            self.flow(op)?;
        }
        if op.full_name() != ISLAND {
            let (kind, name) = (format!("{}:", op.op_name()), op.name());
            self.put(format_args!(
                " loc(fused[{}, {}])",
                Quoted(kind.as_bytes()),
                Quoted(name.as_bytes())
            ));
        }
        Ok(())
    }

    fn island(&mut self, op: Op<'a>) -> Result<()> {
        self.put(ISLAND);
        if !op.controls().is_empty() {
            let tokens = commas(op.controls().iter().map(|&control| self.token(control)));
            self.put(format_args!("({tokens})"));
        }
        match op.regions() {
            &[body] if op.full_name() == ISLAND => {
                self.put(' ');
                self.region(body, false)?;
                self.attributes("", own_entries(op)?);
                Ok(())
            }
            // Only the custom form of a graph has tokens.
            [_] if op.full_name() == GRAPH => {
                self.put(' ');
                self.braced(|printer| {
                    let len = op.results().len();
                    let names: Vec<_> =
                        (0..len).map(|at| format!("%g{}_{at}", printer.ops.of(op.id()))).collect();
                    printer.line(if len == 0 { String::new() } else { commas(&names) + " = " });
                    printer.executor_op(op)?;
                    printer.line(YIELD);
                    let types = printer.types(op.results())?;
                    printer.typed_list(names, types);
                    Ok(())
                })
            }
            _ => {
                self.put(" wraps ");
                self.generic(op)
            }
        }
    }

    /// Prints an op of TensorFlow 1 control flow.
    fn flow(&mut self, op: Op<'a>) -> Result<()> {
        let (mut names, inputs) = self.inputs(op.operands(), op.controls())?;
        let (results, mut attrs) = (self.types(op.results())?, own_entries(op)?);
        let spelled_out = format!("({}) -> ({})", commas(&inputs), commas(&results));
        let form = Form::named(op.full_name());
        let ty = match form {
            Some(form) => {
                self.one_type(op, form)?.or(form.may_spell_out().then(|| spelled_out.clone()))
            }
            None => None,
        };
        let (Some(form), Some(ty)) = (form, ty) else {
            self.put(format_args!("{}({})", Quoted(op.full_name().as_bytes()), commas(names)));
            self.attributes("", attrs);
            self.put(format_args!(" : {spelled_out}"));
            return Ok(());
        };
        self.put(op.full_name());
        if form == Form::Sink {
            self.put(format_args!(" [{}]", names.remove(0)));
        }
        let tokens = if form == Form::SwitchN { names.split_off(2) } else { Vec::new() };
        if !names.is_empty() {
            self.put(format_args!(" {}", commas(names)));
        }
        if form == Form::SwitchN {
            take(&mut attrs, "num_outs");
            self.put(format_args!(" of {}", op.data_results().len()));
            if !tokens.is_empty() {
                self.put(format_args!(" ({})", commas(tokens)));
            }
        } else if form == Form::Enter {
            self.frame(op, &mut attrs);
        }
        if form != Form::ControlTrigger {
            self.put(format_args!(" : {ty}"));
        }
        self.attributes("", attrs);
        Ok(())
    }

    /// The type from which all of the op's types follow, if there is one.
    fn one_type(&mut self, op: Op<'a>, form: Form) -> Result<Option<String>> {
        let mut values = op.results().map(|it| it.id()).chain(op.operands().last().copied());
        let Some(data) = values.next() else { return Ok(None) };
        let (operands, results) =
            form.types(self.graph.written_type(data)?.clone(), op.data_results().len());
        let is_handle = op.operands().iter().any(|it| self.handles.contains_key(it));
        let follows =
            operands.iter().eq(op.operand_types()?) && results.iter().eq(op.result_types()?);
        (follows && !is_handle).then(|| self.ty(data)).transpose()
    }

    fn frame(&mut self, op: Op<'a>, attrs: &mut Entries) {
        let name = take(attrs, "frame_name").unwrap_or(Attribute::String("".into()));
        self.put(format_args!(" frame {name}"));
        if let Some(AttrValue::Int(iterations)) = op.stored_attrs().get("parallel_iterations") {
            self.put(format_args!(" parallel_iterations {iterations}"));
        }
        if op.stored_attrs().get("is_constant") == Some(&true.into()) {
            self.put(" constant");
        }
        attrs.retain(|(name, _)| name != "parallel_iterations" && name != "is_constant");
    }
}
