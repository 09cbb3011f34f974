"""Compile the C, C++ and Java blocks of README.md and docs/. Run it from the repository's root.

A page's blocks in one language are the statements of one function, so each sees the names of those before it. Lines
that include or import go above that function, and so does a block whose fence ends in `file-scope`. What a block takes
for granted is declared in a comment straight above its fence: <!-- given: extern int descriptor; -->
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(
    r"(?:<!-- given:(?P<given>(?:(?!-->).)*)-->\s*?)?^ *```(?P<language>c|cpp|c\+\+|java)(?P<outer> file-scope)?\n"
    r"(?P<code>.*?)^ *```$",
    re.DOTALL | re.MULTILINE,
)
HEADING_LINE = re.compile(r"^ *(?:#include|import) .*$", re.MULTILINE)
WARNINGS = ["-Wall", "-Werror", "-Wno-unused-variable", "-Wno-unused-but-set-variable", "-Wno-unused-function"]


def source_of(page: Path, text: str, language: str) -> str | None:
    """The page's blocks in that language as one file, or None if it has none."""
    blocks = [block for block in BLOCK.finditer(text) if block["language"].replace("++", "pp") == language]
    if not blocks:
        return None
    heading, outer, inner = [], [], []
    for block in blocks:
        line = text.count("\n", 0, block.start("code")) + 1
        place = f"// {page}:{line}" if language == "java" else f'#line {line} "{page}"'
        code = f"{block['given'] or ''}\n{place}\n{block['code']}"
        heading += HEADING_LINE.findall(code)
        (outer if block["outer"] else inner).append(HEADING_LINE.sub("", code))
    body = "".join("{\n" + code for code in inner) + "}" * len(inner)
    if language == "java":
        return "\n".join([*heading, "class Page {", *outer, f"void page() throws Exception {{{body}}}}}\n"])
    return "\n".join([*heading, *outer, f"void page(void) {{{body}}}\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", required=True, help="GCC's or Clang's driver")
    parser.add_argument("--javac", help="without it, Java is left out")
    parser.add_argument("--jar")
    args = parser.parse_args()
    native = [args.compiler, "-fsyntax-only", "-Iinclude", "-I.", *WARNINGS]
    commands = {"c": [*native, "-xc", "-std=c99", "-pedantic"], "cpp": [*native, "-std=c++20", "-pedantic"]}
    if args.javac:
        commands["java"] = [args.javac, "-encoding", "UTF-8", "-cp", args.jar]
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for page in [Path("README.md"), *sorted(Path("docs").rglob("*.md"))]:
            for language, command in commands.items():
                if source := source_of(page, page.read_text(encoding="utf-8"), language):
                    file = Path(folder, f"Page.{language}")
                    file.write_text(source, encoding="utf-8")
                    results.append(subprocess.run([*command, str(file)], check=False).returncode == 0)
                    print(f"{page}, {language}: {'compiles' if results[-1] else 'FAILED'}", flush=True)
    sys.exit(not results or not all(results))


if __name__ == "__main__":
    main()
