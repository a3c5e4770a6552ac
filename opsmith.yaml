# What `cargo xtask gen` reads and writes. docs/generating.md describes each key.
sources: [ops]
output: generated/src
ir: opsmith_ir
kernels:
  output: runtime/src/kernels
  bindings: opsmith_generated
  runtime: crate
  skip: [
    # These talk to an accelerator; TensorFlow's CPU has no kernel either.
    _XlaHostComputeMlir, _XlaRecvAtHost, _XlaSendFromHost,
    # These need more than their operands: runtime/src/plan and runtime/src/actions run them.
    MlirPassthroughOp, PartitionedCall, StatefulPartitionedCall, If, StatelessIf, Case,
    StatelessCase, While, StatelessWhile, FakeParam, OptionalFromValue, OptionalNone,
    OptionalHasValue, OptionalGetValue, EmptyTensorList, TensorListReserve, TensorListFromTensor,
    TensorListSplit, TensorListScatter, TensorListScatterV2, TensorListScatterIntoExistingList,
    TensorListSetItem, TensorListPushBack, TensorListPopBack, TensorListResize,
    TensorListConcatLists, TensorListGetItem, TensorListLength, TensorListElementShape,
    TensorListStack, TensorListGather, TensorListConcat, TensorListConcatV2, VarHandleOp,
    ReadVariableOp, VarIsInitializedOp, VariableShape, ResourceGather, ResourceGatherNd,
    DisableCopyOnRead, AssignVariableOp, AssignAddVariableOp, AssignSubVariableOp,
    ResourceApplyGradientDescent, ResourceScatterUpdate, ResourceScatterAdd, ResourceScatterSub,
    ResourceScatterMul, ResourceScatterDiv, ResourceScatterMin, ResourceScatterMax,
    ResourceScatterNdUpdate, ResourceScatterNdAdd, ResourceScatterNdSub, ResourceScatterNdMin,
    ResourceScatterNdMax, DestroyResourceOp, FIFOQueueV2, QueueEnqueueV2, QueueEnqueueManyV2,
    QueueDequeueV2, QueueDequeueManyV2, QueueDequeueUpToV2, QueueSizeV2, QueueCloseV2,
    QueueIsClosedV2, RandomUniform, RandomUniformInt, RandomStandardNormal, TruncatedNormal,
    ResourceStridedSliceAssign, StringFormat, PrintV2,
  ]
