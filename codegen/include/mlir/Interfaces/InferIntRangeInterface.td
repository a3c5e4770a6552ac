// Ops that bound their integer results.

#ifndef OPSMITH_INFER_INT_RANGE_INTERFACE
#define OPSMITH_INFER_INT_RANGE_INTERFACE

include "mlir/IR/OpBase.td"

def InferIntRangeInterface : OpInterface<"InferIntRangeInterface">;

#endif
