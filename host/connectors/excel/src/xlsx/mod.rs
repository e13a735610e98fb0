//! Reads an xlsx workbook as a stream.
//!
//! The usual libraries hold every shared string in memory, and do not tell an empty cell from a formula
//! that was never calculated, nor `420` from `00420`.

mod sheet;
mod strings;
mod xml;

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use sheet::SheetReader;
use strings::SharedStrings;
pub use xml::unit_at_start;
use xml::{Archive, attribute, damaged, name_of};

use super::Sheet;
use super::cell::{Epoch, NumberFormat};
use super::spool::SpoolWriter;

/// A relationship, which is a link from one part to another.
struct Relationship {
    /// The last word of the relationship's type, such as `worksheet`.
    kind: String,
    path: String,
}

/// The shared strings and the number formats, which are read with the first sheet.
type Lookups = (SharedStrings, Vec<NumberFormat>);

pub struct Xlsx {
    archive: Archive,
    /// The workbook's links, by id.
    links: HashMap<String, Relationship>,
    /// The id of each sheet's link.
    sheet_ids: Vec<String>,
    epoch: Epoch,
    lookups: Option<Lookups>,
}

impl Xlsx {
    pub fn open(file: File) -> io::Result<(Self, Vec<Sheet>)> {
        let mut archive = Archive::new(file)?;
        let path = path_of("officeDocument", &links_of("", &mut archive)?);
        let path = path.unwrap_or_else(|| "xl/workbook.xml".into());
        if path.ends_with(".bin") || archive.find(&path).is_none() {
            return Err(io::Error::other("it is a zip file, but no xlsx workbook; save it as xlsx"));
        }
        let links = links_of(&path, &mut archive)?;
        let (mut sheets, mut sheet_ids, mut epoch) = (Vec::new(), Vec::new(), Epoch::Year1900);
        archive.elements(&path, |element| {
            match name_of(element) {
                "workbookPr" if matches!(attribute(element, "date1904")?.as_deref(), Some("1" | "true")) => {
                    epoch = Epoch::Year1904;
                }
                "sheet" => {
                    let id = attribute(element, "id")?.unwrap_or_default();
                    sheets.push(Sheet {
                        name: attribute(element, "name")?.unwrap_or_default(),
                        is_visible: attribute(element, "state")?.is_none_or(|state| state == "visible"),
                        has_cells: links.get(&id).is_some_and(|link| link.kind == "worksheet"),
                    });
                    sheet_ids.push(id);
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok((Self { archive, links, sheet_ids, epoch, lookups: None }, sheets))
    }

    pub fn read(&mut self, index: usize, spool: &mut SpoolWriter, cancel: &AtomicBool) -> io::Result<()> {
        let check =
            || if cancel.load(Ordering::Relaxed) { Err(io::Error::other("cancelled")) } else { Ok(()) };
        let present = |kind| path_of(kind, &self.links).filter(|path| self.archive.find(path).is_some());
        let (strings_path, styles_path) = (present("sharedStrings"), present("styles"));
        let lookups = match &mut self.lookups {
            Some(lookups) => lookups,
            none => {
                let mut strings = SharedStrings::new();
                if let Some(path) = strings_path {
                    strings.load(self.archive.part(&path)?, check)?;
                }
                let styles = styles_path.map(|path| styles_in(&path, &mut self.archive)).transpose()?;
                none.insert((strings, styles.unwrap_or_default()))
            }
        };
        let part = self.archive.part(&self.links[&self.sheet_ids[index]].path)?;
        SheetReader::new(part, lookups, self.epoch).read(spool, check)
    }
}

fn path_of(kind: &str, links: &HashMap<String, Relationship>) -> Option<String> {
    links.values().find(|link| link.kind == kind).map(|link| link.path.clone())
}

/// The links of the part at `path`, by id.
fn links_of(path: &str, archive: &mut Archive) -> io::Result<HashMap<String, Relationship>> {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let (list, mut links) = (format!("{folder}_rels/{name}.rels"), HashMap::new());
    if archive.find(&list).is_none() {
        return Ok(links);
    }
    archive.elements(&list, |element| {
        let found = [attribute(element, "Id")?, attribute(element, "Type")?, attribute(element, "Target")?];
        let [Some(id), Some(kind), Some(target)] = found else { return Ok(()) };
        let mut steps = Vec::new();
        let base = if target.starts_with('/') { "" } else { folder };
        for step in base.split('/').chain(target.split('/')) {
            match step {
                "" | "." => {}
                ".." => drop(steps.pop()),
                _ => steps.push(step),
            }
        }
        let kind = kind.rsplit('/').next().unwrap_or_default().to_owned();
        links.insert(id, Relationship { kind, path: steps.join("/") });
        Ok(())
    })?;
    Ok(links)
}

/// The style of each cell format, by the index that cells give.
fn styles_in(path: &str, archive: &mut Archive) -> io::Result<Vec<NumberFormat>> {
    let (mut custom, mut ids, mut section) = (HashMap::new(), Vec::new(), String::new());
    archive.elements(path, |element| {
        let id =
            || attribute(element, "numFmtId")?.map_or(Ok(0), |id| id.trim().parse::<u32>().map_err(damaged));
        match (name_of(element), section.as_str()) {
            (name @ ("numFmts" | "cellStyleXfs" | "cellXfs" | "dxfs"), _) => section = name.to_owned(),
            ("numFmt", "numFmts") => {
                let (id, code) = (id()?, attribute(element, "formatCode")?.unwrap_or_default());
                custom.insert(id, NumberFormat::of_code(&code));
            }
            ("xf", "cellXfs") => ids.push(id()?),
            _ => {}
        }
        Ok(())
    })?;
    Ok(ids.into_iter().map(|id| custom.get(&id).copied().unwrap_or(NumberFormat::built_in(id))).collect())
}
