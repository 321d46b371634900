"""The paths that a build, an install or a tool's next run regenerates, recognized by name.

The names are evidence only for a path that git ignores: `bin/` or `vendor/` may also hold source.
"""

_DEPENDENCY_DIRECTORIES = """
    node_modules bower_components jspm_packages .pnpm-store .yarn .venv venv .virtualenv .tox .nox
    .eggs site-packages __pypackages__ .pixi vendor .bundle Pods Carthage deps .gradle .m2
    .dart_tool .pub-cache .terraform .direnv .devenv elm-stuff .stack-work lua_modules
"""
_OUTPUT_DIRECTORIES = """
    build _build .build dist dist-newstyle out target obj bin DerivedData CMakeFiles zig-out
    .next .nuxt .output .svelte-kit .astro .angular .docusaurus .expo .vite .serverless _site
    storybook-static coverage htmlcov .nyc_output test-results playwright-report TestResults
    .vscode-test
"""
_CACHE_DIRECTORIES = """
    __pycache__ .cache .hypothesis .pytype .pyre .turbo .nx .ccls-cache .clangd .bloop .metals
    .elixir_ls .vs .ipynb_checkpoints
"""
_DIRECTORY_NAMES = frozenset(
    (_DEPENDENCY_DIRECTORIES + _OUTPUT_DIRECTORIES + _CACHE_DIRECTORIES).split()
)
_DIRECTORY_PREFIXES = ("cmake-build-", "bazel-", ".venv", "venv-")
_DIRECTORY_SUFFIXES = (".egg-info", ".dist-info", ".dSYM", "_cache", "-cache")

_FILE_NAMES = frozenset(
    """
    .DS_Store Thumbs.db .coverage coverage.xml coverage.out lcov.info .eslintcache .stylelintcache
    .phpunit.result.cache CMakeCache.txt compile_commands.json next-env.d.ts a.out tags TAGS
    junit.xml
    """.split()
)
_FILE_SUFFIXES = tuple(
    """
    .pyc .pyo .pyd .o .a .so .dylib .dll .exe .lo .la .gch .pch .gcda .gcno .profraw .rlib .class
    .beam .elc .hi .whl .egg .tsbuildinfo .js.map .css.map .min.js .min.css .aux .toc .fls
    .fdb_latexmk .synctex.gz
    """.split()
)


def is_regenerable(path: str, *, is_directory: bool = False) -> bool:
    """Return whether the workspace-relative `path` is, or is inside, regenerable output."""
    *directory_names, file_name = f"{path}/".split("/") if is_directory else path.split("/")
    return (
        file_name in _FILE_NAMES
        or file_name.endswith(_FILE_SUFFIXES)
        or any(map(_is_regenerable_directory, directory_names))
    )


def _is_regenerable_directory(name: str) -> bool:
    return (
        name in _DIRECTORY_NAMES
        or name.startswith(_DIRECTORY_PREFIXES)
        or name.endswith(_DIRECTORY_SUFFIXES)
    )
