# What ops do to variables, so that passes can tell which of them conflict.
version: 1
dialect: tf
overlays:
  VarHandleOp:
    outputs:
      resource: {effects: [{kind: alloc, resource: Variable}]}
  ReadVariableOp: &reads
    inputs:
      resource: &read {effects: [{kind: read, resource: Variable}]}
  VarIsInitializedOp: *reads
  ResourceGather: *reads
  ResourceGatherNd: *reads
  VariableShape:
    inputs:
      input: *read
  AssignVariableOp: &writes
    inputs:
      resource: &write {effects: [{kind: write, resource: Variable}]}
  AssignAddVariableOp: *writes
  AssignSubVariableOp: *writes
  ResourceScatterUpdate: *writes
  ResourceScatterAdd: *writes
  ResourceScatterSub: *writes
  ResourceScatterMul: *writes
  ResourceScatterDiv: *writes
  ResourceScatterMin: *writes
  ResourceScatterMax: *writes
  ResourceScatterNdUpdate: &scatters
    inputs:
      ref: *write
  ResourceScatterNdAdd: *scatters
  ResourceScatterNdSub: *scatters
  ResourceScatterNdMin: *scatters
  ResourceScatterNdMax: *scatters
  ResourceApplyGradientDescent:
    inputs:
      var: *write
