"""Small projects that really fail, each in its own way and with no network.

A case is a command and its files. Many are near duplicates, which must get distinct fingerprints.
"""

import json
import sys

PYTHON = f'"{sys.executable}"'
PIP = "pip install --no-index --no-build-isolation --disable-pip-version-check --target out"


def build_pip_case(arguments, **files):
    return f"{PIP} {arguments}", files


def build_setup_py_case(script):
    return f"{PIP} ./pkg", {"pkg/setup.py": script}


def build_npm_case(arguments, files=None, **manifest):
    package = json.dumps({"name": "app", "version": "1.0.0", **manifest})
    return f"npm --offline {arguments}", {"package.json": package, **(files or {})}


def build_npm_script_case(source):
    return build_npm_case("test", {"run.js": source}, scripts={"test": "node run.js"})


def build_npm_peer_case(name):
    def build_manifest(name, **fields):
        return json.dumps({"name": name, "version": "1.0.0", **fields})

    files = {
        "host/package.json": build_manifest(name),
        "plugin/package.json": build_manifest("plugin", peerDependencies={name: "^2.0.0"}),
    }
    dependencies = {name: "file:host", "plugin": "file:plugin"}
    return build_npm_case("install --install-links", files, dependencies=dependencies)


def build_pytest_case(body, preamble=""):
    source = f"{preamble}\ndef test_ok():\n    pass\n\ndef test_it(tmp_path):\n    {body}\n"
    return f"{PYTHON} -m pytest -p no:cacheprovider", {"test_app.py": source}


def build_python_case(source):
    return f"{PYTHON} app.py", {"app.py": source}


def build_gcc_case(body, preamble="", flags=""):
    return f'gcc "$PWD/main.c" {flags}', {
        "main.c": f"{preamble}\nint main(void) {{\n  {body}\n}}\n"
    }


def build_make_case(rules):
    return "make -w", {"Makefile": rules}


def build_cargo_case(body, action="build", manifest=""):
    package = f'[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n{manifest}'
    source = f"fn main() {{\n    {body}\n}}\n#[test]\nfn works() {{ main() }}\n"
    return f"cargo {action} --offline", {"Cargo.toml": package, "src/main.rs": source}


def build_tsc_case(source):
    return "tsc --noEmit --lib es5 --skipLibCheck src/app.ts", {"src/app.ts": source}


def build_javac_case(body):
    source = f"public class App {{\n  static int run() {{\n    {body}\n  }}\n}}\n"
    return 'javac "$PWD/App.java"', {"App.java": source}


