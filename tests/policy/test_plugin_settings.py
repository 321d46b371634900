"""The settings of dsh-block-placeholder-edits have the same effect in stet."""

from tests.samples import DAMAGED, ORIGINAL, SHRUNK


def test_extra_pattern_ignores_case(claude, project):
    project.write("stet.toml", "extraPatterns = ['zzkeep']")
    assert claude.send_before(claude.build_write("app.py", f"{ORIGINAL}# ZZKEEP\n")).decision


def test_file_above_max_bytes_is_checked_without_comparison(claude, project):
    project.write("stet.toml", f"maxFileBytes = {len(ORIGINAL) - 1}")
    assert claude.send_before(claude.build_write("app.py", SHRUNK)).body == {}
    assert claude.send_before(claude.build_write("app.py", DAMAGED)).decision == "deny"
    project.write("stet.toml", f"maxFileBytes = {len(ORIGINAL)}")
    assert claude.send_before(claude.build_write("app.py", SHRUNK)).decision == "deny"
