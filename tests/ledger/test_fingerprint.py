import tracemalloc
from io import BytesIO, RawIOBase
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stet.ledger.fingerprint import fingerprint_stream, fingerprint_text
from stet.ledger.masking.masker import Masker

NPM_LOG = """npm ERR! code 1
npm ERR! path /home/a/app
npm ERR! command failed
npm ERR! gyp info it worked if it ends with ok
npm ERR! gyp ERR! System Linux 6.1.0
{}
npm ERR! A complete log of this run can be found in: /home/a/.npm/_logs/2026-01-01-debug-0.log
"""
PYTHON_LOG = """Traceback (most recent call last):
  File "/home/a/app/main.py", line 9, in {}
    run()
  File "/usr/lib/python3.11/json/decoder.py", line 355, in raw_decode
    raise error
ValueError: bad value
"""
# The same failure, as two machines print it.
SAME_FAILURE_PAIRS = [
    (
        "/home/a/app/src/main.c:3:10: error: ‘n’ undeclared\n    3 |   return n;\n",
        "\x1b[1mC:\\Users\\A B\\main.c:4:2:\x1b[m error: 'n' undeclared\r\n 4 | return n;\r\n",
    ),
    (
        "src/a.ts(1,5): error TS2304: Cannot find name 'a'.",
        "src/a.ts:7:5 - error TS2304: Cannot find name 'a'.\n\nFound 1 error in src/a.ts:7",
    ),
    (
        "2026-01-02T10:00:01Z ERROR job 3f2c1b9e-1111-4222-8333-444455556666 lost its lease (1.2s)",
        "2027-11-12T23:10:41Z ERROR job 9a2c1b9e-aaaa-4222-8333-444455556677 lost its lease (31s)",
    ),
    (
        "thread 'main' (4121) panicked at src/main.rs:2:5:\nno route from 0x7f3a5c001230, pid 81",
        "thread 'main' panicked at src/main.rs:9:1:\nno route from 0x55d0aa00beef, pid 9",
    ),
    (
        "error: could not find `Cargo.toml` in `/home/a/app` or any parent directory",
        "error: could not find `Cargo.toml` in `/Users/b/my work` or any parent directory",
    ),
    (
        "ERROR: no version satisfies torch==9 (from versions: 1.0)\n[notice] pip 25 is available",
        "WARNING: not found\nERROR: no version satisfies torch==9 (from versions: 1.0, 2)",
    ),
    (
        "a.c:1:1: warning: unused\n 1 | int error;\nb.c:2:2: error: bad b\nc.c:2:2: error: bad c",
        "c.c:2:2: error: bad c\nb.c:2:2: error: bad b\nmake[2]: *** [Makefile:7: b.o] Error 1",
    ),
    (
        "E   KeyError: 'name'\nFAILED test_a.py::test_a - KeyErr...\n1 failed, 2 passed in 0.1s",
        "E   KeyError: 'name'\nFAILED test_a.py::test_a - KeyError: 'name'\n1 failed in 2.31s",
    ),
    (NPM_LOG.format("npm ERR! no libvips"), "npm error code 1\nnpm error no libvips"),
    (
        PYTHON_LOG.format("load"),
        PYTHON_LOG.format("load").replace("3.11/json/decoder", "3.13/json/new"),
    ),
]
DIFFERENT_FAILURES = [
    NPM_LOG.format("npm ERR! libvips 8 is too old"),
    NPM_LOG.format("npm ERR! libpng 1 is too old"),
    PYTHON_LOG.format("load"),
    PYTHON_LOG.format("save"),
    "A.java:3: error: cannot find symbol\n  symbol: variable a",
    "A.java:3: error: cannot find symbol\n  symbol: variable b",
    "E   assert 100000 == 100001",
    "E   assert 100000 == 100002",
    "Error: connect ECONNREFUSED 127.0.0.1:5432",
    "Error: connect ECONNREFUSED 127.0.0.1:6379",
    "Error: Cannot find module '@one/core'",
    "Error: Cannot find module '@two/core'",
    "FileNotFoundError: No such file or directory: '/etc/one'",
    "FileNotFoundError: No such file or directory: '/etc/two'",
    "error: db.example is down\nConnection refused",
    "error: db.example is down\nPermission denied",
    "cc -Werror error.c\nthe schema drifted\nmake: *** [all] Error 1",
    "cc -Werror error.c\nthe submodules are stale\nmake: *** [all] Error 1",
    "this needs a Fortran compiler",
]


@pytest.mark.parametrize(("first_log", "second_log"), SAME_FAILURE_PAIRS)
def test_digest_of_same_failure_on_another_machine_is_equal(first_log, second_log):
    assert fingerprint_text(first_log).digest == fingerprint_text(second_log).digest is not None


def test_digests_of_different_failures_are_distinct():
    digests = {log: fingerprint_text(log).digest for log in DIFFERENT_FAILURES}
    assert None not in digests.values()
    assert [pair for pair in combinations(digests, 2) if digests[pair[0]] == digests[pair[1]]] == []


@pytest.mark.parametrize(
    "log",
    [
        "",
        "\n \x1b[0m\n",
        "Error\nFAILED\nexit status 1",
        "Build failed with 2 errors.\nProcess completed with exit code 1.",
        "error Command failed with exit code 1.\ninfo Visit https://yarn.example/docs for more.",
        "make: Entering directory '/a'\nfalse\nmake: *** [Makefile:2: all] Error 1",
        "Traceback (most recent call last):",
        "Segmentation fault (core dumped)",
        "Downloading packages from the mirror\nPlease wait a little...\nDone in 3s",
        NPM_LOG.format(""),
    ],
)
def test_digest_of_log_without_distinctive_line_is_none(log):
    fingerprint = fingerprint_text(log)
    assert (fingerprint.digest, fingerprint.build_excerpt(Masker())) == (None, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_digest_of_log_in_windows_encoding_is_unchanged(encoding):
    log = PYTHON_LOG.format("load").partition("\n")[2]
    stream = BytesIO(log.replace("\n", "\r\n").encode(encoding))
    assert fingerprint_stream(stream).digest == fingerprint_text(log).digest


class BlockStream(RawIOBase):
    def __init__(self, blocks):
        self.blocks = iter(blocks)

    def read(self, size):
        return next(self.blocks, b"")


def test_fingerprint_of_long_log_includes_middle_in_bounded_memory():
    retries = b"".join(b"error: attempt %d failed\n" % index for index in range(3000))
    blocks = [retries, *[b"x" * 100_000] * 300, b"\nfatal: the disk is full\n", retries]
    tracemalloc.start()
    fingerprint = fingerprint_stream(BlockStream(blocks))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert fingerprint.build_excerpt(Masker()) == "fatal: the disk is full"
    assert peak_bytes < 3_000_000


@settings(max_examples=60)
@given(st.binary())
def test_excerpt_of_arbitrary_bytes_is_printable(data):
    excerpt = (
        fingerprint_stream(BytesIO(data + b"\nerror: zlib " + data)).build_excerpt(Masker()) or ""
    )
    assert len(excerpt) <= 240
    assert not set(excerpt) & set("\x1b\n\r")
