"""Makes a target's first corpus and its dictionary from the project's own tests and sources.

Usage: seeds.py TARGET CORPUS_FOLDER DICTIONARY_FILE
"""

import hashlib
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RUST_STRING = re.compile(r"""//[^\n]*|'\\?"'|\br(#*)"(.*?)"\1|"((?:[^"\\]|\\.)*)\"""", re.DOTALL)
ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "0": "\0", "\n": ""}


def texts(*patterns: str) -> list[str]:
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    if not paths:
        sys.exit(f"No file matches {patterns}.")
    return [path.read_text(errors="replace") for path in paths]


def unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else ESCAPES.get(escape[2], escape[2])


def strings(*patterns: str) -> list[str]:
    """The string literals of Rust files."""
    found = (match for text in texts(*patterns) for match in RUST_STRING.finditer(text))
    escape = re.compile(r"\\(?:u\{(\w+)\}|(.))", re.DOTALL)
    return [literal for match in found if (literal := match[2] or escape.sub(unescaped, match[3] or ""))]


def words(sources: Iterable[str]) -> list[str]:
    return [word for source in sources for word in re.findall(r"[A-Za-z]\w+|[^\w\s]{2,4}", source)]


def converter() -> tuple[Iterable[str], Iterable[str]]:
    values = strings("plugin-api/runtime/src/convert/*.rs")
    return (f"{rules}{value[0]}{value}" for value in values for rules in "<B"), values


def date_format() -> tuple[Iterable[str], Iterable[str]]:
    literals = strings("plugin-api/src/date_format/*.rs", "plugin-api/runtime/src/convert/tests.rs")
    return map("\n".join, zip(literals, literals[1:], strict=False)), literals + words(literals)


def vbscript() -> tuple[Iterable[str], Iterable[str]]:
    tests = "plugins/script/vbscript/tests/language"
    scripts = texts(f"{tests}/scripts/*.vbs")
    paragraphs = [paragraph for script in scripts for paragraph in script.split("\n\n")]
    lines = (line for table in texts(f"{tests}/expressions/*.txt") for line in table.splitlines())
    expressions = [f"Check ({line.split(' -> ')[0].replace('V(', '(')})" for line in lines]
    seeds = scripts + paragraphs + expressions + strings(f"{tests}/faults.rs")
    names = strings("plugins/script/vbscript/src/builtins/*.rs", "plugins/script/vbscript/src/syntax/*.rs")
    return seeds, words(seeds + names)


def jscript() -> tuple[Iterable[str], Iterable[str]]:
    seeds = strings("plugins/script/jscript/src/dialect/tests.rs", "tests/e2e/scripts_jscript.rs")
    preludes = texts("plugins/script/jscript/src/runtime/prelude/*.js")
    seeds += [paragraph for prelude in preludes for paragraph in prelude.split("\n\n")]
    return seeds, words(strings("plugins/script/jscript/src/dialect/*.rs"))


def with_settings(files: list[str]) -> Iterator[str]:
    """Puts eight bytes of settings before each file: once the defaults, and once any."""
    for file in files:
        yield "\0" * 8 + file
        yield hashlib.sha256(file.encode()).hexdigest()[:8] + file


def text_files() -> tuple[Iterable[str], Iterable[str]]:
    literals = strings("host/connectors/text/src/delimited/*.rs", "tests/e2e/text_files.rs")
    files = [literal for literal in literals if "\n" in literal and " = " not in literal]
    marks = [
        '""',
        '","',
        '"\n',
        "\r\n",
        "\ufeff",
        "sep=;\n",
        "\x1a",
        "é",
        "日本",
        "NULL",
        "-1.5",
        "2031-07-04",
    ]
    return with_settings(files + [text[:300] for text in texts("examples/*/*.csv")]), marks


TARGETS: dict[str, Callable[[], tuple[Iterable[str], Iterable[str]]]] = {
    "converter": converter,
    "date_format": date_format,
    "delimited": text_files,
    "fixed": text_files,
    "jscript": jscript,
    "vbscript": vbscript,
}


def main(target: str, corpus: str, dictionary: str) -> None:
    seeds, entries = TARGETS[target]()
    Path(corpus).mkdir(parents=True, exist_ok=True)
    for seed in map(str.encode, seeds):
        Path(corpus, hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    short = sorted({entry.encode() for entry in entries if len(entry) <= 24})
    spelt = ("".join(f"\\x{byte:02x}" for byte in entry) for entry in short)
    Path(dictionary).write_text("".join(f'"{entry}"\n' for entry in spelt))


if __name__ == "__main__":
    main(*sys.argv[1:])
