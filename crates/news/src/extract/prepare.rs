//! Makes a page's DOM say what a browser would show, before the article is looked for: no hidden text, no footnote
//! numbers fused to words, and formulas as text.

use dom_query::{Document, NodeRef};

pub fn prepare(document: &Document) {
    write_out_formulas(document);
    remove_hidden(document);
    for link in document.select(r##"sup a[href*="#"], a[href^="#"]"##).nodes() {
        if is_marker(link) {
            link.remove_from_parent();
        }
    }
    // The extractor would take a link's class for a sign of clutter, and drop its sentence.
    document.select("p a[class]").remove_attr("class");
    // It takes an `id` for a hint, and one made from a heading, such as `social-housing`, is none.
    for heading in document.select("h1, h2, h3, h4, h5, h6").nodes() {
        let slug = letters(&heading.text());
        for holder in std::iter::once(*heading).chain(heading.ancestors(Some(2))) {
            if holder.id_attr().is_some_and(|id| letters(&id) == slug) {
                holder.remove_attr("id");
            }
        }
    }
}

/// The page as HTML, with its menus and drawings left empty. They are never the article, and are often half of the
/// elements, each of which the extractor visits a hundred times.
pub fn without_menus(document: &Document) -> String {
    let copy = document.clone();
    let on_page = paragraphs(&copy.root());
    // An unclosed `<nav>` holds the rest of the page, and an article's own footer may name its author.
    for menu in copy.select("nav, select, svg, footer:not(article *)").nodes() {
        if paragraphs(menu) * 2 <= on_page && menu.find(&["h1"]).is_empty() {
            menu.remove_children();
        }
    }
    copy.html().into()
}

fn paragraphs(node: &NodeRef) -> usize {
    node.descendants_it().filter(|it| it.node_name().as_deref() == Some("p")).count()
}

/// The letters and digits of a text, in lower case. Two copies of it agree on these, however each is spaced.
pub fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// MathJax and KaTeX draw a formula with empty boxes, and keep its MathML beside them.
fn write_out_formulas(document: &Document) {
    for math in document.select("math").nodes() {
        let is_token = |node: &NodeRef| matches!(node.node_name().as_deref(), Some("mi" | "mn" | "mo" | "mtext"));
        let tokens: Vec<_> = math.descendants_it().filter(is_token).map(|token| token.text().to_string()).collect();
        let is_wrapper = |node: &NodeRef| node.is("mjx-container, .katex, .mwe-math-element");
        let whole = math.ancestors_it(Some(3)).find(is_wrapper).unwrap_or(*math);
        whole.rename("span");
        whole.remove_all_attrs();
        whole.set_text(tokens.join(" "));
    }
}

fn remove_hidden(document: &Document) {
    let hides = |node: &&NodeRef| {
        let style = node.attr_or("style", "").to_lowercase().replace(' ', "");
        node.attr("hidden").is_some_and(|how| &*how != "until-found")
            || style.contains("display:none")
            || style.contains("visibility:hidden")
    };
    let on_page = paragraphs(&document.root());
    // Some sites hide the whole article until a script has run. What has an `id` or a role is a tab or a folded answer, which a click would show.
    for node in
        document.select("body :is([hidden], [style]):not([id], [role], [aria-labelledby])").nodes().iter().filter(hides)
    {
        if paragraphs(node) * 2 <= on_page {
            node.remove_from_parent();
        }
    }
}

/// A link within the page that is a footnote's number, or a heading's `¶`, and not a word of the sentence.
fn is_marker(link: &NodeRef) -> bool {
    let text = link.text();
    let raised = || link.ancestors_it(Some(2)).chain(link.children_it(false)).any(|node| node.is("sup"));
    let fused = || link.prev_sibling().is_some_and(|before| !before.text().ends_with(char::is_whitespace));
    let in_code = || link.ancestors_it(Some(4)).any(|node| node.is("pre, code"));
    text.trim().chars().count() <= 10 && (raised() || (!text.contains(char::is_alphabetic) && fused() && !in_code()))
}
