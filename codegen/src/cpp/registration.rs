//! Finds the chains among preprocessed tokens, and points their errors at the source.

use super::constants::{Constants, Failure, Text, Value};
use super::preprocess::undecided;
use super::token::{Cursor, Kind, Token, spell};
use opsmith_model::Fault;
use opsmith_syntax::spec::{self, Argument, Call, ChainError, Site};
use opsmith_syntax::{Diagnostic, Diagnostics, Located, Source, Span};

/// Registers an op whose specs come from the methods of a C++ class.
pub const SHIM: &str = "REGISTER_TF_OP_SHIM";

/// Reads each registration, and adds what is wrong with them to `errors`.
pub fn read_all(tokens: &[Token<'_>], dialect: &str, errors: &mut Diagnostics) -> Vec<Located> {
    let (mut constants, mut ops) = (Constants::new(), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        if let Err(error) = constants.visit(tokens, at) {
            errors.add(error);
            break;
        }
        if is_start(token) {
            let chain = Chain::parse(Cursor(&tokens[at..]), &mut constants);
            match chain.map_err(Diagnostics::from).and_then(|chain| chain.interpret(dialect)) {
                Ok(op) => ops.push(op),
                Err(more) => errors.add(more),
            }
        } else {
            errors.0.extend(unreadable(Cursor(&tokens[at..])));
        }
    }
    ops
}

fn is_start(token: &Token<'_>) -> bool {
    token.kind == Kind::Name && spec::MACROS.contains(&token.text)
}

/// The error for a registration at the cursor that does not start with `REGISTER_OP`.
fn unreadable(mut cursor: Cursor<'_, '_>) -> Option<Diagnostic> {
    let name = cursor.take_if(|it| it.is_name() && it.text.contains("REGISTER"))?;
    if name.text == SHIM {
        let error = name.error("this op takes its signature from C++ code, which is not run");
        return Some(
            error.help("write it as a `REGISTER_OP` chain, or import its OpList".to_owned()),
        );
    }
    // An op's name is short, and a bound keeps unclosed parentheses from costing a scan each.
    cursor.0 = &cursor.0[..cursor.0.len().min(32)];
    arguments(&mut cursor, name).ok()?;
    cursor.expect(".")?;
    cursor.take_if(|method| matches!(method.text, "Input" | "Output" | "Attr"))?;
    let error = name.error(format!("`{}` seems to register an op, but is not defined", name.text));
    Some(error.help("add the folder of its header with `-I`".to_owned()))
}

/// `Name(arguments)`: the start of a chain, or one of its calls.
struct Link<'t, 'a> {
    name: &'t Token<'a>,
    args: Vec<Arg<'t, 'a>>,
}

struct Arg<'t, 'a> {
    /// At least one token.
    tokens: &'t [Token<'a>],
    meaning: Argument,
    text: Option<Text<'a>>,
}

struct Chain<'t, 'a> {
    start: Link<'t, 'a>,
    calls: Vec<Link<'t, 'a>>,
}

