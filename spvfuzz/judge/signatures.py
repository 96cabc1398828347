"""A failure in a few words: what the tool said, without the particulars of the case."""

import re
from itertools import groupby

from spvfuzz.tools.base import Reply, Status

OUT_OF_MEMORY = "out of memory"
_LONGEST = 160
_LONG_WAY, _LONGEST_ERROR, _MOST_SHOWN = 500, 1000, 4000  # characters of a log
_TELLING = (  # the line that says most, from the most telling pattern that any line has
    r"Bad machine code: .*|Assertion [`'].*failed|UNREACHABLE executed.*|ERROR: \w+Sanitizer: [\w-]+"
    r"|(?m:^)\w.*(?=\n  [%a-z](?s:.{0,3000}?)LLVM ERROR: Broken )",  # the verifier's complaint, above its instruction
    r"(?:LLVM ERROR|what\(\)|Fails to verify module|FATAL ERROR.*\n).*",
    r"\b(?:error(?! generated)|Invalid\w+|undefined symbol|Cannot find symbol)\b:? .*",
    r"(?m)^(?![ \t]*\d+ (?:warning|error)s? .*generated|.*failed to create target machine"
    r"|\w[\w ]* (?:started|done)$)[ \t]*\S.*",
    r"\S.*",
)
_PARTICULARS = (
    (r"^(error: )?(line )?\d+: |^error: ", ""),
    (r"^\S+: in function .*\): ", ""),  # with its type
    (r"\[Src: .*|\(in function.*|\[VUID[^\]]*\] ", ""),
    (r"(?<![\w>])(/[\w.+-]+)+(:\d+)*", "PATH"),
    (r"'?\d+\[%[^\]]*\]'?|(?<!\w)[%@][\w.$\"]+(:\w+(\([^)]*\))?)?", "ID"),
    (r"\b_Z\w+|'[^' ]*'|\"[^\" ]*\"", "NAME"),
    (r"NAME(, NAME)+", "NAME"),
    (r"ID(, ID)+", "ID, ID"),
    (r"\b\d+(st|nd|rd|th)\b", "Nth"),
    (r"<\d+ x [\w ]+>|\b((v\d+)?[if](8|16|32|64)|i\d+|half|float|double)\b", "TYPE"),
    (r"\b0x[0-9a-f]+\b|(?<![A-Za-z\d])-?\d+(\.\d+)*", "N"),
    (r"\s+", " "),
)
_FRAME = re.compile(
    r"^\s*(?:#\d+ 0x\w+ (?:in )?|\d+ +\S+ +0x\w+ )(?:(?:bool|void|int|unsigned|auto) )*"
    r"(?!\((?!anonymous))((?:\(anonymous namespace\)|[^(\s])+)",
    re.MULTILINE,
)
_DYING = re.compile(r"llvm::sys::|Signal|^(_|abort|raise|gsignal|pthread_kill|llvm::report_fatal|llvm::llvm_unreach)")
_ENDING = re.compile(r"SIG[A-Z\d]+|exit \d+|out of memory|no answer in time|CL_[A-Z_]+|VK_[A-Z_]+")
_INTRINSIC = re.compile(r"@llvm\.(\w[\w.]*?)(?=\.(?:[ifp]|bf|v\d+[a-z]+)\d|[^\w.]|$)")
_KIN = re.compile(r"^(fsh)[lr]$|^[su](cmp)$|^[su]?m(?:in|ax)\w*")
_REGISTERS = re.compile(r"(%\d+:\w+\(\w+\), )(?:%\d+:\w+\(\w+\), ){7,}(%)")  # an opcode may follow hundreds
_PASS = re.compile(r"Running pass ['\"]([^'\"<]+)")


def _telling(log: str) -> re.Match[str] | None:
    return next(filter(None, (re.search(pattern, log) for pattern in _TELLING)), None)


def first_error(log: str) -> str:
    """The part of a tool's output that says what went wrong."""
    found = _telling(log)
    return " ".join(_REGISTERS.sub(r"\1\2", found[0])[:_LONGEST_ERROR].split()) if found else ""


def excerpt(log: str) -> str:
    """As much as a person needs. Where a dump comes before the line that says most, it starts at that line."""
    found = _telling(log)
    start = log.rfind("\n", 0, found.start()) + 1 if found and found.start() > _LONG_WAY else 0
    lines = [(line, len(list(same))) for line, same in groupby(log[start:].strip().split("\n"))]
    text = "\n".join(f"{line}\n[{times} times]" if times > 2 else "\n".join([line] * times) for line, times in lines)
    return "[...]\n" * bool(start) + _REGISTERS.sub(r"\1..., \2", text)[:_MOST_SHOWN]


def generalise(message: str) -> str:
    for pattern, replacement in _PARTICULARS:
        message = re.sub(pattern, replacement, message)
    return message.strip(" .:")[:_LONGEST]


def intrinsics(text: str) -> list[str]:
    """LLVM's intrinsics, each by the family that one routine serves: without type, sign or direction."""
    return [f"llvm.{_KIN.sub(lambda kin: kin[1] or kin[2] or 'minmax', name)}" for name in _INTRINSIC.findall(text)]


def names_a_place(symptom: str) -> bool:
    """Whether a symptom says more than how the run ended."""
    return not _ENDING.fullmatch(symptom)


def symptom(reply: Reply) -> str:
    """Of a run that failed. Whatever else a crashing tool printed is noise, unless it is a known form of last words."""
    if reply.status in (Status.HANG, Status.OUT_OF_MEMORY):
        return "no answer in time" if reply.status is Status.HANG else OUT_OF_MEMORY
    if reply.status is not Status.CRASH:
        return generalise(first_error(reply.log)) or reply.ending
    if any(re.search(pattern, reply.log) for pattern in _TELLING[:2]):
        return generalise(first_error(reply.log))
    frames = [name for name in _FRAME.findall(reply.log) if not _DYING.search(name)]
    where = " < ".join(frames[:2]) or next(reversed(_PASS.findall(reply.log)), "")
    return f"{reply.ending} at {where}"[:_LONGEST] if where else reply.ending
