# What ODS cannot say of the ops in host.td.
version: 1
dialect: tf
overlays:
  MlirPassthroughOp:
    order: [mlir_module]
