"""stet's row in dsh's cordis.patch.yml. The file is edited as text, so all other bytes are kept.

Every public function raises ValueError for a file that dsh would not load.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import yaml
from yaml import CollectionNode, MappingNode, Node, ScalarNode, SequenceNode

from stet.text import BOM, strip_bom

PLUGIN_ROW_ID, SETTINGS_ROW_ID = "stet", "stet-web"  # never in the same file


@dataclass(frozen=True)
class PatchRow:
    """`module` is the path or URL of the plugin, and `command` runs stet."""

    id: str
    module: str
    command: list[str]

    def to_yaml_fields(self) -> dict[str, object]:
        return {"id": self.id, "name": self.module, "program": self.command}


def read_row(text: str) -> PatchRow | None:
    for _, _, row in _find_stet_rows(_parse_patches(text)):
        row_id, name, program = (_get_field(row, key) for key in ("id", "name", "program"))
        words = program.value if isinstance(program, SequenceNode) else filter(None, [program])
        command = [str(word.value) for word in words]
        return PatchRow(str(row_id and row_id.value), str(name and name.value), command)
    return None


def upsert_row(text: str, row: PatchRow) -> str:
    """An existing row keeps its settings. A new row goes first, so later patches can change it."""
    if (existing_row := read_row(text)) is None:
        text = _insert_row(text, row)
    else:
        existing_fields = existing_row.to_yaml_fields()
        for key, value in row.to_yaml_fields().items():
            if value != existing_fields[key]:
                _, _, row_node = next(_find_stet_rows(_parse_patches(text)))
                text = _set_field(text, row_node, key, value)
    # dsh ignores the saved settings unless their `name` is that of the row.
    for patch in reversed(_list_saved_settings(_parse_patches(text))):
        if (name := _get_field(patch, "name")) and name.value != row.module:
            text = _set_field(text, patch, "name", row.module)
    if read_row(text) != row:
        raise ValueError("stet's row cannot be inserted into this layout")
    return text


def delete_row(text: str) -> str:
    """Delete stet's row with its saved settings."""
    while patches := _parse_patches(text):
        if match := next(_find_stet_rows(patches), None):
            patch, rows, row = match
            parent, item = (rows, row) if len(rows.value) > 1 else (patches, patch)
        elif saved_settings := _list_saved_settings(patches):
            parent, item = patches, saved_settings[0]
        else:
            break
        text = _delete_item(text, parent, item)
    return text


def _delete_item(text: str, parent: SequenceNode, item: Node) -> str:
    start, end = item.start_mark.index, _find_end(item)
    if parent.flow_style:
        return text[:start] + re.sub(r"\A\s*, ?", "", text[end:])
    item_start = _find_line_start(text, text.rindex("-", 0, start))
    # dsh does not start if the file contains no list.
    replacement = "" if len(parent.value) > 1 else f"[]{_detect_newline(text)}"
    return text[:item_start] + replacement + text[end:].partition("\n")[2]


def _insert_row(text: str, row: PatchRow) -> str:
    patches, newline = _parse_patches(text), _detect_newline(text)
    fields = {key: value for key, value in row.to_yaml_fields().items() if value}
    lines = ["- insert:", f"    - id: {row.id}"]
    for key in list(fields)[1:]:
        lines.append(f"      {key}: {json.dumps(fields[key], ensure_ascii=False)}")
    if patches is None:
        separator = newline if strip_bom(text) and not text.endswith("\n") else ""
        return text + separator + newline.join([*lines, ""])
    start = patches.start_mark.index
    if not patches.flow_style:
        block = "".join(f"{' ' * patches.start_mark.column}{line}{newline}" for line in lines)
        start = _find_line_start(text, start)
        return text[:start] + block + text[start:]
    if text.startswith("[]", start) and patches.start_mark.column == 0:
        return text[:start] + newline.join(lines) + text[start + 2 :]
    patch = json.dumps({"insert": [fields]}, ensure_ascii=False)
    start = text.index("[", start) + 1
    return text[:start] + patch + (", " if patches.value else "") + text[start:]


def _set_field(text: str, row: MappingNode, key: str, new_value: object) -> str:
    value = json.dumps(new_value, ensure_ascii=False)
    if old_value := _get_field(row, key):
        # The dashes of a block sequence may be in the same column as its key.
        is_block = isinstance(old_value, CollectionNode) and not old_value.flow_style
        indent = "  " if is_block else ""
        return text[: old_value.start_mark.index] + indent + value + text[_find_end(old_value) :]
    first_key = row.value[0][0].start_mark
    separator = ", " if row.flow_style else _detect_newline(text) + " " * first_key.column
    return f"{text[: first_key.index]}{key}: {value}{separator}{text[first_key.index :]}"


def _parse_patches(text: str) -> SequenceNode | None:
    if "\0" in text:
        raise ValueError("it is saved as UTF-16 or UTF-32; save it as UTF-8")
    try:
        # dsh accepts tabs and invalid UTF-8, and PyYAML does not. Replacing them keeps offsets.
        root = yaml.compose(text.replace("\t", " ").encode(errors="replace").decode())
    except yaml.MarkedYAMLError as error:
        line_index = error.problem_mark.line if error.problem_mark else 0
        has_tabs = re.search(r"^ *\t", text, re.M)
        hint = "; YAML does not allow tabs for indentation" if has_tabs else ""
        raise ValueError(f"line {line_index + 1}: {error.problem}{hint}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(" ".join(str(error).split())) from error
    if isinstance(root, SequenceNode):
        return root
    if root is None or root.value == "":
        return None
    raise ValueError("it must be a YAML list")


def _find_stet_rows(
    patches: SequenceNode | None,
) -> Iterator[tuple[Node, SequenceNode, MappingNode]]:
    """Yield (patch, its list of rows, row) for each of stet's rows."""
    for patch in patches.value if patches else ():
        if isinstance(rows := _get_field(patch, "insert"), SequenceNode):
            for row in rows.value:
                row_id = _get_field(row, "id")
                if row_id and row_id.value in (PLUGIN_ROW_ID, SETTINGS_ROW_ID):
                    yield patch, rows, row


def _list_saved_settings(patches: SequenceNode | None) -> list[MappingNode]:
    """List the patches in which dsh's Plugins page has saved the values of stet's form."""
    return [
        patch
        for patch in (patches.value if patches else ())
        if (patch_id := _get_field(patch, "id")) and patch_id.value == SETTINGS_ROW_ID
    ]


def _get_field(node: Node, key: str) -> Node | None:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return next((value for name, value in pairs if name.value == key), None)


def _find_end(node: Node) -> int:
    """Return the end offset of `node`. A block's `end_mark` would include trailing comments."""
    if isinstance(node, CollectionNode) and not node.flow_style:
        end = _find_end(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])
        if end < node.start_mark.index:
            raise ValueError("stet's row ends in an alias; replace the alias with its value")
        return end
    includes_newline = isinstance(node, ScalarNode) and node.style in ("|", ">")
    return int(node.end_mark.index) - (1 if includes_newline else 0)


def _find_line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1 or (len(BOM) if text.startswith(BOM) else 0)


def _detect_newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
