// One op for each of TensorFlow's shape functions that opsmith turns into a rule.

#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"

#define SHAPE_OP(function) \
  REGISTER_OP("Try" #function).Output("y: float").SetShapeFn(tensorflow::shape_inference::function)
#define BINARY Input("a: float").Input("b: float")

SHAPE_OP(UnknownShape).BINARY;
SHAPE_OP(ScalarShape).BINARY;
SHAPE_OP(UnchangedShape).BINARY;
SHAPE_OP(MergeBothInputsShapeFn).BINARY;
SHAPE_OP(BroadcastBinaryOpShapeFn).BINARY;
SHAPE_OP(MatMulShape).BINARY.Attr("transpose_a: bool").Attr("transpose_b: bool");
SHAPE_OP(BatchMatMulShape).BINARY.Attr("adj_x: bool").Attr("adj_y: bool");
SHAPE_OP(BatchMatMulV2Shape).BINARY.Attr("adj_x: bool").Attr("adj_y: bool");
SHAPE_OP(ExplicitShape).Attr("shape: shape");
SHAPE_OP(RandomShape).Input("sizes: int32");
SHAPE_OP(ReductionShape).Input("x: float").Input("axes: int32").Attr("keep_dims: bool");
SHAPE_OP(ConcatV2Shape).Input("values: N * float").Input("axis: int32").Attr("N: int");
