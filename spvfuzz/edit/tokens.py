"""Splits text into tokens as C does. Other languages split well enough by the same rules."""

import re

_COMMENT = r"//(?:\\\n|[^\n])*+|/\*[\s\S]*?(?:\*/|\Z)"
_TOKEN = r"""
    "(?:\\.|[^"\\\n])*+" | '(?:\\.|[^'\\\n]){1,8}'
  | \.?\d(?:[eEpP][+-]|[\w.])*+ | \w++
  | <<= | >>= | \.\.\. | -> | \+\+ | -- | << | >> | && | \|\| | :: | \#\# | [-+*/%&|^!=<>]= | \S
"""
# Each match is the space before a token, and then a comment or a token.
LEXEME = re.compile(rf"((?:\s|\\\n)*+)(?:({_COMMENT})|({_TOKEN})|\Z)", re.VERBOSE)
LOCAL_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)".*$', re.MULTILINE)
KERNEL_WORDS = frozenset(["kernel", "__kernel"])
