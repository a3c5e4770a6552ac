//! Changes to a use of an op, made with no regard for its definition.

use super::case::Case;
use super::draw;
use fastrand::Rng;

/// `original` with one change, which may or may not break it.
pub fn mutant(original: &Case, rng: &mut Rng) -> Case {
    loop {
        let mut case = original.clone();
        change(&mut case, rng);
        if case.program() != original.program() {
            return case;
        }
    }
}

fn change(case: &mut Case, rng: &mut Rng) -> Option<()> {
    let types = if rng.bool() { &mut case.operands } else { &mut case.results };
    match rng.u8(..12) {
        0 => *rng.choice(types)? = draw::ty(rng),
        1 => swap_element(rng.choice(types)?, rng)?,
        2 => swap_size(rng.choice(types)?, rng)?,
        3 => remove(types, rng)?,
        4 => types.push(rng.choice(&*types).cloned().unwrap_or_else(|| draw::ty(rng))),
        5 => {
            let (old, new) = (rng.choice(&*types)?.clone(), draw::ty(rng));
            let all = case.operands.iter_mut().chain(&mut case.results);
            all.filter(|ty| **ty == old).for_each(|ty| ty.clone_from(&new));
        }
        6 => remove(&mut case.attrs, rng)?,
        7 => rng.choice(&mut case.attrs)?.1 = draw::attribute(rng),
        8 => change_attribute(&mut rng.choice(&mut case.attrs)?.1, rng)?,
        9 if case.regions.is_empty() && rng.u8(..4) == 0 => case.regions.push("{}".into()),
        9 => remove(&mut case.regions, rng)?,
        _ => change_region(rng.choice(&mut case.regions)?, rng)?,
    }
    Some(())
}

fn remove<T>(items: &mut Vec<T>, rng: &mut Rng) -> Option<()> {
    rng.choice(0..items.len()).map(|position| drop(items.remove(position)))
}

/// Replaces one place where one of `words` is.
fn swap(text: &mut String, words: &[&str], new: &str, rng: &mut Rng) -> Option<()> {
    let places = words.iter().flat_map(|word| text.match_indices(word));
    let places: Vec<_> = places.map(|(start, word)| start..start + word.len()).collect();
    rng.choice(places).map(|place| text.replace_range(place, new))
}

fn swap_element(text: &mut String, rng: &mut Rng) -> Option<()> {
    // Each is looked for before any that it contains.
    const WORDS: [&str; 12] =
        ["index", "ui8", "si32", "bf16", "i16", "f16", "i8", "i32", "i64", "f32", "f64", "i1"];
    let word = WORDS.into_iter().find(|word| text.contains(word))?;
    swap(text, &[word], draw::element(rng), rng)
}

fn swap_size(text: &mut String, rng: &mut Rng) -> Option<()> {
    swap(text, &["1x", "2x", "3x", "4x", "?x"], rng.choice(["", "1x", "5x", "?x", "2x2x"])?, rng)
}

fn change_attribute(text: &mut String, rng: &mut Rng) -> Option<()> {
    match rng.u8(..3) {
        0 => swap_element(text, rng),
        1 => swap(text, &[" 0", " 1", " 2"], rng.choice([" -1", " 0", " 1", " 9", " 1, 1"])?, rng),
        _ if text.starts_with('#') => swap(text, &["<"], "<no", rng),
        _ => swap(text, &["0 :", "1 :", "2 :", "4 :"], rng.choice(["0 :", "99 :"])?, rng),
    }
}

fn change_region(text: &mut String, rng: &mut Rng) -> Option<()> {
    const TERMINATORS: [&str; 4] = ["scf.yield", "tensor.yield", "scf.condition", "func.return"];
    match rng.u8(..6) {
        0 => *text = "{}".into(),
        1 => swap_element(text, rng)?,
        2 => swap(text, &TERMINATORS, rng.choice(TERMINATORS)?, rng)?,
        3 => text.insert_str(text.len() - 1, r#" %z = "index.sizeof"() : () -> index"#),
        4 => text.insert_str(text.len() - 1, r#" ^more: "scf.yield"() : () -> ()"#),
        _ => swap(text, &["^bb0("], "^bb0(%extra: i32, ", rng)?,
    }
    Some(())
}
