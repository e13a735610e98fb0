//! The File and Folder objects, and their collections.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;
use std::{fs, io};

use dtspump_automation::{Arguments, Date, Error, Fault, Items, MemberId, Object, Result, Variant, members};
use jiff::Timestamp;
use jiff::tz::Offset;

use super::disk::{Disk, EntryKind, io_error};
use super::stream::{OpenMode, TextStream};
use super::{path_text, string};

const READ_ONLY: i32 = 1;
const HIDDEN: i32 = 2;
const DIRECTORY: i32 = 16;
const ARCHIVE: i32 = 32;

pub struct Entry {
    disk: Rc<Disk>,
    kind: EntryKind,
    path: RefCell<PathBuf>,
}

members!(Member {
    Path, ShortPath, Name, ShortName, Type, Size, Attributes, DateCreated, DateLastAccessed,
    DateLastModified, ParentFolder, Copy, Move, Delete, OpenAsTextStream, Files, SubFolders, IsRootFolder,
    CreateTextFile
} default Path);

impl Entry {
    fn object(disk: &Rc<Disk>, kind: EntryKind, path: PathBuf) -> Variant {
        Variant::object(Self { disk: disk.clone(), kind, path: path.into() })
    }

    pub fn existing(disk: &Rc<Disk>, kind: EntryKind, path: PathBuf) -> Result<Variant> {
        if kind.is_at(&path) { Ok(Self::object(disk, kind, path)) } else { Err(kind.missing(&path)) }
    }

    pub fn create_folder(disk: &Rc<Disk>, path: PathBuf) -> Result<Variant> {
        disk.change(&path, || fs::create_dir(&path))?;
        Ok(Self::object(disk, EntryKind::Folder, path))
    }

    fn move_to(&self, to: PathBuf) -> Result<()> {
        self.disk.rename(self.kind, &self.path.borrow(), &to)?;
        if !self.disk.settings.is_preview {
            self.path.replace(to);
        }
        Ok(())
    }
}

fn size(path: &Path, found: fs::Metadata) -> io::Result<u64> {
    if !found.is_dir() {
        return Ok(found.len());
    }
    fs::read_dir(path)?.map(|entry| entry.and_then(|entry| size(&entry.path(), entry.metadata()?))).sum()
}

/// A file's time as a script's date. It is in UTC, since the machine's time zone changes no result.
fn date(time: SystemTime) -> io::Result<Variant> {
    let second = Timestamp::try_from(time).and_then(|time| Timestamp::from_second(time.as_second()));
    Ok(Date::Stamp(Offset::UTC.to_datetime(second.map_err(io::Error::other)?)).into())
}

impl Object for Entry {
    fn type_name(&self) -> &str {
        if self.kind == EntryKind::File { "File" } else { "Folder" }
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        Member::find(name)
    }

    fn lacking_members(&self) -> &'static str {
        "Drive"
    }

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        let (disk, kind, path) = (&self.disk, self.kind, self.path.borrow().clone());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let inspect = |read: &dyn Fn(fs::Metadata) -> io::Result<Variant>| {
            disk.flush()?;
            fs::metadata(&path).and_then(read).map_err(|error| io_error(&path, error))
        };
        let target = || disk.target(&path, &string(arguments, 0)?, false);
        let listing = |kind| {
            arguments.index_into(Variant::object(Listing { disk: disk.clone(), kind, folder: path.clone() }))
        };
        let folder = |path: &Path| Self::object(disk, EntryKind::Folder, path.into());
        let done = |()| Variant::Empty;
        match (Member::of(member)?, kind) {
            (Member::Path | Member::ShortPath, _) => Ok(path_text(&path)),
            (Member::Name | Member::ShortName, _) => Ok(name.as_ref().into()),
            (Member::Type, _) => Ok(self.type_name().into()),
            (Member::Size, _) => inspect(&|found| Ok(Variant::count(size(&path, found)? as usize))),
            (Member::Attributes, _) => inspect(&|found| {
                let locked = i32::from(found.permissions().readonly()) * READ_ONLY;
                let hidden = i32::from(name.starts_with('.')) * HIDDEN;
                Ok((locked | hidden | if found.is_dir() { DIRECTORY } else { ARCHIVE }).into())
            }),
            (Member::DateCreated, _) => {
                inspect(&|found| date(found.created().or_else(|_| found.modified())?))
            }
            (Member::DateLastAccessed, _) => inspect(&|found| date(found.accessed()?)),
            (Member::DateLastModified, _) => inspect(&|found| date(found.modified()?)),
            (Member::ParentFolder, _) => Ok(path.parent().map_or(Variant::Nothing, folder)),
            (Member::Copy, _) => disk.copy(kind, &path, &target()?, arguments.bool_or(1, true)?).map(done),
            (Member::Move, _) => self.move_to(target()?).map(done),
            (Member::Delete, _) => disk.delete(kind, &path, arguments.bool_or(0, false)?).map(done),
            (Member::OpenAsTextStream, EntryKind::File) => {
                let mode = OpenMode::of(arguments.long_or(0, 1)?)?;
                TextStream::open(disk, path.clone(), mode, false, arguments.long_or(1, 0)? == -1)
            }
            (Member::Files, EntryKind::Folder) => listing(EntryKind::File),
            (Member::SubFolders, EntryKind::Folder) => listing(EntryKind::Folder),
            (Member::IsRootFolder, EntryKind::Folder) => Ok(path.parent().is_none().into()),
            (Member::CreateTextFile, EntryKind::Folder) => {
                TextStream::create(disk, path.join(string(arguments, 0)?.replace('\\', "/")), arguments)
            }
            (other, _) => Err(Fault::NoSuchMember.because(format_args!("{other:?}"))),
        }
    }

    fn put(&self, member: MemberId, arguments: Arguments<'_>, value: Variant) -> Result<()> {
        match Member::of(member)? {
            Member::Name => {
                let to = self.path.borrow().with_file_name(&*value.to_text(arguments.locale)?.to_str_lossy());
                self.move_to(to)
            }
            Member::Attributes => Err(Error::read_only("Attributes").into_refusal()),
            other => Err(Error::read_only(format_args!("{other:?}"))),
        }
    }
}

/// A folder's `Files` or `SubFolders`.
struct Listing {
    disk: Rc<Disk>,
    kind: EntryKind,
    folder: PathBuf,
}

members!(ListingMember { Item, Count, Add } default Item);

impl Object for Listing {
    fn type_name(&self) -> &str {
        if self.kind == EntryKind::File { "Files" } else { "Folders" }
    }

    fn member(&self, name: &str) -> Option<MemberId> {
        ListingMember::find(name)
    }

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        let path = || string(arguments, 0).map(|name| self.folder.join(name));
        match ListingMember::of(member)? {
            ListingMember::Item => Entry::existing(&self.disk, self.kind, path()?),
            ListingMember::Count => Ok(Variant::count(self.items()?.len())),
            ListingMember::Add if self.kind == EntryKind::Folder => Entry::create_folder(&self.disk, path()?),
            ListingMember::Add => Err(Fault::NoSuchMember.because("Add")),
        }
    }

    fn items(&self) -> Result<Items> {
        let found = self.disk.list(self.kind, &self.folder)?;
        Ok(found.into_iter().map(|path| Entry::object(&self.disk, self.kind, path)).collect())
    }
}
