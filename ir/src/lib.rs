//! Graphs of opsmith ops: building, verifying, inferring shapes, GraphDef.
