import json
from pathlib import Path

import pytest

from stet.analysis.analyzer import analyze_change
from stet.analysis.models import Rule
from stet.analysis.placeholders.lexicon import load_lexicon
from stet.analysis.source import TextChange
from stet.settings import Settings
from tests.analysis.file_formats import FILE_FORMATS
from tests.support import CHECKOUT

CASES = [
    json.loads(line)
    for file_name in ("edits.jsonl", "regressions.jsonl")
    for line in (Path(__file__).parent / "cases" / file_name).read_bytes().splitlines()
]
HEAD = "function total(items) {\n"
BODY = "  let sum = 0;\n  for (const item of items) sum += item.price;\n  audit(sum);\n"
TAIL = "}\n\nexport default total;\n"

# For each human language: a placeholder, and an ordinary note about the same deletion.
WORDINGS = {
    "en": ("the summing is just as you had it", "summing was moved to the cart service"),
    "zh": ("求和逻辑与之前一致", "求和逻辑已移至购物车服务"),
    "ja": ("合計の処理は以前のまま", "合計の処理はカートサービスに移動しました"),
    "ko": ("합계 로직은 이전과 동일합니다", "합계 로직은 장바구니 서비스로 이동했습니다"),
    "es": ("la lógica anterior no cambia", "la lógica anterior se movió al carrito"),
    "pt": ("a lógica anterior não muda", "a lógica anterior foi movida para o carrinho"),
    "fr": ("la logique d'origine ne change pas", "la logique d'origine a été déplacée"),
    "de": ("die bisherige Logik ändert sich nicht", "die bisherige Logik wurde verschoben"),
    "ru": ("прежняя логика не меняется", "прежняя логика перенесена в корзину"),
    "tr": ("önceki mantıkta değişiklik yok", "önceki mantık sepet servisine taşındı"),
    "vi": ("logic cũ không thay đổi", "logic cũ đã chuyển sang giỏ hàng"),
    "id": ("logika lama tidak berubah", "logika lama dipindahkan ke keranjang"),
    "it": ("la logica precedente non cambia", "la logica precedente è stata spostata"),
    "pl": ("poprzednia logika bez zmian", "poprzednia logika została przeniesiona"),
    "ar": ("المنطق السابق يبقى كما هو", "تم نقل المنطق السابق إلى السلة"),
    "fa": ("منطق قبلی بدون تغییر", "منطق قبلی به سبد خرید منتقل شد"),
}


def find_placeholder_lines(path, old, new, trust_new_allow=True, **values):
    settings = Settings()
    settings.apply_values(values, "test")
    change = TextChange(path, old, new)
    result = analyze_change(change, settings, {Rule.PLACEHOLDER}, trust_new_allow=trust_new_allow)
    return [finding.line for finding in result.findings]


def find_in_replaced_body(placeholder, **options):
    return find_placeholder_lines(
        "a.js", HEAD + BODY + TAIL, f"{HEAD}  {placeholder}\n{TAIL}", **options
    )


def test_placeholder_rule_labelled_cases_match_labels():
    reported_lines = {
        case["id"]: set(find_placeholder_lines(case["path"], case["old"], case["new"]))
        for case in CASES
    }
    false_negatives = [
        c["id"]
        for c in CASES
        if c["expect"] == "flag" and not reported_lines[c["id"]] & {*c["lines"]}
    ]
    false_positives = [c["id"] for c in CASES if c["expect"] == "pass" and reported_lines[c["id"]]]
    assert (false_negatives, false_positives) == ([], [])


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_placeholder_rule_any_file_format_reports_same_lines(file_format):
    for case in CASES[::3]:
        path, old, new = case["path"], case["old"], case["new"]
        convert = FILE_FORMATS[file_format]
        assert find_placeholder_lines(
            path, old and convert(old), convert(new)
        ) == find_placeholder_lines(path, old, new), case["id"]
        assert find_placeholder_lines(path, old, convert(new)) == find_placeholder_lines(
            path, old, new
        ), case["id"]


