"""VS Code as a user sees it: the packaged extension in code-server, shown in Chromium."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import zipfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect, sync_playwright

from tests.support import CHECKOUT, STET, TIMEOUT_SECONDS, find_program, wait_until

EXTENSION = CHECKOUT / "editors" / "vscode"
AGENT_EXTENSION = Path(__file__).with_name("vscode_agent")
SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "window.autoDetectColorScheme": True,
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
VIEWPORT = {"width": 1200, "height": 900}  # a row that is scrolled out of view is not in the DOM
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def install_extension(scratch):
    """Package and install a copy of the extension. Returns the extensions directory."""
    source, extensions = scratch / "source", scratch / "extensions"
    env = _build_environment(scratch)
    shutil.copytree(EXTENSION, source, ignore=shutil.ignore_patterns("node_modules", "dist"))
    (source / "node_modules").symlink_to(EXTENSION / "node_modules")
    build_env = env | {"PATH": os.environ["PATH"]}
    subprocess.run(["npm", "run", "--offline", "package"], cwd=source, env=build_env, check=True)
    install = [
        *_build_server_command(scratch, extensions),
        "--install-extension",
        source / "stet.vsix",
    ]
    subprocess.run([*install, "--install-extension", _package_agent(scratch)], env=env, check=True)
    return extensions


@contextmanager
def open_window(scratch, extensions, opened, settings=None, *, trusted=True, **page_options):
    """Open a window on a directory or a .code-workspace file, with the user's `settings`."""
    user_settings = scratch / "data" / "User" / "settings.json"
    user_settings.parent.mkdir(parents=True, exist_ok=True)
    user_settings.write_text(json.dumps(SETTINGS | (settings or {})))
    # VS Code takes its PATH from a login shell.
    (scratch / ".profile").write_text(f"PATH={shlex.quote(os.path.dirname(STET))}:$PATH\n")
    command = [
        *_build_server_command(scratch, extensions),
        "--auth=none",
        "--bind-addr=127.0.0.1:0",
    ]
    command += ["--disable-proxy", *(["--disable-workspace-trust"] if trusted else [])]
    log = scratch / "code-server.log"
    with ExitStack() as stack:
        output = stack.enter_context(log.open("w"))
        server = subprocess.Popen(
            command, env=_build_environment(scratch), stdout=output, stderr=output, process_group=0
        )
        stack.callback(server.wait)
        stack.callback(os.killpg, server.pid, signal.SIGKILL)
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=find_program("chromium"), args=BROWSER_FLAGS)
        stack.callback(browser.close)
        page = browser.new_page(**{"viewport": VIEWPORT} | page_options)
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
        address = wait_until(lambda: re.search(r"listening on (http://\S+)", log.read_text()))[1]
        page.goto(f"{address}?{urlencode({'folder' if opened.is_dir() else 'workspace': opened})}")
        yield Window(page)


class Window:
    def __init__(self, page):
        self.page = page
        self.status = page.locator('[id="stet-lsp.stet.findings"]')
        self.dialog = page.locator(".monaco-dialog-box")
        self.diff = page.locator(".monaco-diff-editor:visible")
        self.lens = page.locator(".codelens-decoration a")

    def wait_for_server(self):
        expect(
            self.status.locator(".codicon-check, .codicon-error, .codicon-warning")
        ).to_be_visible()

    def run_command(self, title):
        """Run a command from the palette."""
        self.page.keyboard.press("F1")
        self.page.locator(".quick-input-box input").fill(f">{title}")
        self.get_choice(title).click()
        self.page.mouse.move(0, 0)  # or a tooltip may cover the command's own list

    def get_choice(self, text):
        return self.page.locator(".quick-input-list .monaco-list-row", has_text=text).first

    def fill_input(self, question, text):
        expect(self.page.locator(".quick-input-message")).to_contain_text(question)
        self.page.locator(".quick-input-box input").fill(text)
        self.page.keyboard.press("Enter")

    def open_file(self, name):
        self.page.locator(".explorer-folders-view .monaco-list-row", has_text=name).dblclick()
        expect(self.tab).to_contain_text(name)

    @property
    def tab(self):
        return self.page.locator(".tab.active")

    def get_line(self, text):
        return self.page.locator(".view-line:visible", has_text=text)

    def hover_until_visible(self, element, target):
        """Retry until `target` is visible, since a late lens or row can move `element`."""

        def is_visible():
            self.page.mouse.move(0, 0)
            element.hover()
            with suppress(PlaywrightTimeoutError):
                target.wait_for(timeout=5000)
            return target.is_visible()

        wait_until(is_visible)
        return target

    def show_hover(self, word):
        return self.hover_until_visible(
            word, self.page.locator(".monaco-editor .monaco-hover:visible")
        )

    def open_quick_fix(self, line, title):
        """Opens the quick fixes at the line with this text."""
        self.get_line(line).first.click()
        expect(
            self.page.locator(".lightBulbWidget, [class*=codicon-gutter-lightbulb]")
        ).to_be_visible()
        self.page.keyboard.press("Control+.")
        return self.page.locator(".action-widget .monaco-list-row", has_text=title)

    def apply_quick_fix(self, line, title):
        # The menu ignores the mouse until it has moved.
        fix = self.open_quick_fix(line, title)
        fix.hover(force=True)
        fix.click()

    def show_panel(self):
        self.page.locator(".activitybar").get_by_role("tab", name="stet").click()

    def get_view(self, name):
        return self.page.locator(".pane", has=self.page.locator(".pane-header", has_text=name))

    def get_row(self, text, view_name=None):
        parent = self.get_view(view_name) if view_name else self.page.locator(".sidebar")
        return parent.locator(".customview-tree .monaco-list-row", has_text=text)

    def toggle_view(self, name):
        self.page.locator(".sidebar .pane-header .title", has_text=name).click()

    def capture_screenshots(self, name):
        """Save the window in both themes, if STET_SCREENSHOT_DIRECTORY is set."""
        if directory := os.environ.get("STET_SCREENSHOT_DIRECTORY"):
            for scheme, theme_class in (("dark", "vs-dark"), ("light", "vs")):
                self.page.emulate_media(color_scheme=scheme)
                expect(self.page.locator(f".monaco-workbench.{theme_class}")).to_be_visible()
                self.page.screenshot(path=Path(directory) / f"{name}-{scheme}.png")

    def click_button(self, element, button):
        """Click a button that `element` shows on hover."""
        self.hover_until_visible(
            element, element.get_by_role("button", name=button, exact=True)
        ).click()

    def get_notification(self, text):
        return self.page.locator(".notification-list-item", has_text=text)


def _package_agent(scratch):
    """Return the VSIX of the extension that edits documents as an in-editor agent does."""
    path = scratch / "agent.vsix"
    with zipfile.ZipFile(path, "w") as archive:
        for file in AGENT_EXTENSION.iterdir():
            archive.write(file, f"extension/{file.name}")
    return path


def _build_server_command(scratch, extensions):
    directory_options = ["--user-data-dir", scratch / "data", "--extensions-dir", extensions]
    return [
        _get_launcher_path(),
        *directory_options,
        "--disable-telemetry",
        "--disable-update-check",
    ]


def _get_launcher_path():
    return Path(find_program("code-server")).resolve()


def _build_environment(scratch):
    return {
        "STET_HOME": os.environ.get("STET_HOME", str(scratch / "stet")),
        "HOME": str(scratch),
        "PATH": f"{_get_launcher_path().parent}{os.pathsep}{os.defpath}",  # with code-server's Node
        "EXTENSIONS_GALLERY": "{}",
        "NO_UPDATE_NOTIFIER": "1",
    }
