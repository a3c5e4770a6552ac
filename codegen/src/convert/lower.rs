//! The nearest definition that a form can state. ODS says more than `op!`, and `op!` more than
//! TensorFlow.

use crate::{Form, oplist};
use heck::{ToSnakeCase, ToUpperCamelCase};
use opsmith_model::{ArgDef, ArgType, Arity, AttrDef, AttrKind, OpDef, Result, bail, ensure};
use opsmith_proto as proto;
use opsmith_syntax::spec;
use rustc_hash::FxHashSet;

/// Fails if the form has nothing like the op.
pub(super) fn lower(def: &OpDef, to: Form) -> Result<OpDef> {
    let mut def = def.clone();
    match to {
        Form::Yaml | Form::Td => {}
        Form::Op => each_arg(&mut def, name_type)?,
        Form::RegisterOp | Form::OpList | Form::Pbtxt => {
            each_arg(&mut def, |arg, attrs| {
                name_arg(arg, attrs);
                name_type(arg, attrs)?;
                name_count(arg, attrs);
                Ok(())
            })?;
            def.attrs.retain_mut(keep_attr);
            def.dialect = "tf".into();
            if !spec::is_op_name(&def.name) {
                def.name = def.name.to_upper_camel_case();
            }
            ensure!(spec::is_op_name(&def.name), "TensorFlow has no such names");
            oplist::to_message(&def)?;
        }
    }
    Ok(def)
}

/// An op's attrs, and the names that are taken.
struct Scope<'a> {
    attrs: &'a mut Vec<AttrDef>,
    names: FxHashSet<String>,
}

impl Scope<'_> {
    fn fresh(&mut self, wanted: &str) -> String {
        let numbered = (2..).map(|number| format!("{wanted}_{number}"));
        let mut names = [wanted.to_owned()].into_iter().chain(numbered);
        names.find(|name| self.names.insert(name.clone())).expect("numbers do not run out")
    }

    fn declare(&mut self, attr: AttrDef) -> String {
        let name = self.fresh(attr.name.trim_end_matches('_'));
        self.attrs.push(AttrDef { name: name.clone(), ..attr });
        name
    }
}

fn each_arg(def: &mut OpDef, change: impl Fn(&mut ArgDef, &mut Scope) -> Result<()>) -> Result<()> {
    let args = def.inputs.iter().chain(&def.outputs).map(|arg| &arg.name);
    let names = args.chain(def.attrs.iter().map(|attr| &attr.name)).cloned().collect();
    let mut scope = Scope { attrs: &mut def.attrs, names };
    def.inputs.iter_mut().chain(&mut def.outputs).try_for_each(|arg| change(arg, &mut scope))
}

/// TensorFlow's arguments have names, in lower case.
fn name_arg(arg: &mut ArgDef, scope: &mut Scope) {
    if !spec::is_arg_name(&arg.name) {
        let snake = arg.name.to_snake_case();
        arg.name = scope.fresh(if spec::is_arg_name(&snake) { &snake } else { "value" });
    }
}

/// Puts a dtype or a new type attr in the place of an ODS constraint.
fn name_type(arg: &mut ArgDef, scope: &mut Scope) -> Result<()> {
    let ArgType::Constraint(constraint) = &arg.ty else { return Ok(()) };
    let Some(dtypes) = constraint.tensor_of.clone() else {
        bail!("an argument's type is more than a set of dtypes")
    };
    let attr = AttrDef { dtypes, ..AttrDef::new(format!("T_{}", arg.name), AttrKind::Type) };
    arg.ty = match (&attr.dtypes[..], &arg.arity) {
        (&[only], _) => ArgType::Fixed(only),
        (_, Arity::Variadic | Arity::Nested(_)) => {
            arg.arity = Arity::One;
            ArgType::List(scope.declare(AttrDef { list: true, minimum: Some(0), ..attr }))
        }
        _ => ArgType::Attr(scope.declare(attr)),
    };
    Ok(())
}

/// TensorFlow's groups are counted by an attr.
fn name_count(arg: &mut ArgDef, scope: &mut Scope) {
    if !matches!(arg.arity, Arity::One | Arity::Counted(_)) {
        let count = AttrDef::new(format!("N_{}", arg.name), AttrKind::Int);
        arg.arity = Arity::Counted(scope.declare(AttrDef { minimum: Some(0), ..count }));
    }
}

/// Brings an attr within TensorFlow's types, or says to drop one that an op can do without.
fn keep_attr(attr: &mut AttrDef) -> bool {
    let needed = !attr.optional && attr.default.is_none() && attr.derived.is_none();
    if attr.kind == AttrKind::Double {
        attr.kind = AttrKind::Float;
    }
    attr.default.take_if(|default| proto::AttrValue::try_from(&*default).is_err());
    attr.dtypes.retain(|_| attr.kind == AttrKind::Type);
    attr.choices.retain(|_| attr.kind == AttrKind::String);
    needed || attr.kind != AttrKind::Any
}
