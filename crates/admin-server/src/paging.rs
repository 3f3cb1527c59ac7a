//! Lists are paged by name, so that a page stays right while items come and go.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::error::{Code, Result};

const DEFAULT_LIMIT: usize = 100;
const LARGEST_LIMIT: usize = 1000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
pub struct Paging {
    /// The `next` of the page before.
    pub after: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct Page<T> {
    items: Vec<T>,
    /// Pass this as `after`. Null on the last page.
    next: Option<String>,
}

pub fn limit(asked: Option<usize>) -> Result<usize> {
    (Some(asked.unwrap_or(DEFAULT_LIMIT)).filter(|limit| (1..=LARGEST_LIMIT).contains(limit)))
        .ok_or_else(|| Code::Invalid.with(format!("limit is out of range; give 1 to {LARGEST_LIMIT}")))
}

impl Paging {
    /// `sorted` must be in ascending order of `name`.
    pub fn page<T>(&self, sorted: impl IntoIterator<Item = T>, name: fn(&T) -> &str) -> Result<Page<T>> {
        let mut rest = sorted.into_iter().filter(|item| self.after.as_deref().is_none_or(|after| name(item) > after));
        let items: Vec<_> = rest.by_ref().take(limit(self.limit)?).collect();
        let next = rest.next().and(items.last()).map(|last| name(last).to_owned());
        Ok(Page { items, next })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(after: Option<&str>, limit: usize) -> Result<(String, Option<String>)> {
        let paging = Paging { after: after.map(str::to_owned), limit: Some(limit) };
        paging.page(["a", "b", "d", "e"], |name| name).map(|page| (page.items.concat(), page.next))
    }

    #[test]
    fn pages_follow_each_other_and_end() {
        assert_eq!(page(None, 2).unwrap(), ("ab".into(), Some("b".into())));
        assert_eq!(page(Some("b"), 2).unwrap(), ("de".into(), None));
        assert_eq!(page(Some("e"), 2).unwrap(), (String::new(), None));
    }

    #[test]
    fn a_cursor_outlives_its_item() {
        assert_eq!(page(Some("c"), 1).unwrap(), ("d".into(), Some("d".into())));
    }

    #[test]
    fn the_limit_is_bounded() {
        assert!(page(None, 0).is_err() && page(None, 1001).is_err());
    }
}
