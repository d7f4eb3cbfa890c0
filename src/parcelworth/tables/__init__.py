"""Files to typed frames and back: parsing, joining and safe writing."""

from parcelworth.tables.atomic import atomic_file, refuse_overwrite
from parcelworth.tables.frames import as_cells
from parcelworth.tables.inference import infer_readings, type_cells
from parcelworth.tables.joining import Details, load_details
from parcelworth.tables.keys import as_text, id_keys, level_keys
from parcelworth.tables.kinds import Kind
from parcelworth.tables.limits import check_zip
from parcelworth.tables.names import columns_of, match_names
from parcelworth.tables.options import ReadOptions
from parcelworth.tables.output_folder import OutputFolder, sha256
from parcelworth.tables.reading import read_batches, read_cells, read_table
from parcelworth.tables.readings import CellError, Reading, apply_readings, restated, spell_out
from parcelworth.tables.sources import find_files
from parcelworth.tables.writing import write_table

__all__ = [
    "CellError",
    "Details",
    "Kind",
    "OutputFolder",
    "ReadOptions",
    "Reading",
    "apply_readings",
    "as_cells",
    "as_text",
    "atomic_file",
    "check_zip",
    "columns_of",
    "find_files",
    "id_keys",
    "infer_readings",
    "level_keys",
    "load_details",
    "match_names",
    "read_batches",
    "read_cells",
    "read_table",
    "refuse_overwrite",
    "restated",
    "sha256",
    "spell_out",
    "type_cells",
    "write_table",
]
