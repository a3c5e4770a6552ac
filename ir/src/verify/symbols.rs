//! Symbols, and the functions, returns and calls that every program may have.

use crate::{Builtin, Op};
use opsmith_model::words::{commas, hint};
use opsmith_model::{AttrValue, Result, Type, bail, ensure};

/// Checks that no other op in its table declares an op's symbol.
pub(super) fn declaration(op: Op) -> Result<()> {
    let in_table = |_: &&str| op.holder().is_none_or(|holder| holder.has_trait("SymbolTable"));
    let Some(name) = op.symbol().filter(in_table) else { return Ok(()) };
    match op.graph().symbol(op.parent(), name) {
        Some(first) if first.id() != op.id() => bail!("`@{name}` is already declared ({first})"),
        _ => Ok(()),
    }
}

/// What MLIR asks of an op that is a `Symbol`.
pub(super) fn symbol(op: Op) -> Result<()> {
    let Some(name) = op.symbol() else { return Ok(()) };
    if let Some(visibility) = op.stored_attrs().get("sym_visibility") {
        let is_known = ["public", "private", "nested"].iter().any(|&it| *visibility == it.into());
        ensure!(
            is_known,
            r#"its visibility must be "public", "private" or "nested", not {visibility}"#
        );
    }
    match op.holder().filter(|it| it.definition().is_ok() && !it.has_trait("SymbolTable")) {
        Some(holder) => {
            bail!("`@{name}` is inside {}, which is no symbol table", holder.full_name())
        }
        None => Ok(()),
    }
}

fn resolve<'a>(op: Op<'a>, name: &str) -> Result<Op<'a>> {
    /// Looking for a similar name visits every op, so it is for small programs.
    const MAX_SEARCHED: usize = 1000;
    let Some(found) = op.look_up(name) else {
        let known = op.graph().ops().take(MAX_SEARCHED).filter_map(Op::symbol);
        bail!("there is no symbol `@{name}`{}", hint(name, known));
    };
    Ok(found)
}

/// Checks that the symbols which an op's attrs name exist.
pub(super) fn references(op: Op) -> Result<()> {
    op.references().try_for_each(|name| resolve(op, name).map(drop))
}

/// Checks a module, function, return or call.
pub(super) fn builtin(op: Op) -> Result<()> {
    match op.builtin() {
        None => Ok(()),
        Some(Builtin::Module) => super::traits::no_region_arguments(op).and_then(|()| symbol(op)),
        Some(Builtin::Function) => function(op),
        Some(Builtin::Return) => {
            let Some(function) = op.holder().filter(|it| it.builtin() == Some(Builtin::Function))
            else {
                bail!("must be directly inside func.func");
            };
            // A signature that is at fault is reported at its function.
            let Ok(signature) = function.parsed_signature() else { return Ok(()) };
            agree(op, "its function gives", &signature.results, &op.operand_types()?)
        }
        Some(Builtin::Call) => call(op, "callee"),
        Some(Builtin::LegacyCall) => call(op, "f"),
    }
}

fn function(op: Op) -> Result<()> {
    symbol(op)?;
    let inputs = &op.parsed_signature()?.inputs;
    let Some(entry) = op.body() else {
        ensure!(!op.is_public(), "it has no body, so it cannot be public");
        return Ok(());
    };
    let arguments = entry.arguments().iter().map(|&value| op.graph().written_type(value));
    agree(op, "its type takes", inputs, &arguments.collect::<Result<Vec<_>>>()?)
}

fn call(op: Op, attr: &str) -> Result<()> {
    let Some(AttrValue::Func(callee)) = op.stored_attrs().get(attr) else {
        bail!("attr `{attr}` must be one symbol, such as `@f`");
    };
    let (name, function) = (&callee.name, resolve(op, &callee.name)?);
    ensure!(function.builtin() == Some(Builtin::Function), "`@{name}` is no function");
    let Ok(signature) = function.parsed_signature() else { return Ok(()) };
    agree(op, &format!("`@{name}` takes"), &signature.inputs, &op.operand_types()?)?;
    agree(op, &format!("`@{name}` gives"), &signature.results, &op.result_types()?)
}

/// Checks types against a signature's. MLIR wants them equal; TensorFlow only compatible.
fn agree(op: Op, source: &str, wanted: &[Type], found: &[&Type]) -> Result<()> {
    let is_exact = op.line().is_some() && op.builtin() != Some(Builtin::LegacyCall);
    let fits = |(a, &b): (&Type, &&Type)| {
        let are_tensors = a.dtype().is_some() && a.dtype() == b.dtype();
        a == b || (!is_exact && are_tensors && a.shape().merge(b.shape()).is_some())
    };
    let do_agree = wanted.len() == found.len() && wanted.iter().zip(found).all(fits);
    ensure!(do_agree, "{source} ({}), not ({})", commas(wanted), commas(found));
    Ok(())
}
