//! Attr values by name.

use opsmith_model::AttrValue;
use std::borrow::Cow;

/// The attrs that are given to an op, in the order in which they were given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attrs(Vec<(Cow<'static, str>, AttrValue)>);

impl Attrs {
    /// The value of the attr called `name`.
    pub fn get(&self, name: &str) -> Option<&AttrValue> {
        self.iter().find(|(given, _)| *given == name).map(|(_, value)| value)
    }

    /// Sets an attr, in place of any earlier value.
    pub fn set(&mut self, name: impl Into<Cow<'static, str>>, value: impl Into<AttrValue>) {
        let name = name.into();
        self.0.retain(|(given, _)| *given != name);
        self.0.push((name, value.into()));
    }

    /// Removes an attr, if it is there.
    pub fn remove(&mut self, name: &str) {
        self.retain(|given| given != name);
    }

    /// Each name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &AttrValue)> {
        self.0.iter().map(|(name, value)| (&**name, value))
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|(name, _)| keep(name));
    }

    /// The names must be distinct, as the keys of a map are.
    pub(crate) fn from_distinct(attrs: Vec<(Cow<'static, str>, AttrValue)>) -> Self {
        Self(attrs)
    }
}
