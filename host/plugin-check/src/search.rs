//! Finds columns that a plugin accepts.

use std::time::Instant;

use dtspump_package::PackageError;
use dtspump_plugin::{Column, DataType};
use dtspump_runtime::variables::Parameter;

use super::Trial;
use super::finding::Finding;
use super::sample::{Sample, column};
use super::values::{TYPES, ordinary_rows};

/// Numbers of source and destination columns, the likeliest first.
const COUNTS: &[(usize, usize)] = &[
    (1, 1),
    (2, 2),
    (2, 1),
    (1, 2),
    (3, 1),
    (1, 3),
    (3, 3),
    (3, 2),
    (2, 3),
    (4, 1),
    (1, 4),
    (4, 4),
    (1, 0),
    (2, 0),
    (0, 1),
];

/// The most columns that are made up for one side.
const MOST_NAMES: usize = 64;

pub fn find_sample(trial: &Trial<'_>) -> Result<Sample, Finding> {
    let mut sample = match &trial.subject.used_in {
        Some(used_in) => used_in.sample(trial).map_err(Finding::fail)?,
        // Source from DTS often takes only DBTYPE_WSTR.
        None => search(trial).or_else(|refusal| {
            search(&trial.in_utf16()).map(|found| Sample { is_utf16: true, ..found }).map_err(|_| refusal)
        })?,
    };
    if sample.rows.is_empty() {
        sample.rows = ordinary_rows(&sample.source);
    }
    Ok(sample)
}

fn search(trial: &Trial<'_>) -> Result<Sample, Finding> {
    trial.start().map_err(|error| {
        let help = error.help.map(|help| format!("\n{help}")).unwrap_or_default();
        let advice = "give it parameters, as in --parameters 'count = 2, name = \"x\"', or use --package";
        Finding::fail(format!("{}{help}\n{advice}", error.message))
    })?;
    let script = script_text(trial);
    let named = ["dtssource", "dtsdestination"].map(|object| columns_in_script(&script, object));

    // One type on both sides is likelier than two, and text on one side than on neither.
    let mut pairs: Vec<_> = TYPES.iter().flat_map(|&from| TYPES.iter().map(move |&to| (from, to))).collect();
    pairs.sort_by_key(|&(from, to)| (from != to, from != DataType::TEXT && to != DataType::TEXT));
    let guesses = pairs.into_iter().flat_map(|types| COUNTS.iter().map(move |&counts| (types, counts)));

    let (started, mut first_refusal) = (Instant::now(), None);
    for (types, counts) in guesses {
        let mut names = named.clone();
        loop {
            let (sample, refusal) = match attempt(trial, &names, types, counts) {
                (sample, Ok(())) => return Ok(sample),
                (sample, Err(error)) => (sample, error.message),
            };
            // A plugin that looks for a column by name says which it missed.
            let is_known =
                |word: &&str| sample.source.iter().chain(&sample.destination).any(|it| it.name == *word);
            let missed = quoted_words(&refusal).find(|word| !is_known(word)).map(str::to_owned);
            first_refusal.get_or_insert_with(|| format!("given the columns {sample}: {refusal}"));
            let side = &mut names[usize::from(refusal.contains("destination"))];
            match missed.filter(|name| side.len() < MOST_NAMES && !side.contains(name)) {
                Some(name) => side.push(name),
                None => break,
            }
        }
        let given = &trial.subject.settings;
        let is_all_given = !given.source.is_empty() && !given.destination.is_empty();
        if is_all_given || started.elapsed() > trial.limit / 3 {
            break;
        }
    }
    let advice = "name its columns, as in --source amount=money --destination total, or use --package";
    Err(Finding::fail(format!("{}\n{advice}", first_refusal.unwrap_or_default())))
}

/// Makes up the columns that are not given, lets the plugin describe its own, and shows it them all.
fn attempt(
    trial: &Trial<'_>,
    [source, destination]: &[Vec<String>; 2],
    (from, to): (DataType, DataType),
    (reads, writes): (usize, usize),
) -> (Sample, Result<(), PackageError>) {
    let Trial { subject, transform, .. } = trial;
    let made_up = |given: &[Column], names: &[String], count: usize, stem: &str, data_type| {
        let name = |at: usize| {
            names.get(at).filter(|it| !it.is_empty()).cloned().unwrap_or(format!("{stem}{}", at + 1))
        };
        let made = (0..count.max(names.len())).map(|at| column(&name(at), data_type));
        if given.is_empty() { made.collect() } else { given.to_vec() }
    };
    let source = made_up(&subject.settings.source, source, reads, "in", from);
    let destination = made_up(&subject.settings.destination, destination, writes, "out", to);
    let mut sample = Sample { source, destination, is_listed: true, ..Sample::default() };
    let mut validate = || {
        let source = sample.columns().source;
        let describe =
            |listed: Option<&[&str]>| transform.describe(&mut trial.start()?, &source, listed, &mut drop);
        if subject.settings.destination.is_empty() {
            let own = describe(None).ok().flatten();
            sample.is_listed = own.is_none();
            let names = sample.destination_names();
            let listed = || Ok(describe(Some(&names))?.filter(|described| described.len() == names.len()));
            if let Some(described) = own.map_or_else(listed, |own| Ok::<_, PackageError>(Some(own)))? {
                let typed =
                    described.iter().map(|it| column(&it.name, it.column_type.map_or(to, |it| it.data_type)));
                sample.destination = typed.collect();
            }
        }
        trial.validate(&sample).map(drop)
    };
    let outcome = validate();
    (sample, outcome)
}

/// The script that the transform runs. It is empty for any other plugin.
fn script_text(trial: &Trial<'_>) -> String {
    let spec = &trial.transform.spec;
    let file = ("file".to_owned(), Parameter::Text(spec.plugin.to_string()));
    let is_script = matches!(&*spec.parameters, Parameter::Table(table) if table.contains(&file));
    let bytes = if is_script { std::fs::read(spec.plugin.as_str()).unwrap_or_default() } else { Vec::new() };
    encoding_rs::UTF_8.decode(&bytes).0.into_owned()
}

/// The constant names that a script passes to `object`, and as many empty ones as its positions call for.
fn columns_in_script(script: &str, object: &str) -> Vec<String> {
    let (mut names, mut count) = (Vec::<String>::new(), 0);
    for (at, _) in script.to_ascii_lowercase().match_indices(object) {
        let rest = script[at + object.len()..].trim_start();
        let rest =
            rest.get(..5).filter(|start| start.eq_ignore_ascii_case(".item")).map_or(rest, |_| &rest[5..]);
        let Some(argument) = rest.trim_start().strip_prefix('(').map(str::trim_start) else { continue };
        if argument.starts_with(['"', '\'']) {
            let is_new = |name: &&str| !names.iter().any(|known| known.to_lowercase() == name.to_lowercase());
            names.extend(quoted_words(argument).next().filter(is_new).map(str::to_owned));
        } else if let Some(Ok(position)) = argument.split(')').next().map(|it| it.trim().parse::<usize>()) {
            count = count.max(position.min(MOST_NAMES));
        }
    }
    names.resize(count.max(names.len()), String::new());
    names
}

/// The stretches of `text` that stand between quotes or backticks.
fn quoted_words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let start = text.find(['`', '"', '\''])?;
        let word;
        (word, text) = text[start + 1..].split_once(&text[start..=start])?;
        Some(word)
    })
}
