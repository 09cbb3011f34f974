"""Fail if libtandem.so is too large, needs more than the C and C++ runtimes, or exports other than the public API."""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

HEADERS = Path(__file__).resolve().parents[2] / "include/tandem"
RUNTIMES = re.compile(r"(lib(c|m|dl|pthread|gcc_s|stdc\+\+|c\+\+|c\+\+abi|c\+\+_shared|unwind)|ld-linux[\w-]*)\.so")
NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|^\s*#(?:[^\n]*\\\n)*[^\n]*|"[^"\n]*"', re.DOTALL | re.MULTILINE)
FUNCTION = re.compile(r"(operator[^\w\s(]+|~?\w+)\(")
EXPORTED_CLASS = re.compile(r"\b(?:class|struct) TANDEM_API (\w+)")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def statements(text: str) -> Iterator[tuple[str, str]]:
    """Each piece of code that ends in a semicolon, after the code that opens the block it stands in."""
    openings, current, depth = [""], "", 0
    for character in NOT_CODE.sub("", text):
        depth += (character == "(") - (character == ")")
        if depth > 0 or character not in "{};":
            current += character
            continue
        if character == "{":
            openings.append(current)
        elif character == "}":
            openings.pop()
        else:
            yield openings[-1], current
        current = ""


def declared_functions(header: Path) -> Iterator[str]:
    """The qualified name of each function that the header leaves to the library, once for each overload."""
    for opening, statement in statements(header.read_text()):
        function, owner = FUNCTION.search(statement), EXPORTED_CLASS.search(opening)
        if not function or re.search(r"= (default|delete)$", statement) or "=" in statement[: function.start()]:
            continue
        if owner:
            yield f"tandem::{owner[1]}::{function[1]}"
        elif "TANDEM_API" in statement:
            yield function[1] if function[1].startswith("tandem_") else f"tandem::{function[1]}"


def exported_functions(library: Path) -> Iterator[str]:
    listing = output_of("readelf", "--dyn-syms", "--wide", "--demangle", library)
    # A constructor has several symbols, which demangle alike.
    for symbol in set(re.findall(r" (?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ (.*)", listing)):
        yield re.sub(r"\[abi:\w+\]", "", symbol).split("(")[0]


def export_faults(library: Path) -> list[str]:
    declared = Counter(name for header in HEADERS.rglob("*.h") for name in declared_functions(header))
    exported = Counter(exported_functions(library))
    print(f"exports {exported.total()} functions")
    extra = [f"{name} is exported, but no public header declares it" for name in exported - declared]
    return extra + [f"{name} is declared, but not exported" for name in declared - exported]


def dependency_faults(library: Path) -> list[str]:
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "--dynamic", library))
    print("needs", *needed)
    return [f"it needs {name}" for name in needed if not RUNTIMES.match(name)]


def size_faults(library: Path, strip: str, most_bytes: int | None) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder, library.name)
        output_of(strip, "-o", stripped, library)
        size = stripped.stat().st_size
    print(f"has {size:,} bytes when stripped")
    return [f"it may have at most {most_bytes:,} bytes"] if most_bytes and size > most_bytes else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--strip", default="strip", help="the program that strips the library's architecture")
    parser.add_argument("--most-bytes", type=int, help="the limit on the stripped size")
    args = parser.parse_args()
    faults = [
        *size_faults(args.library, args.strip, args.most_bytes),
        *dependency_faults(args.library),
        *export_faults(args.library),
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
