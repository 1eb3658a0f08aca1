//! Every threshold of ranking, with its reason and how it was set.
//!
//! All are for all-MiniLM-L6-v2, to whose scale other models are calibrated.
//! "Posts" are 77 blog posts, threads and docs with 14 interests, model-labelled. "News"
//! is 200 BBC articles in the BBC's own sections. "Events" are 190 reports that AllSides' editors grouped.

// Is a story about a topic? Each is a cosine with the topic's direction. Together they were chosen, from a few round
// values, for the best recall on posts at a precision above 0.8.

/// Enough by itself. Between 0.25 and this, most stories were only on a neighbouring topic.
pub const ABOUT: f32 = 0.3;
/// Between these the embedding is often wrong, either way, so a language model is asked if there is one.
pub const UNSURE: std::ops::Range<f32> = 0.22..0.45;
/// Enough when the story uses the topic's words. Below it, they were used in another sense or in passing.
pub const ABOUT_WITH_WORDS: f32 = 0.15;
/// Enough to be sure, as a mute must be, when the story repeats the topic's words, or has them in its headline.
pub const SURE_WITH_WORDS: f32 = 0.25;
pub const ABOUT_IN_HEADLINE: f32 = 0.1;
/// Enough for the topic and the story's nearest general subject together, when the topic names that subject. A broad
/// word, such as "sport", is never close by itself.
pub const ABOUT_WITH_SUBJECT: f32 = 0.32;
/// A story is tagged with its nearest general subject from here. Below it, posts on none of them were tagged by chance.
pub const ON_SUBJECT: f32 = 0.2;
/// A story is surely on its nearest subject if that fits this much better than the next. Set on 199 web pages.
/// On news, a mute then takes 34 of 40 on sport, and about half on politics, business or entertainment.
pub const CLEAR_MARGIN: f32 = 0.1;
/// Two directions this alike are one subject in other words: "tech" and Technology, but not "football" and Sport.
pub const SAME_SUBJECT: f32 = 0.75;
/// Beside a story that is squarely on a query, one with less than this share of its cosine is there by chance.
pub const SHARE_OF_BEST: f32 = 0.5;

// How well does a story fit an interest?

/// A story's fit is averaged with that of one neighbour for each so many stories in the pool, and ten at most. On news
/// that lifts precision at 20 from 0.83 to above 0.9. A pool of under three times this has no neighbours worth asking.
pub const STORIES_PER_NEIGHBOUR: usize = 20;
pub const MAX_NEIGHBOURS: usize = 10;
/// The story's own weight in that average, where a neighbour's is its cosine. Less helps news, and drowns the narrow
/// interests of posts.
pub const OWN_WEIGHT: f32 = 0.5;
/// The fit of a story that is squarely on an interest: alone, and after averaging, which halves it.
pub const FULL_FIT: f32 = 0.35;
pub const FULL_AVERAGED_FIT: f32 = 0.18;
/// From here a story's own fit counts however its neighbours lean, since a narrow interest may have only one story.
pub const STANDS_ALONE: f32 = 0.3;
/// From unrelated to closely related, for a story and a headline that drew `+` or `-`. Set by reading examples.
pub const LIKE_A_HEADLINE: (f32, f32) = (0.2, 0.45);

// Do two stories report one event? Each is a blend of embedding and TF-IDF cosines.

/// The best pair F1 on events.
pub const SAME_EVENT: f32 = 0.465;
/// A follow-up is the best match among weeks of stories, so chance alone comes closer.
pub const SAME_THREAD: f32 = 0.52;
/// A development takes up the earlier headline. Two posts on one subject share its name, and little else of it.
pub const HEADLINE_TAKEN_UP: f32 = 0.5;
/// Below this, a language model is asked to confirm, if there is one.
pub const SURELY_SAME: f32 = 0.7;
/// Uses of "I", "we" or "you" that make an opening an essay's. One report in events has as many, and so did a post in every
/// group that was wrongly merged.
pub const ESSAY_PRONOUNS: usize = 4;
/// Above every pair of posts that was wrongly merged.
pub const SAME_EVENT_IN_AN_ESSAY: f32 = 0.58;
/// Enough by itself, as for a reprint.
pub const SAME_TEXT: f32 = 0.85;
