//! Finds the registrations among preprocessed tokens.

use super::chain::{Arg, Chain, Link};
use super::constants::{Constants, Failure, Value};
use super::preprocess::undecided;
use super::shim;
use super::token::{Cursor, Kind, Token, spell};
use opsmith_syntax::spec::{self, Argument};
use opsmith_syntax::{Diagnostic, Diagnostics, Located};

const IF_A_MACRO: &str = "if it is a macro, add the folder of its header with `-I`";

/// Reads each registration, and adds what is wrong with them to `errors`.
pub fn read_all(tokens: &[Token<'_>], dialect: &str, errors: &mut Diagnostics) -> Vec<Located> {
    let (mut constants, mut ops) = (Constants::new(), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        if let Err(error) = constants.visit(tokens, at) {
            errors.add(error);
            break;
        }
        let rest = Cursor(&tokens[at + 1..]);
        let chain = match token.text {
            _ if is_start(token) => chain(token, rest, &mut constants),
            shim::MACRO => shim::chain(token, rest, &mut constants),
            _ if is_undefined_start(token, rest) => {
                let message =
                    format!("`{}` seems to register an op, but is not defined", token.text);
                Err(token.error(message).help("add the folder of its header with `-I`".to_owned()))
            }
            _ => continue,
        };
        match chain.map_err(Diagnostics::from).and_then(|chain| chain.interpret(dialect)) {
            Ok(op) => ops.push(op),
            Err(more) => errors.add(more),
        }
    }
    ops
}

fn is_start(token: &Token<'_>) -> bool {
    token.kind == Kind::Name && spec::MACROS.contains(&token.text)
}

/// Whether a chain starts with a macro whose definition was not found.
fn is_undefined_start<'a>(name: &Token<'a>, rest: Cursor<'_, 'a>) -> bool {
    // An op's name is short, and a bound keeps unclosed parentheses from costing a scan each.
    let mut near = Cursor(&rest.0[..rest.0.len().min(32)]);
    name.is_name()
        && name.text.contains("REGISTER")
        && arguments(&mut near, name).is_ok()
        && near.eat(".")
        && near.take().is_some_and(|method| matches!(method.text, "Input" | "Output" | "Attr"))
}

/// Reads from after the macro `name` through the `;`.
fn chain<'a>(
    name: &Token<'a>,
    mut cursor: Cursor<'_, 'a>,
    constants: &mut Constants<'a>,
) -> Result<Chain<'a>, Diagnostic> {
    let (start, mut calls) = (link(name, &mut cursor, constants)?, Vec::new());
    while !cursor.eat(";") {
        let after_dot = cursor.eat(".");
        match cursor.take() {
            Some(token) if token.kind == Kind::Undecided => return Err(undecided(token)),
            Some(method) if after_dot && method.is_name() => {
                calls.push(link(method, &mut cursor, constants)?)
            }
            Some(token) if !is_start(token) => {
                let wanted = if after_dot { "a method" } else { "`.` or `;`" };
                let error = token.error(format!("expected {wanted}, found `{}`", token.text));
                return Err(error.help(token.is_name().then(|| IF_A_MACRO.to_owned())));
            }
            _ => {
                let last = calls.last().unwrap_or(&start).name;
                return Err(last.error("this registration does not end with `;`"));
            }
        }
    }
    Ok(Chain { start, calls })
}

fn link<'a>(
    name: &Token<'a>,
    cursor: &mut Cursor<'_, 'a>,
    constants: &mut Constants<'a>,
) -> Result<Link<'a>, Diagnostic> {
    let args = arguments(cursor, name)?.into_iter().map(|tokens| {
        let meaning = match constants.evaluate(tokens) {
            Ok(Value::Text(text)) => return Arg::string(tokens, text),
            Ok(Value::Int(int)) => Argument::Code(int.to_string()),
            Err(Failure::Unknown) if constants.is_own_function(tokens) => {
                Argument::OwnFunction(spell(tokens))
            }
            Err(Failure::Unknown) => Argument::Code(code(name, tokens)),
            Err(Failure::Invalid(error) | Failure::TooLarge(error)) => return Err(error),
        };
        Ok(Arg::new(tokens, meaning))
    });
    Ok(Link { name: *name, args: args.collect::<Result<_, _>>()? })
}

/// Splits what is in the parentheses after `name` at its commas.
fn arguments<'t, 'a>(
    cursor: &mut Cursor<'t, 'a>,
    name: &Token<'a>,
) -> Result<Vec<&'t [Token<'a>]>, Diagnostic> {
    let missing =
        || name.error(format!("expected `(` after `{}`", name.text)).help(IF_A_MACRO.to_owned());
    cursor.expect("(").ok_or_else(missing)?;
    let (mut args, mut start, mut open) = (Vec::new(), cursor.0, 0);
    while let Some(token) = cursor.take_if(|token| !is_start(token)) {
        match token.text {
            "," | ")" if open == 0 => {
                args.push(&start[..start.len() - cursor.0.len() - 1]);
                start = cursor.0;
                if token.text == ")" {
                    args.retain(|arg| !arg.is_empty());
                    return Ok(args);
                }
            }
            "]" | "}" | ";" if open == 0 => break,
            "(" | "[" | "{" => open += 1,
            ")" | "]" | "}" => open -= 1,
            _ if open == 0 && token.kind == Kind::Undecided => return Err(undecided(token)),
            _ if open == 0 && token.kind == Kind::Other && token.text.starts_with('"') => {
                return Err(token.error("this string is never closed"));
            }
            _ => {}
        }
    }
    Err(name.error(format!("the arguments of `{}` are never closed", name.text)))
}

/// An argument of `method` as the file lays it out, unless macros or directives took part.
fn code(method: &Token<'_>, tokens: &[Token<'_>]) -> String {
    let (first, last) = (&tokens[0], &tokens[tokens.len() - 1]);
    let span = first.through(last);
    let is_plain = [method, first, last].iter().all(|token| token.macro_use().is_none())
        && span.range.end == last.end as usize
        && !span.text().lines().any(|line| line.trim_start().starts_with('#'));
    if is_plain {
        return span.text().into();
    }
    spell(&tokens.iter().filter(|it| it.kind != Kind::Undecided).copied().collect::<Vec<_>>())
}
