"""Reading and writing users' files, with the facts that give their numbers meaning."""

from restorer.files.atomic import atomic, refuse_existing, write_whole
from restorer.files.families import FORMATS, SUFFIXES, suffix_of
from restorer.files.lazy import LazyArray
from restorer.files.matrix import read_matrix
from restorer.files.reading import read, split_part
from restorer.files.writing import output_suffix, write

__all__ = [
    "FORMATS",
    "SUFFIXES",
    "LazyArray",
    "atomic",
    "output_suffix",
    "read",
    "read_matrix",
    "refuse_existing",
    "split_part",
    "suffix_of",
    "write",
    "write_whole",
]
