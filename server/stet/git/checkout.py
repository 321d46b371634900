"""Reconstructing the files that a checkout wrote, without changing the repository."""

import os

from stet.git.command import run_git, run_git_listing
from stet.git.objects import find_filter_names
from stet.git.raw_diff import parse_raw_diff_record

_FILE_MODE_PREFIXES = ("100", "120")  # Regular files and symlinks.


def export_replaced_files(root: str, commit_id: str, output_directory: str) -> dict[str, str]:
    """Check out into `output_directory` the files of `commit_id` that differ in the work tree.

    Maps each differing path to its exported file, or to "" if the commit lacks it. A file that is
    stored through a filter is left out, because its checkout would run the filter.
    """
    untracked_paths = run_git_listing(root, "ls-files", "-z", "--others", "--exclude-standard")
    exported_files = dict.fromkeys(untracked_paths, "")
    committed_paths = []
    fields = iter(run_git_listing(root, "diff-index", "-z", "--no-renames", commit_id, "--"))
    for header in fields:
        record = parse_raw_diff_record(header, fields)
        if record.old_mode.startswith(_FILE_MODE_PREFIXES):
            committed_paths.append(record.old_path)
        else:
            exported_files[record.new_path] = ""
    filter_names = find_filter_names(root, committed_paths)
    if paths := [path for path in committed_paths if path not in filter_names]:
        index_path, prefix = f"{output_directory}/index", f"{output_directory}/files/"
        run_git(root, "read-tree", commit_id, index_path=index_path)
        stdin = os.fsencode("".join(f"{path}\0" for path in paths))
        arguments = "checkout-index", f"--prefix={prefix}", "-z", "--stdin"
        run_git(root, *arguments, stdin=stdin, index_path=index_path)
        exported_files |= {path: prefix + path for path in paths}
    return exported_files