CASES = [
    build_pip_case("leftpad"),
    build_pip_case("rightpad"),
    build_pip_case("leftpad==2.0"),
    build_pip_case("-r absent.txt"),
    build_pip_case("-r needs", needs="flask >>> 2\n"),
    build_pip_case("."),
    build_pip_case("./absent-1.0-py3-none-any.whl"),
    build_pip_case("./old-1.0-cp27-cp27m-win32.whl"),
    build_setup_py_case("raise RuntimeError('libpq is required')\n"),
    build_setup_py_case("raise RuntimeError('libxml2 is required')\n"),
    build_setup_py_case("import cython_helper\n"),
    build_setup_py_case("import sys\nsys.exit('This package wants a Fortran compiler')\n"),
    build_npm_case("run build"),
    build_npm_case("run lint"),
    ("npm --offline install", {"package.json": '{"name": "app",}'}),
    ("npm --offline test", {}),
    build_npm_case("ci"),
    build_npm_case("install left-pad"),
    build_npm_case("install is-odd"),
    build_npm_case("install --engine-strict", engines={"node": "<4"}),
    build_npm_case("install", scripts={"postinstall": "echo 'libvips 8 is too old'; exit 1"}),
    build_npm_case("install", scripts={"postinstall": "echo 'the licence was declined'; exit 1"}),
    build_npm_case("test", scripts={"test": "absent-runner"}),
    build_npm_peer_case("react"),
    build_npm_peer_case("vue"),
    build_npm_script_case("require('@one/core')"),
    build_npm_script_case("require('@two/core')"),
    build_npm_script_case("const user = null; user.name"),
    build_npm_script_case("require('assert').strictEqual(1, 2)"),
    build_npm_script_case("require('assert').strictEqual(3, 4)"),
    build_pytest_case("assert 1 + 1 == 3"),
    build_pytest_case("assert total() == 100000", "def total(): return 123456"),
    build_pytest_case("assert total() == 100000", "def total(): return 654321"),
    build_pytest_case("{}['name']"),
    build_pytest_case("{}['email']"),
    build_pytest_case("assert object() is None"),
    build_pytest_case("open(tmp_path / 'report.csv')"),
    build_pytest_case("open(tmp_path / 'users.csv')"),
    build_pytest_case("pass", "import absent_module"),
    build_pytest_case("pass", "def broken(:"),
    build_pytest_case("pass", "def test_db(database): pass"),
    build_pytest_case("assert [1, 2, 3] == [1, 2, 4]"),
    build_python_case("def mean(v): return sum(v) / len(v)\nmean([])"),
    build_python_case("def rate(n): return 1 / n\nrate(0)"),
    build_python_case("class Stop(Exception): pass\nraise Stop('quota used up')"),
    build_python_case("import tempfile\nwith tempfile.TemporaryDirectory() as d: open(d)"),
    build_gcc_case("return count;"),
    build_gcc_case("return total;"),
    build_gcc_case("int a = 1\n  return a;"),
    build_gcc_case("int b = 2\n  return b;"),
    build_gcc_case("return 0;", "#include <absent.h>"),
    build_gcc_case("return 0;", "#include <other/absent.h>"),
    build_gcc_case("return start();", "int start(void);"),
    build_gcc_case("return stop();", "int stop(void);"),
    build_gcc_case("return 0;", flags="-labsent"),
    build_gcc_case("int unused; return 0;", flags="-Wall -Werror"),
    build_make_case("all: one.o\n"),
    build_make_case("all: two.o\n"),
    build_make_case("all:\n    echo spaces\n"),
    build_make_case("all:\n\tabsent-compiler main.c\n"),
    build_make_case("all:\n\tcp settings.ini out.ini\n"),
    build_make_case("$(error set PREFIX first)\n"),
    build_make_case("all:\n\t@echo 'protoc 3 or later is needed'; exit 1\n"),
    build_make_case("all:\n\t@echo 'the submodules are stale'; exit 1\n"),
    build_cargo_case('let n: i32 = "one";'),
    build_cargo_case("let n: bool = 1;"),
    build_cargo_case("absent();"),
    build_cargo_case("let s = String::new(); drop(s); drop(s);"),
    build_cargo_case("use serde::Serialize;"),
    build_cargo_case("", manifest='[dependencies]\nhelper = { path = "helper" }\n'),
    build_cargo_case("", manifest="version = 2\n"),
    build_cargo_case("assert_eq!(1 + 1, 3);", "test"),
    build_cargo_case("assert_eq!(2 + 2, 3);", "test"),
    build_cargo_case('panic!("the queue is empty");', "run"),
    build_cargo_case('panic!("the queue is full");', "run"),
    ("cargo build --offline", {}),
    build_tsc_case("let n: number = 'one';"),
    build_tsc_case("let n: boolean = 'one';"),
    build_tsc_case("absent();"),
    build_tsc_case("import { a } from './one/util';"),
    build_tsc_case("import { a } from './two/util';"),
    build_tsc_case("function f( {"),
    build_tsc_case("({ a: 1 }).b;"),
    build_javac_case("return count;"),
    build_javac_case("return total;"),
    build_javac_case('return "one";'),
    build_javac_case("return 1"),
    build_javac_case(""),
    build_javac_case("return org.absent.Tool.run();"),
    build_javac_case('new java.io.FileReader("a"); return 0;'),
]
