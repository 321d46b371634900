"""Recognizes build output by the files around it and by its first bytes."""

import os
from contextlib import suppress
from functools import cache
from pathlib import PurePosixPath
lazy from collections.abc import Iterator

from stet.files import open_regular_file
from stet.text import decode_text, is_generated

# A tool writes one of these files at the top of a directory that it owns.
_MARKER_NAMES = frozenset(
    "CACHEDIR.TAG CMakeCache.txt conda-meta meson-info .ninja_log .buildinfo".split()
)
_VIRTUAL_ENVIRONMENT_NAMES = frozenset(
    "pyvenv.cfg .gitignore .lock bin etc include lib lib64 share Include Lib Scripts".split()
)
# The paths that each kind of project builds, relative to its manifest.
_OUTPUTS_BY_MANIFESTS = {
    "package.json tsconfig.json": (
        "lib es esm cjs umd public/build *.tgz *.vsix .swc .contentlayer .vercel/output"
    ),
    "gatsby-config.js gatsby-config.ts hugo.toml hugo.yaml": "public",
    "mkdocs.yml mkdocs.yaml": "site",
    "book.toml": "book",
    "Doxyfile": "html latex",
    "manage.py": "staticfiles",
    "Gemfile": "public/assets public/packs* pkg doc *.gem",
    "composer.json": "public/build public/bundles storage/framework",
    "configure.ac": (
        "configure aclocal.m4 config.h config.h.in config.status config.guess config.sub libtool"
        " ltmain.sh compile depcomp install-sh missing stamp-h1 .deps .libs"
    ),
    "CMakeLists.txt": "Makefile cmake_install.cmake",
    "Makefile.am": "Makefile Makefile.in .deps .libs",
    "mix.exs": "cover doc priv/static/assets",
    "go.mod": "cover*.out cover*.html",
    "pyproject.toml setup.py": ".coverage.*",
    "pom.xml build.gradle build.gradle.kts build.sbt": "*.jar *.war */.cxx .cxx .kotlin .bsp",
    "cdk.json": "cdk.out",
    "Cargo.toml meson.build pubspec.yaml Package.swift": "",
}
_OUTPUTS_BY_MANIFEST = {
    manifest: outputs.split()
    for manifests, outputs in _OUTPUTS_BY_MANIFESTS.items()
    for manifest in manifests.split()
}
# The suffixes of the files that a compiler writes beside a source file.
_OUTPUT_SUFFIXES_BY_SOURCE_SUFFIXES = {
    ".ts .tsx .mts .coffee": ".js .mjs .jsx .d.ts .d.ts.map",
    ".scss .sass .less": ".css",
    ".c .cc .cpp": ".d",
    ".pyx .y .l": ".c .cpp .h",
    ".dart": ".g.dart .freezed.dart .mocks.dart",
    ".proto": "_pb2.py _pb2.pyi _pb2_grpc.py .pb.go _grpc.pb.go .pb.cc .pb.h",
    ".tex .typ": ".pdf .dvi .bbl .blg .bcf .out .lof .lot .nav .snm .run.xml",
    ".po": ".mo",
}
# People also write files of these types, so such a file counts only if git ignores it.
_AUTHORED_SUFFIXES = frozenset(".js .mjs .jsx .d.ts .css .c .cpp .h .pdf".split())
# ELF, Mach-O and WebAssembly.
_EXECUTABLE_SIGNATURES = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm")
_HEADER_BYTES = 2000


class BuildOutputs:
    """Paths are absolute. Each directory is listed once."""

    def __init__(self) -> None:
        self._list_names = cache(_list_directory)

    def has_manifest(self, directory: str) -> bool:
        return not self._list_names(directory).isdisjoint(_OUTPUTS_BY_MANIFEST)

    def is_tool_owned(self, directory: str, child_name: str) -> bool:
        """Whether a marker file shows that a tool wrote the entry `child_name` of `directory`."""
        names = self._list_names(directory)
        if "pyvenv.cfg" in names and child_name in _VIRTUAL_ENVIRONMENT_NAMES:
            return True
        # A build inside the source tree leaves its marker beside the sources.
        return not _MARKER_NAMES.isdisjoint(names) and not self.has_manifest(directory)

    def is_project_output(self, directory: str, relative_path: str) -> bool:
        """Whether a manifest in `directory` builds `relative_path`, or a directory above it."""
        path = PurePosixPath(relative_path)
        return any(
            path.full_match(pattern) or path.full_match(f"{pattern}/**")
            for manifest in self._list_names(directory).intersection(_OUTPUTS_BY_MANIFEST)
            for pattern in _OUTPUTS_BY_MANIFEST[manifest]
        )

    def has_source_file(self, path: str, *, is_ignored: bool) -> bool:
        directory, name = os.path.split(path)
        source_names = _iterate_source_names(
            name, frozenset() if is_ignored else _AUTHORED_SUFFIXES
        )
        return not self._list_names(directory).isdisjoint(source_names)


def is_compiled_executable(path: str) -> bool:
    return _read_header(path).startswith(_EXECUTABLE_SIGNATURES)


def has_generated_header(path: str) -> bool:
    """False for a dotfile: a generated `.env` has secrets that a second run does not reproduce."""
    is_dotfile = os.path.basename(path).startswith(".")
    return not is_dotfile and is_generated(decode_text(_read_header(path)))


def _iterate_source_names(output_name: str, excluded_suffixes: frozenset[str]) -> Iterator[str]:
    for source_suffixes, output_suffixes in _OUTPUT_SUFFIXES_BY_SOURCE_SUFFIXES.items():
        for output_suffix in filter(
            output_name.endswith, set(output_suffixes.split()) - excluded_suffixes
        ):
            stem = output_name.removesuffix(output_suffix)
            yield from (stem + suffix for suffix in source_suffixes.split())


def _list_directory(directory: str) -> frozenset[str]:
    with suppress(OSError):
        return frozenset(os.listdir(directory))
    return frozenset()


def _read_header(path: str) -> bytes:
    with suppress(OSError):
        if (descriptor := open_regular_file(path)) is not None:
            with open(descriptor, "rb") as file:
                return file.read(_HEADER_BYTES)
    return b""
