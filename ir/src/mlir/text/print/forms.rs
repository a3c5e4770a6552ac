//! Printing the custom forms.

use super::{Printer, dictionary, entries, result_list};
use crate::mlir::text::executor::MAIN;
use crate::mlir::text::parse::Entries;
use crate::mlir::text::tensorflow::{self, take};
use crate::mlir::{Attribute, MlirType, Name};
use crate::{Builtin, Op};
use opsmith_model::words::commas;
use opsmith_model::{AttrValue, Error, Result, Type};

impl<'a> Printer<'a> {
    /// Prints the program's own module. A GraphDef's nodes go into a function, as in TensorFlow.
    pub(super) fn program(&mut self) -> Result<()> {
        let graph = self.graph;
        let is_node = |op: &Op| op.symbol().is_none() && op.builtin() != Some(Builtin::Module);
        let needs_graph = |op: Op| {
            let is_placed = !op.controls().is_empty() || !op.device().is_empty();
            is_placed || op.is_executor() || op.full_name().starts_with(tensorflow::PREFIX)
        };
        let is_graph_def = graph.top_level().any(needs_graph);
        self.line("");
        self.module_head(entries(&tensorflow::module_attrs(&graph.carried, is_graph_def), None)?);
        self.braced(|printer| {
            if is_graph_def {
                let name = MAIN.into_iter().find(|name| graph.symbol(None, name).is_none());
                let name =
                    name.ok_or_else(|| Error::invalid("the symbol `opsmith.main` is reserved"))?;
                printer.line(format_args!("func.func @{name}() "));
                let nodes = graph.top_level().filter(is_node);
                printer.apart(|it| it.braced(|it| it.executor_graph(nodes, &[], &[])))?;
            }
            let mut others = graph.top_level().filter(|op| !(is_graph_def && is_node(op)));
            others.try_for_each(|op| printer.op(op))
        })
    }

    /// Prints an op in its custom form, if it has one that can hold all of it.
    pub(super) fn custom(&mut self, op: Op<'a>) -> Result<bool> {
        if op.is_executor() {
            return self.executor_op(op);
        }
        let Some(builtin) = op.builtin().filter(|_| op.is_bound() && op.device().is_empty()) else {
            return Ok(false);
        };
        let mut attrs = entries(op.stored_attrs(), None)?;
        match (builtin, op.regions(), op.stored_attrs().get("callee")) {
            (Builtin::Module, &[body], _) => {
                self.module_head(attrs);
                self.apart(|printer| printer.region(body, false))?;
            }
            (Builtin::Function, [_], _) if op.symbol().is_some() => {
                self.apart(|printer| printer.function(op, attrs))?;
            }
            (Builtin::Return, [], _) => {
                self.put(Builtin::Return.full_name());
                self.attributes("", attrs);
                let (names, types) =
                    (self.names(op.operands()), self.types(op.operands().to_vec())?);
                self.typed_list(names, types);
            }
            (Builtin::Call, [], Some(AttrValue::Func(callee))) => {
                take(&mut attrs, "callee");
                let operands = commas(self.names(op.operands()));
                self.put(format_args!("func.call @{}({operands})", Name(&callee.name)));
                self.attributes("", attrs);
                self.op_type(op)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Runs `print` with value names that are free again afterwards.
    fn apart(&mut self, print: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outer = (self.ops.begin_inner(), self.arguments.begin_inner());
        print(self)?;
        (self.ops, self.arguments) = outer;
        Ok(())
    }

    fn module_head(&mut self, mut attrs: Entries) {
        self.put("module");
        if let Some(Attribute::String(name)) = take(&mut attrs, "sym_name") {
            self.put(format_args!(" @{}", Name(&name.to_string())));
        }
        self.attributes(" attributes", attrs);
        self.put(' ');
    }

    fn function(&mut self, op: Op<'a>, mut attrs: Entries) -> Result<()> {
        let signature = op.parsed_signature().map_err(|error| error.within(op))?;
        attrs.retain(|(name, _)| name != "sym_name" && name != "function_type");
        self.put("func.func ");
        if let Some(Attribute::String(visibility)) = take(&mut attrs, "sym_visibility") {
            self.put(format_args!("{visibility} "));
        }
        let end = op.body().and_then(|body| body.ops().last());
        let end = end.filter(|end| end.builtin() == Some(Builtin::Return));
        let dataflow = op.body().filter(|body| body.region().is_dataflow()).zip(end);
        let spelled = |types: &[Type]| -> Result<Vec<_>> {
            types.iter().map(|ty| Ok(MlirType::try_from(ty)?.to_string())).collect()
        };
        let inputs =
            op.body().map_or_else(|| spelled(&signature.inputs), |it| self.arguments(it))?;
        let mut results = spelled(&signature.results)?;
        for (result, value) in results.iter_mut().zip(end.map_or(&[][..], Op::operands)) {
            if let Some(handle) = self.handles.get(value) {
                result.clone_from(handle);
            }
        }
        let inputs = commas(with_attrs(inputs, take(&mut attrs, "arg_attrs")));
        self.put(format_args!("@{}({inputs})", Name(op.symbol().unwrap_or_default())));
        if !results.is_empty() {
            self.put(format_args!(
                " -> {}",
                result_list(with_attrs(results, take(&mut attrs, "res_attrs")))
            ));
        }
        self.attributes(" attributes", attrs);
        if op.body().is_none() {
            return Ok(());
        }
        self.put(' ');
        let Some((body, end)) = dataflow else { return self.region(op.regions()[0], false) };
        let nodes = body.ops().filter(|node| node.id() != end.id());
        self.braced(|printer| printer.executor_graph(nodes, end.operands(), end.controls()))
    }

    pub(super) fn typed_list(&mut self, names: Vec<String>, types: Vec<String>) {
        if !names.is_empty() {
            self.put(format_args!(" {} : {}", commas(names), commas(types)));
        }
    }
}

/// Puts each dictionary of an `arg_attrs` or `res_attrs` after its argument or result.
fn with_attrs(mut items: Vec<String>, attrs: Option<Attribute>) -> Vec<String> {
    let Some(Attribute::Array(dictionaries)) = attrs else { return items };
    let filled = items.iter_mut().zip(dictionaries).filter(|it| it.1 != dictionary(Vec::new()));
    filled.for_each(|(item, attrs)| *item += &format!(" {attrs}"));
    items
}