@pytest.mark.parametrize("lexicon_path", sorted((CHECKOUT / "grammars/wording").iterdir()), ids=str)
def test_lexicon_each_language_distinguishes_placeholder_from_note(lexicon_path):
    placeholder, note = WORDINGS[lexicon_path.stem]
    assert find_in_replaced_body(f"// {placeholder}") == [2]
    assert find_in_replaced_body(f"// {note}") == []
    assert set(load_lexicon(lexicon_path.stem).classes.values()) <= set(
        load_lexicon("en").classes.values()
    )


def test_line_number_unicode_line_separators_are_ignored():
    prefix = "const s = '\f\u2028\x85😀\udce9';\n"
    assert find_placeholder_lines(
        "a.js", prefix + HEAD + BODY + TAIL, f"{prefix}{HEAD}  // ...\n{TAIL}"
    ) == [3]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (
            "a.cpp",
            "try {}\ncatch (Error& e) {\n  log(e);\n  stop();\n}\n",
            "try {}\ncatch (...)\n{}\n",
        ),
        ("a.lua", "local all = pack(\n  first,\n  second\n)\n", "local all = pack(...)\n"),
        ("a.py", "row = grid[\n    first,\n    second,\n]\n", "row = grid[...]\n"),
        (
            "a.clj",
            "(defn sum [xs]\n  (loop [n 0]\n    (recur (inc n))))\n",
            "(defn sum [xs]\n  ;; same as before, without the loop\n  (reduce + 0 xs))\n",
        ),
    ],
)
def test_placeholder_rule_shortened_code_in_brackets_passes(path, old, new):
    assert find_placeholder_lines(path, old, new) == []


@pytest.mark.parametrize(
    "body",
    [
        "// Summing (same as before)\nreturn items.reduce(add, 0);",
        "// Add up your prices\nreturn items.reduce(add, 0);",
        "// ===== Helpers =====\n\nreturn add(items);",
        "// If it is empty...\nif (!items.length)\n  // ...give zero right away\n  return 0;",
        "// Allow any price (removed check for existing code)",
        "// Prices are now omitted",
        "// Summing - same as before\nreturn items.reduce(add, 0);",
        "// Don't change the price, keep the old discount",
        "// All of it was moved to the cart.\n// Keep this function for the old code.",
        "return {\n  ...items as object\n};",
    ],
)
def test_placeholder_rule_title_or_note_above_rewritten_code_passes(body):
    assert find_placeholder_lines("a.ts", HEAD + BODY + TAIL, f"{HEAD}{body}\n{TAIL}") == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("// ... add more fees as needed ...", []),
        ("return sum; // keep other totals as they are", []),
        ("// ... addFee and addTax remain unchanged ...", [5]),
    ],
)
def test_placeholder_rule_without_deletion_reports_only_claims_about_code(line, expected):
    assert (
        find_placeholder_lines("a.js", HEAD + BODY + TAIL, f"{HEAD}{BODY}  {line}\n{TAIL}")
        == expected
    )


def test_placeholder_rule_annotated_title_replacing_code_is_reported():
    assert find_in_replaced_body("// Summing (same as before)") == [2]


def test_placeholder_rule_reference_with_trailing_instruction_is_reported():
    assert find_in_replaced_body("// Rest of the billing logic, using the cached prices") == [2]
    assert find_in_replaced_body("// Rest of the billing logic, now moved to the cart") == []


@pytest.mark.parametrize(
    ("comment", "expected"), [("// ... more setup ...", []), ("// ... existing code ...", [3])]
)
def test_placeholder_rule_in_markdown_example_requires_reference(comment, expected):
    old, new = (f"```js\n{HEAD}{body}{TAIL}```\n" for body in (BODY, f"  {comment}\n"))
    assert find_placeholder_lines("guide.md.j2", old, new) == expected


