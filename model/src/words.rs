//! Phrases that messages share.

use std::fmt::Display;

/// Suggests the candidate that `name` most likely misspells.
pub fn did_you_mean<S: AsRef<str>>(
    name: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<String> {
    // A comparison takes the square of the length, and nobody types a longer name.
    let wanted = (name.len() <= 256).then(|| name.to_lowercase())?;
    let tolerance = wanted.len().div_ceil(3).min(4);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len().abs_diff(name.len()) <= tolerance)
        .map(|it| (strsim::osa_distance(&wanted, &it.as_ref().to_lowercase()), it))
        .filter(|(distance, candidate)| *distance <= tolerance && candidate.as_ref() != name)
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, candidate)| format!("did you mean `{}`?", candidate.as_ref()))
}

/// Like [`did_you_mean`], as the tail of a message: empty if no candidate is close.
pub fn hint<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> String {
    did_you_mean(name, candidates).map(|help| format!("; {help}")).unwrap_or_default()
}

/// Joins items with commas.
pub fn commas(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Lists choices: "a, b or c".
pub fn either(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    match items.pop() {
        Some(last) if items.is_empty() => last.to_string(),
        Some(last) => format!("{} or {last}", commas(items)),
        None => "nothing".into(),
    }
}

/// Counts a noun whose plural ends in "s": "1 value", "2 values".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
