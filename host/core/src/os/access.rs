//! Who may read a new file.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

const OWNER: u32 = 0o600;
const GROUP: u32 = 0o060;
const OTHERS: u32 = 0o006;

/// Makes a file that only its owner can read.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(OWNER).open(path)
}

/// Makes a file that, beside its owner, only those can read who can read each of `models`.
pub fn create_file_as_private_as(path: &Path, models: &[Metadata]) -> io::Result<File> {
    let mode = models.iter().fold(GROUP | OTHERS, |mode, model| mode & model.mode());
    let file = File::options().write(true).create_new(true).mode(OWNER | mode).open(path)?;
    // A model that is closed to others is open to its own group, which need not be the new file's.
    let groups = Vec::from_iter(models.iter().filter(|it| it.mode() & OTHERS == 0).map(Metadata::gid));
    if let Some(&group) = groups.first().filter(|_| mode & GROUP != 0) {
        let is_in_group =
            groups.iter().all(|&other| other == group) && fchown(&file, None, Some(group)).is_ok();
        if !is_in_group {
            // A file system that has no permissions refuses this, and has nothing to hide.
            let _ = file.set_permissions(Permissions::from_mode(OWNER));
        }
    }
    Ok(file)
}
