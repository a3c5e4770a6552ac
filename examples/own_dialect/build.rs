//! Generates the builders. Cargo runs this again only when a `.td` file changes.

fn main() {
    opsmith_codegen::Build::new(["ops/tank.td"]).module("ops");
}
