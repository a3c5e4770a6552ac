//! Shape rules.
pub(crate) fn check(_: &crate::OpDef) -> Vec<crate::Fault> {
    let _ = crate::shape::merge_dim;
    Vec::new()
}
