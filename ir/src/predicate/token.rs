//! The tokens of a C++ expression.

const PAIRS: [&str; 7] = ["==", "!=", "<=", ">=", "&&", "||", "->"];

/// Splits C++ into tokens. A name keeps its namespaces, but for the ones that say nothing.
pub(super) fn split(mut rest: &str) -> Option<Vec<&str>> {
    let mut tokens = Vec::new();
    loop {
        rest = rest.trim_start();
        let len = match rest.as_bytes() {
            [] => return Some(tokens),
            [b'/', b'/', ..] => {
                rest = rest.split_once('\n').unwrap_or_default().1;
                continue;
            }
            [b'/', b'*', ..] => {
                rest = rest.split_once("*/")?.1;
                continue;
            }
            [b'"', inside @ ..] => inside.iter().position(|&it| it == b'"')? + 2,
            _ if PAIRS.iter().any(|it| rest.starts_with(it)) => 2,
            [first, ..] if first.is_ascii() => name_len(rest.as_bytes()).max(1),
            _ => return None,
        };
        let (mut token, after) = rest.split_at(len);
        for namespace in ["::", "llvm::", "mlir::", "std::", "OpTrait::"] {
            token = token.strip_prefix(namespace).unwrap_or(token);
        }
        tokens.push(token);
        rest = after;
    }
}

/// The length of the name or number that `text` starts with.
fn name_len(text: &[u8]) -> usize {
    let is_number = text[0].is_ascii_digit();
    let mut len = 0;
    loop {
        len += match text[len..] {
            [b':', b':', ..] => 2,
            [b'_' | b'$', ..] => 1,
            [b'.', ..] if is_number => 1,
            [next, ..] if next.is_ascii_alphanumeric() => 1,
            _ => return len,
        }
    }
}

pub(super) fn is_name(token: &str) -> bool {
    token.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_' || it == '$')
}
