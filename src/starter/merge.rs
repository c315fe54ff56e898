//! What an upgrade does to one file. Pure, and never drops a line that the user wrote.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Treatment {
    Added,
    Replaced,
    Removed,
    /// It holds both the user's edits and the template's.
    Merged,
    /// The template has it under a new path, to which the user's edits went along.
    Moved,
    /// Both changed the same lines, which now stand between git's markers.
    Conflicted,
    /// The template no longer has it, but the user edited it, so it stays.
    Kept,
}

/// A file as corelift wrote it, as the project has it, and as corelift would write it today.
/// `None` is no file.
pub struct Versions<'a> {
    pub original: Option<&'a str>,
    pub own: Option<&'a str>,
    pub current: Option<&'a str>,
}

impl Versions<'_> {
    /// The treatment and the text after it, or `None` where there is nothing to do.
    pub fn merge(&self) -> Option<(Treatment, Option<String>)> {
        let Self {
            original,
            own,
            current,
        } = *self;
        let taken = current.map(str::to_owned);
        Some(match (original, own, current) {
            _ if current == original || current == own => return None,
            (None, None, _) => (Treatment::Added, taken),
            // The user removed it.
            (Some(_), None, _) => return None,
            (_, _, None) if own == original => (Treatment::Removed, None),
            (_, _, Some(_)) if own == original => (Treatment::Replaced, taken),
            (_, Some(own), None) => (Treatment::Kept, Some(own.to_owned())),
            (_, Some(own), Some(current)) => {
                match diffy::merge(original.unwrap_or_default(), own, current) {
                    Ok(merged) if merged == own => return None,
                    Ok(merged) => (Treatment::Merged, Some(merged)),
                    Err(marked) => (Treatment::Conflicted, Some(marked)),
                }
            }
        })
    }

    /// For a file that takes another's place, and so is written even if its text is unchanged.
    pub fn merge_moved(&self) -> Option<(Treatment, Option<String>)> {
        let own = self.own?;
        Some(match self.merge() {
            Some((Treatment::Conflicted, marked)) => (Treatment::Conflicted, marked),
            _ if self.own == self.original => (Treatment::Added, self.current.map(str::to_owned)),
            Some((_, merged)) => (Treatment::Moved, merged),
            None => (Treatment::Moved, Some(own.to_owned())),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Treatment::*;
    use super::*;

    fn merge(
        original: Option<&str>,
        own: Option<&str>,
        current: Option<&str>,
    ) -> Option<(Treatment, Option<String>)> {
        Versions {
            original,
            own,
            current,
        }
        .merge()
    }

    #[test]
    fn each_case_has_its_treatment() {
        let (old, mine, new) = (Some("old\n"), Some("mine\n"), Some("new\n"));
        for (original, own, current, expected) in [
            (old, mine, old, None),
            (old, new, new, None),
            (old, None, new, None),
            (None, None, new, Some(Added)),
            (old, old, new, Some(Replaced)),
            (old, old, None, Some(Removed)),
            (old, mine, None, Some(Kept)),
            (old, mine, new, Some(Conflicted)),
            (None, mine, new, Some(Conflicted)),
        ] {
            let treatment = merge(original, own, current).map(|(treatment, _)| treatment);
            assert_eq!(treatment, expected, "{original:?} {own:?} {current:?}");
        }
    }

    #[test]
    fn no_line_of_the_user_or_of_the_template_is_lost() {
        let mut rng = fastrand::Rng::with_seed(11);
        let original: String = (0..12).map(|number| format!("line {number}\n")).collect();
        for _ in 0..500 {
            let mut edit = |author: &str| -> String {
                let lines = original.lines().map(|line| match rng.u8(..10) {
                    0 => String::new(),
                    1 => format!("{author} changed {line}\n"),
                    2 => format!("{line}\n{author} added to {line}\n"),
                    _ => format!("{line}\n"),
                });
                lines.collect()
            };
            let (own, current) = (edit("user"), edit("template"));
            let merged = merge(Some(&original), Some(&own), Some(&current));
            let merged = merged.and_then(|(_, text)| text).unwrap_or(own.clone());
            for line in own
                .lines()
                .chain(current.lines())
                .filter(|line| !line.starts_with("line"))
            {
                assert!(
                    merged.lines().any(|kept| kept == line),
                    "{line} is not in\n{merged}"
                );
            }
        }
    }
}
