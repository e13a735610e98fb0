//! Names in messages: lists of them, and suggestions for misspelt ones.

/// The candidate that `name` most likely misspells, if any is close. Letter case is ignored.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let name = name.to_lowercase();
    let allowed = name.chars().count().div_ceil(4).min(3);
    let distance = |candidate: &S| strsim::osa_distance(&name, &candidate.as_ref().to_lowercase());
    candidates.into_iter().min_by_key(distance).filter(|nearest| distance(nearest) <= allowed)
}

/// A line of help for a `name` that is none of the `candidates`: the nearest one, or else a list.
pub fn suggestion<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<String> {
    const LISTED: usize = 24;

    let candidates: Vec<S> = candidates.into_iter().collect();
    if let Some(near) = nearest(name, &candidates) {
        return Some(format!("did you mean `{}`?", near.as_ref()));
    }
    let listed = some_of(candidates.iter().map(|name| format!("`{}`", name.as_ref())), LISTED);
    match candidates.len() {
        0 => None,
        1 => Some(format!("the only choice is {listed}")),
        _ => Some(format!("the choices are {listed}")),
    }
}

/// The first `most` items, and how many more there are.
pub fn some_of(items: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let shown = items.take(most).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{shown} and {more} more") } else { shown }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_close_name_is_suggested() {
        assert_eq!(super::nearest("max_erors", ["rejects", "max_errors"]), Some("max_errors"));
        assert_eq!(super::nearest("colour", ["rejects", "max_errors"]), None);
    }
}