/// Splits what is in the parentheses after `name` at its commas.
fn arguments<'t, 'a>(
    cursor: &mut Cursor<'t, 'a>,
    name: &Token<'a>,
) -> Result<Vec<&'t [Token<'a>]>, Diagnostic> {
    let help = || "if it is a macro, add the folder of its header with `-I`".to_owned();
    let missing = || name.error(format!("expected `(` after `{}`", name.text)).help(help());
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

impl<'t, 'a> Link<'t, 'a> {
    fn parse(
        cursor: &mut Cursor<'t, 'a>,
        name: &'t Token<'a>,
        constants: &mut Constants<'a>,
    ) -> Result<Self, Diagnostic> {
        let args = arguments(cursor, name)?.into_iter().map(|tokens| {
            let (meaning, text) = match constants.evaluate(tokens) {
                Ok(Value::Int(int)) => (Argument::Code(int.to_string()), None),
                Ok(Value::Text(text)) => {
                    let invalid = || tokens[0].error("this string is not UTF-8 text");
                    (Argument::Text(text.value().ok_or_else(invalid)?), Some(text))
                }
                Err(Failure::Unknown) if constants.is_own_function(tokens) => {
                    (Argument::OwnFunction(spell(tokens)), None)
                }
                Err(Failure::Unknown) => (Argument::Code(code(name, tokens)), None),
                Err(Failure::Invalid(error) | Failure::TooLarge(error)) => return Err(error),
            };
            Ok(Arg { tokens, meaning, text })
        });
        Ok(Self { name, args: args.collect::<Result<_, _>>()? })
    }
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

impl<'a> Arg<'_, 'a> {
    fn span(&self) -> Span {
        self.tokens[0].through(&self.tokens[self.tokens.len() - 1])
    }

    /// The place of these bytes of the string, or of the whole argument.
    fn locate(&self, bytes: Option<std::ops::Range<usize>>) -> (Token<'a>, Span) {
        let inside = self.text.as_ref().zip(bytes).map(|(text, bytes)| text.locate(bytes));
        inside.unwrap_or_else(|| (self.tokens[0], self.span()))
    }
}

impl<'t, 'a> Chain<'t, 'a> {
    fn parse(
        mut cursor: Cursor<'t, 'a>,
        constants: &mut Constants<'a>,
    ) -> Result<Self, Diagnostic> {
        let name = cursor.take().expect("a chain starts with its macro");
        let mut chain =
            Self { start: Link::parse(&mut cursor, name, constants)?, calls: Vec::new() };
        while !cursor.eat(";") {
            let after_dot = cursor.eat(".");
            let last = chain.calls.last().unwrap_or(&chain.start).name;
            match cursor.take() {
                Some(token) if token.kind == Kind::Undecided => return Err(undecided(token)),
                Some(method) if after_dot && method.is_name() => {
                    chain.calls.push(Link::parse(&mut cursor, method, constants)?);
                }
                Some(token) if !is_start(token) => {
                    let wanted = if after_dot { "a method" } else { "`.` or `;`" };
                    let help = "if it is a macro, add the folder of its header with `-I`";
                    let error = token.error(format!("expected {wanted}, found `{}`", token.text));
                    return Err(error.help(token.is_name().then(|| help.to_owned())));
                }
                _ => return Err(last.error("this registration does not end with `;`")),
            }
        }
        Ok(chain)
    }

    fn interpret(&self, dialect: &str) -> Result<Located, Diagnostics> {
        let [name @ Arg { meaning: Argument::Text(text), .. }] = &self.start.args[..] else {
            let help = "write it as a string literal, or as a constant made of literals";
            let error = self.start.name.error("cannot tell the name of this op");
            return Err(error.help(help.to_owned()).into());
        };
        let call = |link: &Link<'_, '_>| Call {
            method: link.name.text.into(),
            args: link.args.iter().map(|arg| arg.meaning.clone()).collect(),
        };
        let calls: Vec<_> = self.calls.iter().map(call).collect();
        let chain = spec::interpret(dialect, text, &calls).map_err(|errors| {
            Diagnostics(errors.into_iter().map(|error| self.diagnose(error)).collect())
        })?;

        let fault = |Fault { place, word, message, help }| {
            let call = chain.parts.iter().find(|(it, _)| *it == place).map(|&(_, call)| call);
            let site = call.map_or(Site::Name, |call| {
                let Argument::Text(spec) = &calls[call].args[0] else { return Site::Method(call) };
                let spec = Source::new("", spec);
                let word = word.and_then(|word| spec.span(0..spec.text.len()).find_word(&word));
                Site::Text(call, word.map_or(0..spec.text.len(), |word| word.range))
            });
            self.diagnose(ChainError { site, message, help })
        };
        Diagnostics(chain.def.check().into_iter().map(fault).collect()).or(())?;

        let parts =
            chain.parts.iter().map(|&(place, call)| (place, self.calls[call].args[0].span()));
        let from_macro = name.tokens[0].macro_use().map(|used| used.outermost().span());
        Ok(Located {
            span: from_macro.unwrap_or_else(|| name.span()),
            parts: parts.collect(),
            def: chain.def,
        })
    }

    fn diagnose(&self, ChainError { site, message, help }: ChainError) -> Diagnostic {
        let (link, (token, span)) = match site {
            Site::Name => (&self.start, self.start.args[0].locate(None)),
            Site::Method(call) => {
                let link = &self.calls[call];
                (link, (*link.name, link.name.span()))
            }
            Site::Argument(call, at) => (&self.calls[call], self.calls[call].args[at].locate(None)),
            Site::Text(call, bytes) => {
                (&self.calls[call], self.calls[call].args[0].locate(Some(bytes)))
            }
        };
        let error = token.trace(Diagnostic::new(span, message).help(help));
        // The string may be a constant, far from the call that is refused.
        let (used, written) = (link.name.outermost(), token.outermost());
        let is_apart =
            !std::sync::Arc::ptr_eq(used.source, written.source) || written.start < used.start;
        if is_apart { error.note(used.span(), "used here") } else { error }
    }
}
