//! `REGISTER_TF_OP_SHIM(Kernel)`, whose specs are static members of a class.
//!
//! `Kernel` derives from `TfOpKernel<Op>`, and `Op` has `OpName()`, `Inputs()`, `Outputs()`,
//! `Attrs()` and `kDoc`.

use super::chain::{Arg, Chain, Link};
use super::constants::{Constants, Failure};
use super::token::{Cursor, Token};
use opsmith_syntax::{Diagnostic, spec::Argument};

pub const MACRO: &str = "REGISTER_TF_OP_SHIM";

/// How far the class of an op may be from the name of its kernel, in tokens.
const REACH: usize = 24;

/// The type whose members a type stands for, given its `keyword` and what follows its name.
pub fn alias<'a>(keyword: &str, mut cursor: Cursor<'_, 'a>) -> Option<Vec<&'a str>> {
    let mut head = cursor.0.iter().take(REACH).take_while(|it| !matches!(it.text, "{" | ";"));
    if let Some(base) = head.position(|token| token.text == "TfOpKernel") {
        cursor.0 = &cursor.0[base + 1..];
        cursor.expect("<")?;
    } else {
        cursor.expect("=").filter(|()| keyword == "using")?;
    }
    cursor.eat("::");
    Some(cursor.qualified_name())
}

/// The chain that the macro `name` amounts to.
pub fn chain<'a>(
    name: &Token<'a>,
    mut cursor: Cursor<'_, 'a>,
    constants: &mut Constants<'a>,
) -> Result<Chain<'a>, Diagnostic> {
    cursor.eat("(");
    cursor.eat("::");
    let kernel = cursor.qualified_name();
    let class = kernel.join("::");
    let link = |method, arg| Link { name: Token { text: method, ..*name }, args: vec![arg] };
    let mut links = |member, method| {
        let strings =
            constants.strings(&kernel, member, name).map_err(|failure| match failure {
                Failure::Invalid(error) | Failure::TooLarge(error) => error,
                Failure::Unknown => name
                    .error(format!("cannot tell which strings `{class}` gives as its `{member}`"))
                    .help(
                        "add the folder of its headers with `-I`, or import its OpList".to_owned(),
                    ),
            })?;
        let links = strings.into_iter().map(|text| Ok(link(method, Arg::string(&[*name], text)?)));
        links.collect::<Result<Vec<_>, Diagnostic>>()
    };
    let start = links("OpName", MACRO)?.pop().unwrap_or(Link { name: *name, args: Vec::new() });
    let mut calls = Vec::new();
    for (member, method) in
        [("Inputs", "Input"), ("Outputs", "Output"), ("Attrs", "Attr"), ("kDoc", "Doc")]
    {
        calls.extend(links(member, method)?);
    }
    let shape_fn = Argument::Code(format!("{class}::ShapeInference"));
    calls.push(link("SetShapeFn", Arg::new(&[*name], shape_fn)));
    Ok(Chain { start, calls })
}
