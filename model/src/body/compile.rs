//! Checking.
/// A checked body.
pub struct Body;
impl Body {
    /// Checks.
    pub fn compile(_: &crate::OpDef) -> Result<Option<Self>, crate::Fault> {
        let _ = (super::Unary::FUNCTIONS, super::Binary::FUNCTIONS);
        Ok(None)
    }
}
