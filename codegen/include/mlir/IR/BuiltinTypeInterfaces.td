// The interfaces of MLIR's own types.

#ifndef OPSMITH_BUILTIN_TYPE_INTERFACES
#define OPSMITH_BUILTIN_TYPE_INTERFACES

include "mlir/IR/OpBase.td"

let cppNamespace = "::mlir" in {
  def ShapedTypeInterface : TypeInterface<"ShapedType">;
  def MemRefElementTypeInterface : TypeInterface<"MemRefElementTypeInterface">;
  def VectorElementTypeInterface : TypeInterface<"VectorElementTypeInterface">;
}

#endif
