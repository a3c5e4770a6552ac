//! The `.td` files that stand in for MLIR's and TensorFlow's headers.

macro_rules! base_files {
    ($($name:literal $(or $alias:literal)*,)*) => {
        &[$(($name, base_files!(@text $name)), $(($alias, base_files!(@text $name)),)*)*]
    };
    (@text $name:literal) => {
        include_str!(concat!("../../include/", $name))
    };
}

/// The files that an `include` finds when no folder holds them: each name with its text.
pub const BASE_FILES: &[(&str, &str)] = base_files![
    "mlir/IR/AttrTypeBase.td"
        or "mlir/IR/Interfaces.td",
    "mlir/IR/BuiltinAttributeInterfaces.td",
    "mlir/IR/BuiltinTypeInterfaces.td",
    "mlir/IR/CommonAttrConstraints.td"
        or "mlir/IR/Properties.td",
    "mlir/IR/CommonTypeConstraints.td",
    "mlir/IR/Constraints.td"
        or "mlir/IR/DialectBase.td"
        or "mlir/IR/Traits.td"
        or "mlir/IR/Utils.td",
    "mlir/IR/EnumAttr.td",
    "mlir/IR/OpAsmInterface.td",
    "mlir/IR/OpBase.td",
    "mlir/IR/PatternBase.td",
    "mlir/IR/RegionKindInterface.td",
    "mlir/IR/SymbolInterfaces.td",
    "mlir/Interfaces/CallInterfaces.td",
    "mlir/Interfaces/CastInterfaces.td",
    "mlir/Interfaces/ControlFlowInterfaces.td",
    "mlir/Interfaces/DerivedAttributeOpInterface.td",
    "mlir/Interfaces/DestinationStyleOpInterface.td",
    "mlir/Interfaces/FunctionInterfaces.td",
    "mlir/Interfaces/InferIntRangeInterface.td",
    "mlir/Interfaces/InferTypeOpInterface.td",
    "mlir/Interfaces/LoopLikeInterface.td",
    "mlir/Interfaces/SideEffectInterfaces.td"
        or "mlir/Interfaces/SideEffectInterfaceBase.td",
    "mlir/Interfaces/ViewLikeInterface.td",
    "mlir/Pass/PassBase.td",
    "opsmith/links.td",
    "opsmith/tensorflow.td",
    "tensorflow/compiler/mlir/tensorflow/ir/tf_op_base.td",
    "tensorflow/compiler/mlir/tensorflow/ir/tf_op_interfaces.td",
];
