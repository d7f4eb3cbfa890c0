"""Files of further details, added to tables by id. They wait on disk, so memory stays level."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from parcelworth.errors import InputError
from parcelworth.io.details import Part, examples, ids_in, match_keys, read_parts
from parcelworth.io.names import match_names, name_key
from parcelworth.io.options import UNSTATED, ReadOptions
from parcelworth.io.sources import find_files

TWO_AT_A_TIME = 200 * 2**20  # larger files are read singly, to spare memory


@dataclass
class _SpilledPart:
    """One part, kept in a temporary file, and how it has matched so far."""

    source: Path
    year: int | None
    names: list[str]
    examples: str
    stored: Path
    unused: pl.Series  # for each of its rows
    unmatched: int = 0
    first_unmatched: str = ""

    @classmethod
    def of(cls, part: Part, stored: Path) -> "_SpilledPart":
        columns = {str(i): column for i, column in enumerate(part.cells)}
        table = pl.DataFrame({"key": part.keys, "id": part.ids, **columns}).with_row_index("row")
        table.write_parquet(stored, compression="lz4", statistics=False)
        unused = pl.repeat(True, len(table), eager=True)
        return cls(part.path, part.year, part.cells.columns, examples(part.ids), stored, unused)

    def look_up(self, keys: pl.Series, ids: pl.Series) -> tuple[pl.DataFrame, bool]:
        """Each key's details, and whether any key had some."""
        wanted = keys.to_frame("key")
        stored = pl.scan_parquet(self.stored, glob=False).drop("id")
        found = stored.join(wanted.lazy(), on="key", how="semi").collect(engine="streaming")
        found = wanted.join(found, on="key", how="left", maintain_order="left")
        self.unused = self.unused.scatter(found["row"].drop_nulls(), False)
        unmatched = ids.filter(found["row"].is_null())
        if len(unmatched) and not self.unmatched:
            self.first_unmatched = unmatched[0] or "a blank id"
        self.unmatched += len(unmatched)
        details = pl.DataFrame(dict(zip(self.names, found.drop("key", "row"), strict=True)))
        return details, len(unmatched) < len(keys)

    def faults(self, asked: int, unused: bool) -> list[str]:
        faults = []
        if self.unmatched:
            share = f"{self.unmatched:,} of {asked:,} parcels"
            faults.append(f"no row for {share} (such as {self.first_unmatched})")
        if unused and len(spare := self.unused.arg_true()):
            first = pl.scan_parquet(self.stored, glob=False).select("id").slice(spare[0], 1)
            faults.append(
                f"{len(spare):,} of its ids not asked for (such as {first.collect().item()})"
            )
        return faults


@dataclass
class Details:
    id_column: str
    folder: TemporaryDirectory[str] = field(default_factory=TemporaryDirectory)
    spilled_parts: list[_SpilledPart] = field(default_factory=list)
    asked: int = 0

    def join(self, cells: pl.DataFrame, *, must_match: bool = True) -> pl.DataFrame:
        """The same rows in the same order, with the details' columns added.

        Pass `must_match=False` for a batch or a single parcel, which a file may rightly lack.
        """
        cells = match_names(cells, [self.id_column])
        ids = ids_in(cells, self.id_column, "The table")
        keys, taken = match_keys(ids), {name_key(name): "the table" for name in cells.columns}
        matched = set()
        with ThreadPoolExecutor(2) as pool:
            found = pool.map(lambda spilled: spilled.look_up(keys, ids), self.spilled_parts)
            for spilled, (details, any_found) in zip(self.spilled_parts, found, strict=True):
                _claim_names(spilled, taken)
                cells = cells.hstack(details)
                matched |= {spilled.source} if any_found else set()
        self.asked += len(cells)
        for spilled in self.spilled_parts:
            if must_match and spilled.source not in matched:
                raise InputError(
                    f"No '{self.id_column}' in {spilled.source} (such as {spilled.examples}) is in "
                    f"the table (which has {examples(ids)}). Check that both hold the same kind "
                    "of id, or name another column with --id."
                )
        return cells

    def all_in(self, cells: pl.DataFrame) -> bool:
        """Whether a table has been joined to these details already."""
        names = {name_key(name) for spilled in self.spilled_parts for name in spilled.names}
        return names <= set(map(name_key, cells.columns))

    def notes(self, unused: bool = True) -> list[str]:
        """A line on each file that did not match the tables joined so far one for one."""
        notes = []
        for spilled in self.spilled_parts:
            name, year = spilled.source.name, str(spilled.year or "")
            if faults := spilled.faults(self.asked, unused):
                notes.append(f"{name}{'' if year in name else f' ({year})'}: {'; '.join(faults)}.")
        return notes


def load_details(
    patterns: Sequence[str], id_column: str, options: ReadOptions = UNSTATED
) -> Details:
    """Read the files once, to be joined to any number of tables."""
    details, paths = Details(id_column), find_files(patterns)

    def spill(number: int) -> list[_SpilledPart]:
        parts = enumerate(read_parts(paths[number], id_column, options))
        return [
            _SpilledPart.of(part, Path(details.folder.name, f"{number}-{i}")) for i, part in parts
        ]

    small = max(path.stat().st_size for path in paths) < TWO_AT_A_TIME
    with ThreadPoolExecutor(2 if small else 1) as pool:
        details.spilled_parts = list(chain.from_iterable(pool.map(spill, range(len(paths)))))
    # Every year follows the first one's spelling of a column, so that they form one series.
    spelt: dict[str, str] = {}
    for spilled in (spilled for spilled in details.spilled_parts if spilled.year):
        stems = [name.removesuffix(f"_{spilled.year}") for name in spilled.names]
        spilled.names = [
            f"{spelt.setdefault(name_key(stem), stem)}_{spilled.year}" for stem in stems
        ]
    return details


def _claim_names(spilled: _SpilledPart, taken: dict[str, str]) -> None:
    for name in spilled.names:
        if owner := taken.get(name_key(name)):
            raise InputError(
                f"Column '{name}' is in both {spilled.source} and {owner}. Remove or rename it in "
                "one; if the files are for different years, put the year in each file's name."
            )
    taken.update(dict.fromkeys(map(name_key, spilled.names), str(spilled.source)))
