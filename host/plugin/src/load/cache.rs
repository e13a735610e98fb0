//! Keeps the libraries that were compiled from source.
//!
//! Each pair of a source file and a compiler has a folder. In it, `inputs` lists the files that the last
//! build read, and the library is named after a hash of their contents. So a hit reads a few small files
//! and starts no process, and no timestamp is trusted. Files arrive by rename, which lets runs overlap.

use std::env::consts::{ARCH, DLL_EXTENSION};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, io};

use dtspump_core::os::libraries::{is_private_folder, make_private_folder, path_from_bytes};
use tempfile::TempDir;

use super::compiler::{Built, Compiler, failed};
use super::error::LoadResult;

const INPUTS: &str = "inputs";

/// A library that is ready to open.
pub struct Compiled {
    pub library: PathBuf,
    /// The folder of a library that could not be cached, which must stay until the library has been opened.
    pub(super) _folder: Option<TempDir>,
}

/// The library for `source`, from `cache` or else built now.
///
/// Where there is no cache, or others could put code into it, each run builds its own.
pub(super) fn library_for(source: &Path, compiler: &Compiler, cache: Option<&Path>) -> LoadResult<Compiled> {
    let cache = cache.filter(|cache| {
        is_private_folder(cache) || make_private_folder(cache).is_ok() && is_private_folder(cache)
    });
    let entry = cache.map(|cache| cache.join(format!("{:016x}", hash((source, compiler, ARCH)))));
    if let Some(library) = entry.as_deref().and_then(find) {
        return Ok(Compiled { library, _folder: None });
    }

    let folder_in = |folder: &Path| tempfile::Builder::new().prefix("dtspump-build-").tempdir_in(folder);
    let in_cache =
        entry.as_deref().and_then(|entry| make_private_folder(entry).and_then(|()| folder_in(entry)).ok());
    let temporary = env::temp_dir();
    let folder = in_cache.map_or_else(|| folder_in(&temporary), Ok);
    let folder = folder.map_err(failed("making a folder in", &temporary))?;
    let inner = folder.path().join("private");
    make_private_folder(&inner).map_err(failed("making", &inner))?;

    let started = SystemTime::now();
    let built = compiler.build(source, &inner)?;
    Ok(match entry.and_then(|entry| keep(&built, started, &entry).ok()) {
        Some(library) => Compiled { library, _folder: None },
        None => Compiled { library: built.library, _folder: Some(folder) },
    })
}

fn find(entry: &Path) -> Option<PathBuf> {
    let list = fs::read(entry.join(INPUTS)).ok()?;
    let inputs: Vec<PathBuf> = list.split(|&byte| byte == 0).map(path_from_bytes).collect();
    library_path(entry, &inputs).ok().filter(|library| library.is_file())
}

fn keep(built: &Built, started: SystemTime, entry: &Path) -> io::Result<PathBuf> {
    let library = library_path(entry, &built.inputs)?;
    for input in &built.inputs {
        if (started..=SystemTime::now()).contains(&fs::metadata(input)?.modified()?) {
            let cause = "a file was saved during the build, which may have read the old one";
            return Err(io::Error::other(cause));
        }
    }
    let names: Vec<&[u8]> = built.inputs.iter().map(|input| input.as_os_str().as_encoded_bytes()).collect();
    let list = built.library.with_extension("list");
    fs::write(&list, names.join(&0))?;
    fs::rename(&list, entry.join(INPUTS))?;
    // Without this, a power cut could leave an empty library under a good name.
    fs::File::open(&built.library)?.sync_all()?;
    fs::rename(&built.library, &library)?;

    for older in fs::read_dir(entry).into_iter().flatten().flatten().map(|file| file.path()) {
        if older != library && older.extension() == library.extension() {
            // One that stays only takes up room.
            let _ = fs::remove_file(older);
        }
    }
    Ok(library)
}

fn library_path(entry: &Path, inputs: &[PathBuf]) -> io::Result<PathBuf> {
    let contents = inputs.iter().map(fs::read).collect::<io::Result<Vec<_>>>()?;
    Ok(entry.join(format!("{:016x}.{DLL_EXTENSION}", hash((inputs, contents)))))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
