"""Carries a transform's files to another machine."""

import hashlib
import os
import re
import shutil
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from ._native import find_plugin
from ._transform import Transform, script_file

INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Parcel:
    """A transform, with the contents of its files by their paths below the root."""

    transform: Transform
    origin: str = ""
    """The plugin's own file, where it was packed."""
    files: dict[str, bytes] = field(default_factory=dict)

    def folder(self, root: Path) -> Path:
        """Equal parcels share a folder, and so one build."""
        digest = hashlib.sha256()
        for name, contents in self.files.items():
            digest.update(os.fsencode(f"{name}\0{len(contents)}\0") + contents)
        return root / f"dtspump-{digest.hexdigest()[:32]}"

    def place(self, root: Path) -> str:
        """The plugin's own file, where it is unpacked."""
        return str(self.folder(root) / below_root(self.origin))

    def unpack(self, root: Path) -> Transform:
        """Any number of processes may do this at once."""
        if not self.files:
            return self.transform
        if not (folder := self.folder(root)).is_dir():
            self.write(folder)
        if script_file(self.transform) is None:
            return replace(self.transform, plugin=self.place(root))
        return replace(self.transform, parameters={**self.transform.parameters, "file": self.place(root)})

    def write(self, folder: Path) -> None:
        draft = Path(tempfile.mkdtemp(prefix="dtspump-", dir=folder.parent))
        try:
            for name, contents in self.files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(contents)
            draft.rename(folder)
        except OSError:
            shutil.rmtree(draft)
            if not folder.is_dir():
                raise


def pack(transform: Transform) -> Parcel:
    plugin = os.fspath(transform.plugin)
    file = script_file(transform) or (plugin if os.path.isabs(plugin) else find_plugin(plugin))
    if file is None:
        return Parcel(transform)
    files: dict[str, bytes] = {}
    gather(Path(file), files, Path(file).suffix in (".c", ".cc", ".cpp", ".cxx"))
    # A name on the plugin path is also the transform's name in messages.
    name = transform.name or os.path.basename(plugin)
    return Parcel(replace(transform, name=name), str(file), files)


def gather(file: Path, files: dict[str, bytes], is_source: bool) -> None:
    """Adds a file, and those that C or C++ source includes by paths relative to itself."""
    name = below_root(file)
    if name not in files:
        files[name] = file.read_bytes()
        for included in INCLUDE.findall(files[name]) if is_source else ():
            if (header := file.parent / os.fsdecode(included)).is_file():
                gather(header, files, is_source)


def below_root(file: str | Path) -> str:
    return os.path.normpath(file).lstrip(os.sep)
