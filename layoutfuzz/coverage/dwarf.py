"""Reads a library's DWARF line tables, and keeps what it has read in the user's cache."""

import hashlib
import json
import os
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

from elftools.common.exceptions import DWARFError, ELFError
from elftools.elf.elffile import ELFFile

from layoutfuzz.compiler.builds import cache_folder
from layoutfuzz.coverage.symbols import Symbols
from layoutfuzz.coverage.table import Line, NoCoverage, Table, files_named

_CACHE_FORMAT = 1
_LANDMARK = "/lib/Analysis/Membar.cpp"  # what stands before it is the root of the source
_Rows = dict[str, dict[int, set[int]]]  # addresses, by file and line


def library_of(package: str) -> Path:
    found = sorted(Path(package, "_C").glob("libtriton*.so"))
    if not found:
        raise NoCoverage(f"there is no _C/libtriton.so in {package}")
    return found[0].resolve()


def load_table(library: Path, names: Sequence[str], say: Callable[[str], None]) -> Table:
    """The lines of the files that `names` stand for."""
    status = library.stat()
    key = repr((_CACHE_FORMAT, str(library), status.st_size, status.st_mtime_ns, sorted(set(names))))
    kept = cache_folder() / "lines" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
    with suppress(OSError, ValueError, TypeError):
        rows = json.loads(kept.read_text())
        return Table(str(library), tuple(Line(file, number, name, tuple(at)) for file, number, name, at in rows))
    try:
        with library.open("rb") as file:
            lines = _read(ELFFile(file), library, names, say)
    except (OSError, ELFError, DWARFError, NotImplementedError) as error:
        raise NoCoverage(f"cannot read the line tables of {library}: {error or type(error).__name__}") from None
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        partial = kept.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps([astuple(line) for line in lines]))
        partial.replace(kept)
    return Table(str(library), lines)


def _read(elf: Any, library: Path, names: Sequence[str], say: Callable[[str], None]) -> tuple[Line, ...]:
    if elf["e_machine"] != "EM_X86_64":
        raise NoCoverage(f"breakpoints are set only in x86-64 code, and {library} is for {elf.get_machine_arch()}")
    if not elf.get_section_by_name(".debug_line"):
        raise NoCoverage(f"{library} has no line tables; use a PyPI wheel, or build with -g or -gline-tables-only")
    say(f"Reading the line tables of {library} (once; outside the time budget)")
    text, symbols = elf.get_section_by_name(".text"), Symbols(elf)
    code = range(text["sh_addr"], text["sh_addr"] + text["sh_size"])
    shift = text["sh_offset"] - text["sh_addr"]
    rows = _rows(elf.get_dwarf_info(relocate_dwarf_sections=False), names, code)
    return tuple(line for file in sorted(rows) for line in _lines(file, rows[file], symbols, shift))


def _rows(dwarf: Any, names: Sequence[str], code: range) -> _Rows:
    units = [
        (program, _paths(unit, program)) for unit in dwarf.iter_CUs() if (program := dwarf.line_program_for_CU(unit))
    ]
    paths = {path for _, own in units for path in own.values()}
    root = min((path.removesuffix(_LANDMARK) + "/" for path in paths if path.endswith(_LANDMARK)), key=len, default="")
    files = sorted(path.removeprefix(root) for path in paths)
    wanted = {file for name in names for file in files_named(name, files)}
    rows: _Rows = defaultdict(lambda: defaultdict(set))
    for program, own in units:
        if chosen := {index: file for index, path in own.items() if (file := path.removeprefix(root)) in wanted}:
            for state in _statements(program, code):
                if state.file in chosen:
                    rows[chosen[state.file]][state.line].add(state.address)
        # A header is in hundreds of units, whose decoded rows would fill gigabytes.
        program._decoded_entries = None
    return rows


def _paths(unit: Any, program: Any) -> dict[int, str]:
    """By the number that rows use. DWARF 5 counts files and folders from 0, and earlier versions from 1."""
    home = unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
    home, first = home.value if home else b"", int(program["version"] < 5)
    folders = [b""] * first + list(program["include_directory"])
    return {
        index: posixpath.normpath(posixpath.join(home, folders[entry.dir_index], entry.name)).decode(errors="replace")
        for index, entry in enumerate(program["file_entry"], first)
    }


def _statements(program: Any, code: range) -> Iterator[Any]:
    """The linker leaves the rows of a function that it dropped, starting at address 0."""
    sequence: list[Any] = []
    for state in filter(None, (entry.state for entry in program.get_entries())):
        if not state.end_sequence:
            sequence.append(state)
            continue
        if sequence and sequence[0].address in code:
            yield from (row for row in sequence if row.is_stmt and row.line and row.address < state.address)
        sequence = []


def _lines(file: str, rows: dict[int, set[int]], symbols: Symbols, shift: int) -> Iterator[Line]:
    """A line that was inlined lies in several functions. It is given to the one that starts nearest above it."""
    holders = {address: symbols.around(address) for addresses in rows.values() for address in addresses}
    starts = {holders[at][0]: number for number, addresses in rows.items() for at in addresses if holders[at][0] == at}
    for number, addresses in sorted(rows.items()):
        above = (
            (starts[start] if starts.get(start, number + 1) <= number else 0, name)
            for start, name in map(holders.__getitem__, addresses)
        )
        yield Line(file, number, max(above)[1], tuple(sorted(address + shift for address in addresses)))
