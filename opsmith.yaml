# What `cargo xtask gen` reads and writes. docs/generating.md describes each key.
sources: [ops]
output: generated/src
ir: opsmith_ir
kernels:
  output: runtime/src/kernels
  bindings: opsmith_generated
  runtime: crate
  # These hand work to an MLIR compiler or an accelerator; TensorFlow's CPU has no kernel either.
  skip: [MlirPassthroughOp, _XlaHostComputeMlir, _XlaRecvAtHost, _XlaSendFromHost]
