"""Files in and out: questions, choices and other tables are read here, and results are written."""

from earlyvote.files.batch import batch_values
from earlyvote.files.choices import read_choices
from earlyvote.files.formats import FORMATS, INPUT_FORMATS, MEDIA_TYPES, is_flat
from earlyvote.files.output import check_output, passthrough_names, write_table
from earlyvote.files.questions import QuestionFile
from earlyvote.files.source import read_records
from earlyvote.files.streams import stream_table

__all__ = [
    "FORMATS",
    "INPUT_FORMATS",
    "MEDIA_TYPES",
    "QuestionFile",
    "batch_values",
    "check_output",
    "is_flat",
    "passthrough_names",
    "read_choices",
    "read_records",
    "stream_table",
    "write_table",
]
