//! Reading a function library as `func.func`s.

use super::function_attrs;
use super::import::Importer;
use crate::graph::Node;
use crate::{Builtin, Signature};
use opsmith_model::{Error, Result, Shape, Type, ensure};
use opsmith_proto::{FunctionDef, FunctionDefLibrary, OpDef, op_def::ArgDef};
use rustc_hash::FxHashMap;

fn types(args: &[ArgDef]) -> Result<Vec<Type>> {
    args.iter()
        .map(|arg| Ok(Type::Tensor(opsmith_proto::dtype(arg.r#type)?, Shape::UNKNOWN)))
        .collect()
}

/// The signature, unless attrs make the function a template, which has no one type.
fn plain_signature(function: &FunctionDef) -> Option<&OpDef> {
    function.signature.as_ref().filter(|signature| signature.attr.is_empty())
}

impl Importer<'_> {
    /// Lets nodes have the library's functions as their ops.
    pub fn declare_functions(&mut self, library: &FunctionDefLibrary) {
        for OpDef { name, output_arg, .. } in library.function.iter().filter_map(plain_signature) {
            let names = output_arg.iter().map(|arg| arg.name.clone());
            // A function whose types are at fault is refused where it is read.
            let results = names.zip(types(output_arg).unwrap_or_default());
            self.callees.insert(name.clone(), results.collect());
        }
    }

    /// Adds the functions of a library, and gives what is left of it.
    pub fn library(
        &mut self,
        mut library: FunctionDefLibrary,
    ) -> Result<Option<FunctionDefLibrary>> {
        let gradients =
            library.gradient.extract_if(.., |it| self.callees.contains_key(&it.function_name));
        let gradients: FxHashMap<_, _> =
            gradients.map(|it| (it.function_name, it.gradient_func)).collect();
        for function in std::mem::take(&mut library.function) {
            let Some(signature) = plain_signature(&function).cloned() else {
                library.function.push(function);
                continue;
            };
            let gradient = gradients.get(&signature.name).map(String::as_str);
            self.function(function, &signature, gradient)
                .map_err(|error| error.within(format_args!("function `{}`", signature.name)))?;
        }
        Ok((library != FunctionDefLibrary::default()).then_some(library))
    }

    fn function(
        &mut self,
        function: FunctionDef,
        def: &OpDef,
        gradient: Option<&str>,
    ) -> Result<()> {
        let mut attrs = function_attrs::read(&function, gradient)?;
        let mut signature =
            Signature { inputs: types(&def.input_arg)?, results: types(&def.output_arg)? };
        let returned = def.output_arg.iter().map(|ArgDef { name, .. }| {
            let lacking = || Error::invalid(format_args!("nothing is returned as `{name}`"));
            function.ret.get(name).cloned().ok_or_else(lacking)
        });
        let awaited = function.control_ret.values().map(|node| Ok(format!("^{node}")));
        let returned = returned.chain(awaited).collect::<Result<Vec<_>>>()?;

        let names = self.graph.begin_names();
        let region = self.graph.empty_region()?;
        let entry = self.graph.add_block(region, &signature.inputs);
        let values = self.graph.open_block(entry);
        self.graph.mark_dataflow();
        let arguments =
            def.input_arg.iter().zip(values).map(|(arg, value)| (&*arg.name, value.id()));
        let arguments: FxHashMap<_, _> = arguments.collect();
        ensure!(arguments.len() == def.input_arg.len(), "two arguments have one name");
        let end = self.nodes(function.node_def, Some(&arguments), &returned)?;
        for (declared, &value) in signature.results.iter_mut().zip(&end.operands) {
            if let Some(inferred) =
                self.graph.ty(value).ok().filter(|it| it.dtype() == declared.dtype())
            {
                declared.clone_from(inferred);
            }
        }
        self.graph.push_written(end, Vec::new());
        self.graph.close_block();
        self.graph.end_names(names);

        attrs.set("function_type", signature.to_attr()?);
        let node = Node { attrs, regions: vec![region], ..Builtin::Function.node() };
        self.graph.push_written(node, Vec::new());
        Ok(())
    }
}
