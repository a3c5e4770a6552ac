// The interfaces of TensorFlow's ops.

#ifndef TF_OP_INTERFACES
#define TF_OP_INTERFACES

include "mlir/IR/OpBase.td"

foreach name = ["FoldOperandsTranspose", "GetResourceInstance", "LayoutSensitive",
                "ResourceHandleAllocator"] in
  def TF_ # name # Interface : OpInterface<name # "Interface">;

#endif
