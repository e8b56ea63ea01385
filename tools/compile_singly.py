#!/usr/bin/env python3
"""Parses each C++ file and each public header by itself, to catch a missing include.

In the unity build a file can lean on what its neighbours include. A file that has passed is parsed
again only when it or a header of its changes. CI builds the tests that need no GPU with Clang
alone, so those are parsed by the system's compiler, which `make test` uses.
"""

import functools
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from check_layers import ROOT
from units import Check, argument_parser, files_by_group, flags_by_group, needs_cuda

CLANG = shutil.which("clang++-22") or "clang++"
# These take most of the time. A file gets those that it includes anyway, precompiled.
HEAVY = ("CLI/CLI.hpp", "gmock/gmock.h", "gtest/gtest.h", "nlohmann/json.hpp")
PRECOMPILING = threading.Lock()


@functools.cache
def precompiled(
    compiler: str, headers: tuple[str, ...], flags: tuple[str, ...], scratch: str
) -> str:
    """A header that both compilers find precompiled when it is given to -include."""
    source = Path(tempfile.mkdtemp(dir=scratch), "libraries.hpp")
    source.write_text("".join(f"#include <{header}>\n" for header in headers))
    eagerly = ["-fpch-instantiate-templates"] if compiler == CLANG else []
    command = [compiler, "-w", *eagerly, *flags, "-xc++-header", str(source)]
    subprocess.run([*command, "-o", f"{source}.gch"], check=True)
    return str(source)


def compiles(file: Path, flags: list[str], scratch: str) -> bool:
    # With FMT_HEADER_ONLY every file would see all of fmt, and none would need to include it.
    flags = [flag for flag in flags if not flag.startswith("-DFMT_HEADER_ONLY")]
    compiler = "c++" if ROOT / "tests" in file.parents and not needs_cuda(file) else CLANG
    check = Check([compiler, "-fsyntax-only", "-w", *flags, "-xc++"], [file])
    if check.has_passed():
        return True
    headers = tuple(header for header in HEAVY if check.includes(header))
    libraries = tuple(flag for flag in flags if flag.startswith(("-isystem", "-std")))
    with PRECOMPILING:
        head = ["-include", precompiled(compiler, headers, libraries, scratch)] if headers else []
    return check.run([*check.command, *head, str(file)])


def names_by_last_change() -> dict[str, int]:
    """A rank for each file's name, newest first. A header and its source share theirs."""
    queries = (
        ["ls-files", "--others", "--exclude-standard"],
        ["diff", "--name-only", "HEAD"],
        ["log", "--name-only", "--format="],
    )
    changes = (subprocess.check_output(["git", *query], cwd=ROOT, text=True) for query in queries)
    names = dict.fromkeys(Path(line).stem for listing in changes for line in listing.splitlines())
    return {name: rank for rank, name in enumerate(names)}


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--newest", type=int, metavar="N", help="only the N files changed last")
    options = parser.parse_args()
    files = [(file, flags) for group, flags in files_by_group(options) for file in group]
    if not options.folders:
        flags = flags_by_group(options.build)[0][ROOT / "src" / "record"]
        files += [(header, flags) for header in sorted(ROOT.glob("include/**/*.hpp"))]
    if options.newest is not None:
        ranks = names_by_last_change()
        files = sorted(files, key=lambda each: ranks.get(each[0].stem, 0))[: options.newest]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        verdicts = list(pool.map(lambda each: compiles(each[0], each[1], scratch), files))
    print(f"{sum(verdicts)} of {len(files)} files compile by themselves.")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
