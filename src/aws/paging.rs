//! Lists that are too long to hold, read a page at a time.

use anyhow::Result;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

pub type Items<'a, T> = BoxStream<'a, Result<T>>;

/// `page` gives the items after a token, and the token of the page after them.
pub fn paged<'a, Token, T, Page>(page: impl Fn(Option<Token>) -> Page + Send + 'a) -> Items<'a, T>
where
    Token: Send + 'a,
    T: Send + 'a,
    Page: Future<Output = Result<(Vec<T>, Option<Token>)>> + Send + 'a,
{
    let pages = stream::try_unfold(Some(None), move |next: Option<Option<Token>>| {
        let next = next.map(&page);
        async move {
            let Some(next) = next else {
                return anyhow::Ok(None);
            };
            let (items, token) = next.await?;
            Ok(Some((stream::iter(items).map(anyhow::Ok), token.map(Some))))
        }
    });
    pages.try_flatten().boxed()
}
