//! Styles by role, in a palette for a dark terminal, one for a light one, and the terminal's own 16 colours where its
//! background is not known. Text keeps the terminal's foreground. With no colour, patterns tell the meter's kinds apart.

use copydesk_platform::ThemeName;
use ratatui::style::{Color, Modifier, Style};

/// The style of each role that text can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Theme {
    pub accent: Style,
    pub strong: Style,
    pub faint: Style,
    pub good: Style,
    pub warn: Style,
    pub bad: Style,
    pub selected: Style,
    pub border: Style,
    pub border_focused: Style,
    pub link: Style,
    pub quote: Style,
    /// The meter's five kinds of context.
    pub parts: [Style; 5],
    /// A second shade of each, to tell one block from the next of its kind.
    pub shades: [Style; 5],
    pub has_patterns: bool,
}

/// What is known of the terminal's background.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Background {
    Dark,
    Light,
    /// Or the terminal has only 16 colours.
    #[default]
    Unknown,
}

/// Each colour is `0xRRGGBB`.
struct Palette {
    /// Accent, faint, good, warn, bad and link.
    text: [u32; 6],
    border: u32,
    parts: [u32; 5],
    shades: [u32; 5],
}

const DARK: Palette = Palette {
    text: [0x5fd7ff, 0x9aa4b2, 0x7ee787, 0xf0b849, 0xff7b72, 0x79c0ff],
    border: 0x717b8c,
    parts: [0xc9a0ff, 0x56d4a0, 0xf2c14e, 0x58b7ff, 0xff8591],
    shades: [0x9470cc, 0x36976f, 0xb08a2e, 0x3a85c2, 0xc9525f],
};

const LIGHT: Palette = Palette {
    text: [0x005f9e, 0x5c6570, 0x1a7032, 0x8a5a00, 0xc0262d, 0x0a58ca],
    border: 0x7f8893,
    parts: [0x8a4ff0, 0x129668, 0xb57a00, 0x1a7fe0, 0xe0405a],
    shades: [0x5527a8, 0x0a5c3f, 0x754e00, 0x0a4a8c, 0x961c30],
};

const PLAIN: Style = Style::new();
const BOLD: Style = PLAIN.add_modifier(Modifier::BOLD);
const DIM: Style = PLAIN.add_modifier(Modifier::DIM);

impl Theme {
    pub fn named(name: ThemeName, background: Background) -> Self {
        match (name, background) {
            (ThemeName::Dark, _) | (ThemeName::Normal, Background::Dark) => Self::of(&DARK),
            (ThemeName::Light, _) | (ThemeName::Normal, Background::Light) => Self::of(&LIGHT),
            (ThemeName::Normal, Background::Unknown) => Self::sixteen_colours(),
            (ThemeName::Contrast, _) => Self::named(ThemeName::Normal, background).in_high_contrast(),
            (ThemeName::Plain, _) => Self::no_color(),
        }
    }

    fn of(palette: &Palette) -> Self {
        let style = |colour| PLAIN.fg(Color::from_u32(colour));
        let [accent, faint, good, warn, bad, link] = palette.text.map(style);
        let [accent, bad] = [accent, bad].map(|style| style.patch(BOLD));
        let (border, parts, shades) = (style(palette.border), palette.parts.map(style), palette.shades.map(style));
        let (border_focused, has_patterns) = (accent, false);
        Self {
            accent,
            faint,
            good,
            warn,
            bad,
            link,
            border,
            border_focused,
            parts,
            shades,
            has_patterns,
            ..Self::no_color()
        }
    }

    /// Blue fades on black, so it is not used. Yellow fades on white, so it carries no text.
    pub fn sixteen_colours() -> Self {
        use Color::*;
        Self {
            accent: BOLD.fg(Cyan),
            good: PLAIN.fg(Green),
            warn: PLAIN.fg(Magenta),
            bad: BOLD.fg(Red),
            border_focused: BOLD.fg(Cyan),
            link: PLAIN.fg(Cyan),
            parts: [Magenta, Green, Yellow, Cyan, Red].map(|colour| PLAIN.fg(colour)),
            shades: [LightMagenta, LightGreen, LightYellow, LightCyan, LightRed].map(|colour| PLAIN.fg(colour)),
            has_patterns: false,
            ..Self::no_color()
        }
    }

    /// For a projector: nothing is dimmed, and whatever has a colour is bold.
    fn in_high_contrast(self) -> Self {
        let [good, warn] = [self.good, self.warn].map(|style| style.patch(BOLD));
        Self { faint: PLAIN, border: PLAIN, good, warn, link: Self::no_color().link, ..self }
    }

    /// For `NO_COLOR`.
    pub fn no_color() -> Self {
        Self {
            accent: BOLD,
            strong: BOLD,
            faint: DIM,
            good: PLAIN,
            warn: BOLD,
            bad: BOLD,
            selected: BOLD.add_modifier(Modifier::REVERSED),
            border: DIM,
            border_focused: BOLD,
            link: PLAIN.add_modifier(Modifier::UNDERLINED),
            quote: PLAIN.add_modifier(Modifier::ITALIC),
            parts: [PLAIN; 5],
            shades: [DIM; 5],
            has_patterns: true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As WCAG 2 defines it.
    fn contrast(one: u32, other: u32) -> f64 {
        let luminance = |colour: u32| {
            let linear = |part: f64| if part <= 0.04045 { part / 12.92 } else { ((part + 0.055) / 1.055).powf(2.4) };
            let [_, red, green, blue] = colour.to_be_bytes().map(|part| linear(f64::from(part) / 255.0));
            0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
        };
        let ratio = luminance(one) / luminance(other);
        ratio.max(ratio.recip())
    }

    #[test]
    fn text_has_a_contrast_of_4_5_and_graphics_of_3_on_the_usual_backgrounds() {
        for (palette, backgrounds) in [(DARK, [0x000000, 0x1e1e1e, 0x282c34]), (LIGHT, [0xffffff, 0xf5f5f5, 0xfdf6e3])]
        {
            let graphics = palette.parts.into_iter().chain(palette.shades).chain([palette.border]);
            for (colour, least) in palette.text.map(|it| (it, 4.5)).into_iter().chain(graphics.map(|it| (it, 3.0))) {
                assert!(backgrounds.iter().all(|ground| contrast(colour, *ground) >= least), "{colour:06x}");
            }
        }
    }
}
