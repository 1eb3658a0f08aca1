//! The blocks of one request, as a persistent linked list. A request shares its beginning with the request before it,
//! so a conversation of n messages takes memory in proportion to n, though its requests hold n² between them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::{fmt, iter};

use crate::event::{Block, BlockContent};
use crate::message::Role;
use crate::usage::TokenBreakdown;

/// A tool list, if there is one, and then messages. Cloning and appending take constant time.
#[derive(Clone, Default)]
pub struct BlockList {
    tools: Option<Arc<Block>>,
    last: Option<Arc<Link>>,
}

struct Link {
    message: Arc<Block>,
    before: Option<Arc<Link>>,
    /// The number of messages up to and including this one, and their tokens.
    count: usize,
    tokens: TokenBreakdown,
    /// A hash of those messages, in order.
    hash: u64,
}

/// The beginning of a request: its tools, and its first messages.
#[derive(Clone, Copy)]
pub(crate) struct Prefix {
    pub hash: u64,
    pub messages: usize,
    pub tokens: u32,
    pub last_role: Option<Role>,
}

impl BlockList {
    /// Every block, in the order that it is sent.
    pub fn iter(&self) -> std::vec::IntoIter<&Arc<Block>> {
        self.tools.iter().chain(self.messages_after(0)).collect::<Vec<_>>().into_iter()
    }

    pub fn tokens(&self) -> TokenBreakdown {
        let mut tokens = self.last.as_ref().map(|last| last.tokens).unwrap_or_default();
        self.tools.iter().for_each(|tools| tokens.add(tools));
        tokens
    }

    pub(crate) fn tools(&self) -> Option<&Arc<Block>> {
        self.tools.as_ref()
    }

    pub(crate) fn push(&mut self, block: Arc<Block>) {
        if matches!(block.content, BlockContent::Tools(_)) {
            self.tools = Some(block);
            return;
        }
        let before = self.last.take();
        let (count, mut tokens) = before.as_ref().map(|link| (link.count, link.tokens)).unwrap_or_default();
        tokens.add(&block);
        let mut hasher = DefaultHasher::new();
        (before.as_ref().map(|link| link.hash), &block.id).hash(&mut hasher);
        self.last = Some(Arc::new(Link { message: block, before, count: count + 1, tokens, hash: hasher.finish() }));
    }

    /// The whole list, then all but its last message, and so on down to the tools alone.
    pub(crate) fn prefixes_longest_first(&self) -> impl Iterator<Item = Prefix> {
        let mut hasher = DefaultHasher::new();
        self.tools.as_ref().map(|tools| &tools.id).hash(&mut hasher);
        let tools = self.tools.as_ref().map_or(0, |tools| tools.tokens);
        let tools = Prefix { hash: hasher.finish(), messages: 0, tokens: tools, last_role: None };
        let prefix = move |link: &Arc<Link>| Prefix {
            hash: tools.hash ^ link.hash,
            messages: link.count,
            tokens: tools.tokens + link.tokens.total(),
            last_role: link.message.message().map(|message| message.role),
        };
        self.links_backwards().map(prefix).chain([tools])
    }

    /// The first `count` messages, with no tools.
    pub(crate) fn first_messages(&self, count: usize) -> Self {
        Self { tools: None, last: self.links_backwards().find(|link| link.count <= count).cloned() }
    }

    /// A list of these messages, with no tools. It shares with this one the links that both begin with.
    pub(crate) fn changed_to(&self, messages: &[Arc<Block>]) -> Self {
        let common = self.messages_after(0).zip(messages).take_while(|(old, new)| old.id == new.id).count();
        let mut list = self.first_messages(common);
        messages[common..].iter().for_each(|block| list.push(block.clone()));
        list
    }

    /// The messages after the first `count`.
    pub(crate) fn messages_after(&self, count: usize) -> impl Iterator<Item = &Arc<Block>> {
        let later = self.links_backwards().take_while(|link| link.count > count);
        later.map(|link| &link.message).collect::<Vec<_>>().into_iter().rev()
    }

    pub(crate) fn messages_backwards(&self) -> impl Iterator<Item = &Arc<Block>> {
        self.links_backwards().map(|link| &link.message)
    }

    /// How many messages the two lists begin with in common. It looks only at the links that they don't share.
    pub(crate) fn common_messages(&self, other: &Self) -> usize {
        let shorter = self.message_count().min(other.message_count());
        let [ours, theirs] = [self, other].map(|list| list.links_backwards().skip_while(|link| link.count > shorter));
        let unshared = ours.zip(theirs).take_while(|(ours, theirs)| !Arc::ptr_eq(ours, theirs));
        let first_difference = unshared.filter(|(ours, theirs)| ours.message.id != theirs.message.id).last();
        first_difference.map_or(shorter, |(link, _)| link.count - 1)
    }

    /// Whether this list has all the messages of `earlier`, and more.
    pub(crate) fn continues(&self, earlier: &Self) -> bool {
        self.message_count() > earlier.message_count() && self.common_messages(earlier) == earlier.message_count()
    }

    pub(crate) fn message_count(&self) -> usize {
        self.last.as_ref().map_or(0, |last| last.count)
    }

    fn links_backwards(&self) -> impl Iterator<Item = &Arc<Link>> {
        iter::successors(self.last.as_ref(), |link| link.before.as_ref())
    }
}

impl<'a> IntoIterator for &'a BlockList {
    type Item = &'a Arc<Block>;
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for BlockList {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self).finish()
    }
}

impl Drop for Link {
    /// Unlinks in a loop: the derived drop is recursive, and a long conversation would overflow the stack.
    fn drop(&mut self) {
        let mut next = self.before.take();
        while let Some(mut link) = next.and_then(Arc::into_inner) {
            next = link.before.take();
        }
    }
}
