# What `cargo xtask gen` reads and writes. `ops/` may also hold .td, .cc and .yaml files.
sources: [ops]
output: src/ops