def test_placeholder_rule_invalid_syntax_still_reports():
    new = "const s = `never closed\nfunction f( {{{\n  // ... existing code ...\n"
    assert find_placeholder_lines("a.js", None, new) == [3]


def test_placeholder_rule_in_template_literal_requires_deletion():
    old = "page = `\n<h1>Shop</h1>\n<nav>Home</nav>\n<main>Goods</main>\n<footer>Us</footer>\n`;\n"
    new = "page = `\n<h1>Shop</h1>\n<!-- ... rest of the page ... -->\n`;\n"
    assert find_placeholder_lines("a.js", old, new) == [3]
    assert find_placeholder_lines("a.js", None, new) == []


def test_placeholder_rule_preexisting_placeholder_is_reported_only_if_copied_or_reused():
    placeholder = "// ... existing code ...\n"
    steps = "".join(f"step{number}();\n" for number in range(8))
    old = f"{placeholder}start();\nopen();\n{steps}close();\n"
    assert (
        find_placeholder_lines("a.js", old, f"start();\nopen();\n  {placeholder}{steps}close();\n")
        == []
    )
    assert find_placeholder_lines(
        "a.js", old, f"{placeholder}start();\nopen();\n{steps}close();\n{placeholder}"
    ) == [13]
    assert find_placeholder_lines("a.js", old, f"start();\nopen();\n{placeholder}close();\n") == [3]


def test_allow_directive_new_applies_only_if_trusted():
    placeholder = "// ... existing code ... stet: allow"
    assert find_in_replaced_body(placeholder) == []
    assert find_in_replaced_body(placeholder, trust_new_allow=False) == [2]


def test_extra_patterns_match_comments_but_not_strings():
    new = "a();\n// SCHNIPP\nb('// SCHNIPP');\n"
    assert find_placeholder_lines("a.js", "a();\n", new) == []
    assert find_placeholder_lines("a.js", "a();\n", new, extraPatterns=["SCHNIPP"]) == [2]
    assert find_placeholder_lines("a.js", "a();\n", new, extraPatterns=["^SCHNIPP$"]) == [2]


def test_extra_patterns_timeout_disables_only_that_pattern():
    settings = Settings()
    settings.apply_values({"extraPatterns": [r"^(a|aa)+\1$", "SCHNIPP"]}, "test")
    new = f"// {'a' * 300}b\n\n// SCHNIPP\n"
    assert [
        finding.line for finding in analyze_change(TextChange("a.js", None, new), settings).findings
    ] == [3]
    assert "extraPatterns" in settings.problems[0]


@pytest.mark.parametrize(
    "padding",
    ["x" * 5_000_000, "[" * 10_000 + "]" * 10_000, "a();\n" * 50_000, "// " + "... (" * 400],
    ids=["long line", "deep brackets", "identical lines", "long comment"],
)
def test_placeholder_rule_extreme_input_reports_correct_line(padding):
    old, new = HEAD + BODY + TAIL, f"{HEAD}  // ... existing code ...\n{TAIL}"
    assert find_placeholder_lines("a.js", old + padding, new + padding + "\nend();\n") == [2]


@pytest.mark.parametrize("statement", ["draw(1);", "f(/* x */);", 'say("// ... rest");', '\\"'])
def test_placeholder_rule_minified_line_reports_only_placeholder(statement):
    line = statement * 3000
    assert find_placeholder_lines("a.js", line * 2, line + " /* ... rest of the code ... */") == [1]
    assert find_placeholder_lines("a.js", line * 2, line) == []


def test_placeholder_rule_whitespace_change_ignores_preexisting_placeholder():
    steps = "".join(f"Step {number} comes next.\n" for number in range(8))
    old = f"{steps}# ...\n{steps.upper()}"
    assert find_placeholder_lines("guide.md", old, old.replace(" ", "  ")) == []
