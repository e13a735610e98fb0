//! `Scripting.FileSystemObject`.

mod disk;
mod entry;
mod paths;
mod stream;

use std::path::Path;
use std::rc::Rc;

use disk::EntryKind;
pub(crate) use disk::{Disk, io_error, refuse_drive};
use dtspump_automation::{Arguments, Fault, MemberId, Object, Result, Variant, members, object_class};
use entry::Entry;
pub(crate) use stream::{OpenMode, TextStream};

pub(crate) struct FileSystem(pub Rc<Disk>);

members! { Member {
    BuildPath, CopyFile, CopyFolder, CreateFolder, CreateTextFile, DeleteFile, DeleteFolder, DriveExists,
    FileExists, FolderExists, GetAbsolutePathName, GetBaseName, GetDriveName, GetExtensionName, GetFile,
    GetFileName, GetFolder, GetParentFolderName, GetSpecialFolder, GetTempName, MoveFile, MoveFolder,
    OpenTextFile
} }

const TEMPORARY_FOLDER: i32 = 2;

pub(crate) fn path_text(path: &Path) -> Variant {
    path.to_string_lossy().as_ref().into()
}

pub(crate) fn string(arguments: Arguments<'_>, index: usize) -> Result<String> {
    Ok(arguments.text(index)?.to_str(&mut String::new())?.to_owned())
}

impl Object for FileSystem {
    object_class!("FileSystemObject", Member, lacking = "Drives GetDrive GetFileVersion GetStandardStream");

    fn get(&self, member: MemberId, arguments: Arguments<'_>) -> Result<Variant> {
        let (disk, member) = (&self.0, Member::of(member)?);
        let first = || string(arguments, 0);
        let path = || disk.resolve(&first()?);
        let kind = match member {
            Member::CopyFolder | Member::DeleteFolder | Member::MoveFolder => EntryKind::Folder,
            Member::FolderExists | Member::GetFolder => EntryKind::Folder,
            _ => EntryKind::File,
        };
        Ok(match member {
            Member::BuildPath => paths::join(&first()?, &string(arguments, 1)?).as_str().into(),
            Member::GetBaseName => paths::stem_and_extension(&first()?).0.into(),
            Member::GetExtensionName => paths::stem_and_extension(&first()?).1.into(),
            Member::GetDriveName => paths::drive(&first()?).into(),
            Member::GetFileName => paths::parent_and_name(&first()?).1.into(),
            Member::GetParentFolderName => paths::parent_and_name(&first()?).0.into(),
            Member::GetAbsolutePathName => path_text(&path()?),
            Member::GetTempName => paths::temporary_name().as_str().into(),
            Member::DriveExists => false.into(),
            Member::FileExists | Member::FolderExists => {
                (!first()?.is_empty() && kind.is_at(&path()?)).into()
            }
            Member::GetFile | Member::GetFolder => Entry::existing(disk, kind, path()?)?,
            Member::GetSpecialFolder if arguments.long(0)? == TEMPORARY_FOLDER => {
                Entry::existing(disk, EntryKind::Folder, std::env::temp_dir())?
            }
            Member::GetSpecialFolder => {
                return Err(Fault::InvalidArgument.refusal("only the temporary folder, 2, exists here"));
            }
            Member::CreateFolder => Entry::create_folder(disk, path()?)?,
            Member::CreateTextFile => TextStream::create(disk, path()?, arguments)?,
            Member::OpenTextFile => {
                let (mode, create) = (OpenMode::of(arguments.long_or(1, 1)?)?, arguments.bool_or(2, false)?);
                TextStream::open(disk, path()?, mode, create, arguments.long_or(3, 0)? == -1)?
            }
            Member::DeleteFile | Member::DeleteFolder => {
                for path in disk.matches(kind, &first()?)? {
                    disk.delete(kind, &path, arguments.bool_or(1, false)?)?;
                }
                Variant::Empty
            }
            Member::CopyFile | Member::CopyFolder | Member::MoveFile | Member::MoveFolder => {
                let (pattern, target) = (first()?, string(arguments, 1)?);
                for from in disk.matches(kind, &pattern)? {
                    let to = disk.target(&from, &target, paths::has_wildcards(&pattern))?;
                    match member {
                        Member::MoveFile | Member::MoveFolder => disk.rename(kind, &from, &to)?,
                        _ => disk.copy(kind, &from, &to, arguments.bool_or(2, true)?)?,
                    }
                }
                Variant::Empty
            }
        })
    }
}
