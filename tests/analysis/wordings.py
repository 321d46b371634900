"""Model-written and model-labelled comments, each in a context that is no evidence by itself."""

from pathlib import Path

CASES_DIRECTORY = Path(__file__).parent / "cases"
CART = """\
export class Cart {
  constructor(owner) {
    this.items = new Map();
  }

%s
  total(prices) {
    let sum = 0;
%s    for (const [sku, qty] of this.items) sum += prices[sku] * qty;
    return sum;
  }
}
"""
METHODS = """\
  addItem(sku, qty) {
    const have = this.items.get(sku) ?? 0;
    this.items.set(sku, have + qty);
  }

  removeItem(sku) {
    this.items.delete(sku);
  }
"""


def generate_wording_cases():
    """Yield each comment as an edit, in the format of cases/edits.jsonl."""
    for file_name in ("placeholders.txt", "deletion-notes.txt", "explanations.txt"):
        for wording in (CASES_DIRECTORY / file_name).read_text("utf-8").splitlines():
            comment = f"  // {wording}\n"
            is_above_statement = file_name == "explanations.txt"
            yield {
                "id": wording,
                "path": "cart.js",
                "old": CART % (METHODS, ""),
                "new": CART % ((METHODS, f"  {comment}") if is_above_statement else (comment, "")),
                "expect": "flag" if file_name == "placeholders.txt" else "pass",
                "lines": [6],
            }
