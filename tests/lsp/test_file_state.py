"""`FileState` without a server: events and a clock in, a report out."""

import os

import pytest

from stet.lsp.diagnostics import events
from stet.lsp.diagnostics.delays import DEFAULT_DELAYS
from stet.lsp.diagnostics.edit_classifier import EditKind
from stet.lsp.diagnostics.file_state import DocumentSnapshot, FileState
from stet.settings import load_settings
from stet.workspace import Workspace
from tests.lsp.samples import DAMAGED, LONG, ORIGINAL, SHORT, build_function

WRITE_TIME = 1_000_000
MUCH_LATER = WRITE_TIME + 3600


class FileDriver:
    """Writes a.py with a fixed modification time, and applies events to its state."""

    def __init__(self, project, workspace):
        self.project, self.workspace = project, workspace
        self.state = FileState(workspace, "a.py")

    def write_file(self, text):
        self.project.write("a.py", text)
        os.utime(self.project.root / "a.py", (WRITE_TIME, WRITE_TIME))

    def apply_events(self, *batch, document=None, now=MUCH_LATER):
        snapshot = document and DocumentSnapshot(*document)
        return self.state.apply_batch(batch, snapshot, lambda: now)

    def overwrite_file(self, text, **options):
        self.write_file(text)
        return self.apply_events(events.DiskChanged(is_observed_write=True), **options)

    def open_file(self, text):
        self.write_file(text)
        return self.apply_events(events.DocumentOpened(text), document=(text, text))


@pytest.fixture
def driver(plain_project):
    with Workspace(str(plain_project.root)) as workspace:
        yield FileDriver(plain_project, workspace)


def list_codes(report):
    return [finding.code for finding in report.state.findings]


@pytest.mark.parametrize(
    ("kind", "expected_codes"), [(EditKind.BLOCK, []), (EditKind.FULL_REPLACEMENT, ["shrink"])]
)
def test_document_change_is_a_shrink_only_as_a_full_replacement(driver, kind, expected_codes):
    driver.open_file(LONG)
    report = driver.apply_events(events.DocumentChanged(LONG, SHORT, kind), document=(SHORT, LONG))
    assert list_codes(report) == expected_codes


def test_snapshot_without_events_counts_as_typing(driver):
    driver.open_file(ORIGINAL)
    report = driver.apply_events(document=(DAMAGED, ORIGINAL))
    assert (list_codes(report), report.is_buffer) == (["placeholder"], True)
    assert report.state.baseline == ORIGINAL


@pytest.mark.parametrize(("save_signature", "expected_codes"), [(1, []), (2, ["shrink"])])
def test_reload_is_reinterpreted_as_an_edit_only_by_a_save_of_the_same_write(
    driver, save_signature, expected_codes
):
    driver.open_file(LONG)
    driver.write_file(SHORT)
    reload = events.DocumentReloaded(events.DocumentChanged(LONG, SHORT, EditKind.BLOCK), LONG, 1)
    assert list_codes(driver.apply_events(reload, document=(SHORT, SHORT))) == ["shrink"]
    save = events.DocumentSaved(SHORT, save_signature)
    assert list_codes(driver.apply_events(save, document=(SHORT, SHORT))) == expected_codes


@pytest.mark.parametrize("is_one_batch", [True, False])
def test_unsaved_text_is_the_baseline_only_if_close_and_open_are_in_one_batch(driver, is_one_batch):
    unsaved_text = ORIGINAL + build_function("unsaved")
    driver.open_file(ORIGINAL)
    driver.write_file(DAMAGED)
    batch = [events.DocumentClosed(unsaved_text, ORIGINAL), events.DocumentOpened(DAMAGED)]
    if not is_one_batch:
        driver.apply_events(batch.pop(0))
    report = driver.apply_events(*batch, document=(DAMAGED, DAMAGED))
    assert report.state.baseline == (unsaved_text if is_one_batch else ORIGINAL)


def test_disk_change_under_a_stale_buffer_reports_the_disk_state(driver):
    driver.open_file(ORIGINAL)
    report = driver.overwrite_file(DAMAGED, document=(ORIGINAL, ORIGINAL))
    assert (list_codes(report), report.is_buffer) == (["placeholder"], False)


@pytest.mark.parametrize(
    ("text", "delay_seconds"),
    [("", DEFAULT_DELAYS.empty_write), (SHORT, DEFAULT_DELAYS.partial_write)],
)
def test_truncation_counts_as_an_incomplete_write_until_its_delay_expires(
    driver, text, delay_seconds
):
    driver.overwrite_file(LONG)
    report = driver.overwrite_file(text, now=WRITE_TIME)
    assert report.incomplete_write_seconds == pytest.approx(delay_seconds)
    report = driver.apply_events(events.DiskChanged(), now=WRITE_TIME + delay_seconds)
    assert (list_codes(report), report.incomplete_write_seconds) == (["shrink"], 0)


def test_placeholder_on_disk_is_reported_without_a_delay(driver):
    driver.overwrite_file(ORIGINAL)
    report = driver.overwrite_file(DAMAGED, now=WRITE_TIME)
    assert (list_codes(report), report.incomplete_write_seconds) == (["placeholder"], 0)


def test_settings_change_checks_the_last_write_again(driver):
    driver.overwrite_file(LONG)
    assert list_codes(driver.overwrite_file(SHORT)) == ["shrink"]
    for min_lines, expected_codes in ((1000, []), (40, ["shrink"])):
        overrides = {"minLinesForShrink": min_lines}
        driver.workspace.settings = load_settings(driver.workspace.root, overrides)
        assert list_codes(driver.apply_events(events.SettingsChanged())) == expected_codes


def test_deleted_file_has_no_report_and_keeps_its_baseline(driver):
    driver.overwrite_file(ORIGINAL)
    (driver.project.root / "a.py").unlink()
    assert driver.apply_events(events.DiskChanged()).state is None
    assert driver.overwrite_file(DAMAGED).state.baseline == ORIGINAL


def test_saved_baseline_is_used_by_a_new_state(driver):
    driver.overwrite_file(ORIGINAL)
    driver.state.save_baseline()
    driver.state = FileState(driver.workspace, "a.py")
    assert driver.overwrite_file(DAMAGED).state.baseline == ORIGINAL
