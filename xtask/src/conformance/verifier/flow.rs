//! Functions of several blocks, whose ops use values from anywhere.

use fastrand::Rng;

/// The arguments and body of a function.
pub fn program(rng: &mut Rng) -> String {
    let blocks = rng.usize(2..8);
    let mut text = "(%flag: i1, %x: f32) {\n".to_owned();
    for block in 0..blocks {
        if block > 0 {
            text += &format!("^b{block}:\n");
        }
        let operand = match rng.u8(..8) {
            0 => format!("%v{}", rng.usize(..blocks)),
            1..4 if block > 0 => format!("%v{}", rng.usize(..block)),
            _ => "%x".into(),
        };
        let negated = format!(r#""arith.negf"({operand}) : (f32) -> f32"#);
        text += &match rng.u8(..4) {
            0 => format!(
                r#"%v{block} = "scf.execute_region"() ({{ %in = {negated} "scf.yield"(%in) : (f32) -> () }}) : () -> f32"#
            ),
            _ => format!("%v{block} = {negated}"),
        };
        let [yes, no] = [(); 2].map(|()| rng.usize(1..blocks));
        text += &match rng.u8(..6) {
            0 => "\nreturn\n".into(),
            1 | 2 => format!("\n\"cf.br\"()[^b{yes}] : () -> ()\n"),
            _ => format!(
                "\n\"cf.cond_br\"(%flag)[^b{yes}, ^b{no}] {{operandSegmentSizes = array<i32: 1, 0, 0>}} : (i1) -> ()\n"
            ),
        };
    }
    text + "}"
}
