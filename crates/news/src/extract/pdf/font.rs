//! What a PDF font's character codes mean, and how wide each is.

use std::collections::HashMap;

use hayro_cmap::{BfString, CMap};
use hayro_syntax::object::{Array, Dict, Name, Object, Stream};

/// In thousandths of the font's size. The standard fonts give no widths.
const USUAL_WIDTH: f32 = 500.0;

#[derive(Default)]
pub struct Font {
    /// Its codes have two bytes, and mean nothing without `to_unicode`.
    pub is_composite: bool,
    is_mac_roman: bool,
    to_unicode: Option<CMap>,
    differences: HashMap<u32, String>,
    widths: HashMap<u32, f32>,
    default_width: Option<f32>,
}

impl Font {
    pub fn new(font: &Dict) -> Self {
        let descendant = font.get::<Array>("DescendantFonts").and_then(|fonts| fonts.iter::<Dict>().next());
        let simple_widths = || {
            let widths = font.get::<Array>("Widths")?;
            Some((font.get::<u32>("FirstChar")?..256).zip(widths.iter::<f32>()).collect())
        };
        let to_unicode = font.get::<Stream>("ToUnicode").and_then(|stream| stream.decoded().ok());
        Self {
            is_composite: descendant.is_some(),
            is_mac_roman: font.get::<Name>("Encoding").is_some_and(|name| name.as_str() == "MacRomanEncoding"),
            to_unicode: to_unicode.and_then(|cmap| CMap::parse(&cmap, |_| None)),
            differences: differences(font).unwrap_or_default(),
            widths: descendant.as_ref().map_or_else(simple_widths, composite_widths).unwrap_or_default(),
            default_width: descendant.map(|font| font.get("DW").unwrap_or(1000.0)),
        }
    }

    pub fn width(&self, code: u32) -> f32 {
        self.widths.get(&code).copied().or(self.default_width).unwrap_or(USUAL_WIDTH) / 1000.0
    }

    pub fn text(&self, code: u32) -> String {
        let text = match self.to_unicode.as_ref().and_then(|cmap| cmap.lookup_bf_string(code)) {
            Some(BfString::Char(letter)) => letter.into(),
            Some(BfString::String(text)) => text,
            None if self.is_composite => char::REPLACEMENT_CHARACTER.into(),
            None => self.differences.get(&code).cloned().unwrap_or_else(|| {
                let encoding = if self.is_mac_roman { encoding_rs::MACINTOSH } else { encoding_rs::WINDOWS_1252 };
                encoding.decode_without_bom_handling(&[code as u8]).0.into()
            }),
        };
        // A ligature would hide its word from a search.
        let ligature = LIGATURES.iter().find(|(glyph, _)| *glyph == text);
        ligature.map_or(text, |(_, letters)| (*letters).into())
    }
}

const LIGATURES: [(&str, &str); 5] = [("ﬀ", "ff"), ("ﬁ", "fi"), ("ﬂ", "fl"), ("ﬃ", "ffi"), ("ﬄ", "ffl")];

/// The codes that the font gives glyph names of their own. A name that we don't know keeps its code's usual meaning.
fn differences(font: &Dict) -> Option<HashMap<u32, String>> {
    let mut named = HashMap::new();
    let mut code = 0_u32;
    for entry in font.get::<Dict>("Encoding")?.get::<Array>("Differences")?.iter::<Object>() {
        if let Object::Name(name) = entry {
            named.extend(glyph(name.as_str()).map(|text| (code, text)));
            code = code.saturating_add(1);
        } else {
            code = entry.into_u8()?.into();
        }
    }
    Some(named)
}

fn glyph(name: &str) -> Option<String> {
    let text = match name {
        "quoteleft" => "‘",
        "quoteright" => "’",
        "quotedblleft" => "“",
        "quotedblright" => "”",
        "endash" => "–",
        "emdash" => "—",
        "bullet" => "•",
        _ if name.len() == 1 || LIGATURES.iter().any(|(_, letters)| *letters == name) => name,
        _ => return Some(char::from_u32(u32::from_str_radix(name.strip_prefix("uni")?, 16).ok()?)?.into()),
    };
    Some(text.into())
}

/// `W` is a series of `first [width …]` and `first last width`.
fn composite_widths(font: &Dict) -> Option<HashMap<u32, f32>> {
    let array = font.get::<Array>("W")?;
    let mut entries = array.iter::<Object>();
    let mut widths = HashMap::new();
    while let Some(first) = entries.next() {
        let first = u32::from(first.into_u16()?);
        match entries.next()? {
            Object::Array(each) => widths.extend((first..).zip(each.iter::<f32>())),
            last => {
                let width = entries.next()?.into_f32()?;
                widths.extend((first..=last.into_u16()?.into()).map(|code| (code, width)));
            }
        }
    }
    Some(widths)
}
