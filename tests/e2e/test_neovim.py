"""Real, headless Neovim with the plugin in editors/nvim/."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.e2e.activity import play_turn, record_repeated_failure
from tests.lsp.samples import AMBIGUOUS, DAMAGED, ORIGINAL, PLACEHOLDER_LINE, build_module
from tests.support import CHECKOUT, STET, TIMEOUT_SECONDS, find_program

PRELUDE = Path(__file__).with_name("neovim_prelude.lua").read_text()


@pytest.fixture
def neovim(repo, tmp_path):
    """Runs Lua in a repository whose a.py holds work that was never committed."""
    nvim = find_program("nvim")
    repo.write("a.py", "pass\n")
    repo.commit_all()
    repo.write("a.py", ORIGINAL)
    (tmp_path / "damaged").write_text(DAMAGED)

    def run_script(lua):
        (tmp_path / "script.lua").write_text(PRELUDE + lua)
        environment = os.environ | {
            "PATH": f"{os.path.dirname(STET)}{os.pathsep}{os.environ['PATH']}",
            "PLUGIN_DIRECTORY": str(CHECKOUT / "editors/nvim"),
            "DAMAGED_FILE": str(tmp_path / "damaged"),
            "TIMEOUT_SECONDS": str(TIMEOUT_SECONDS),
            "XDG_STATE_HOME": str(tmp_path / "state"),
        }
        command = [nvim, "--clean", "-n", "--headless", "-l", tmp_path / "script.lua"]
        result = subprocess.run(
            command, cwd=repo.root, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr

    return run_script


def test_quick_fix_restores_overwritten_file_in_one_undo_step(neovim, repo):
    neovim(f"""
        open_file('a.py')
        write_damaged_text('a.py')
        vim.cmd.checktime()
        vim.o.undolevels = vim.o.undolevels -- ends the undo block, as a key press would
        local item = wait_for_diagnostic()
        assert(item.lnum == {PLACEHOLDER_LINE} and item.message:find('second, third'), item.message)
        apply_code_action('Restore')
        vim.cmd.undo()
        apply_code_action('Restore')
        vim.cmd.write()
    """)
    assert repo.read("a.py") == ORIGINAL


def test_quick_fix_restores_the_code_of_a_deleted_placeholder(neovim, repo, tmp_path):
    original_bytes = ORIGINAL.replace("\n", "\r\n").encode()
    (repo.root / "a.py").write_bytes(original_bytes)
    (tmp_path / "damaged").write_bytes(DAMAGED.replace("\n", "\r\n").encode())
    neovim(f"""
        open_file('a.py')
        write_damaged_text('a.py')
        vim.cmd.checktime()
        wait_for_diagnostic()
        vim.cmd('{PLACEHOLDER_LINE + 1}delete | write')
        wait_for_no_diagnostics()
        vim.lsp.buf.code_action()
        select_items('still missing')
        wait_for_buffer_text('def second')
        vim.cmd.write()
    """)
    assert (repo.root / "a.py").read_bytes() == original_bytes


def test_unopened_file_is_reported_accepted_and_revoked(neovim, repo):
    repo.write("other.py", "pass\n")
    repo.commit_all()
    neovim("""
        open_file('other.py')
        write_damaged_text('a.py')
        wait_until('a diagnostic', function() return #vim.diagnostic.get() == 1 end)
        open_file('a.py')
        apply_code_action('Accept')
        wait_for_message(':Stet acceptances revokes it')
        vim.cmd('Stet acceptances')
        select_items('a.py:7')
        wait_for_message('revoked a.py:7')
        apply_code_action('Accept')
    """)
    assert repo.read("a.py") == DAMAGED
    assert repo.run_stet("check").returncode == 0


def test_fix_offered_before_reload_is_not_applied(neovim, repo):
    repo.write("a.py", DAMAGED)
    neovim("""
        open_file('a.py')
        vim.api.nvim_win_set_cursor(0, { wait_for_diagnostic().lnum + 1, 0 })
        vim.lsp.buf.code_action()
        local menu = wait_for_menu()
        vim.fn.writefile(vim.list_extend({ 'x = 1', 'y = 2' }, vim.fn.readfile('a.py')), 'a.py')
        vim.cmd.checktime()
        menu.on_choice(menu.items[1])
        wait_for_message('has changed')
        assert(not vim.bo.modified)
    """)


def test_restore_reloads_picks_a_file_and_completes(neovim, repo):
    unusual_path = "no type/a |%# é"
    repo.write(unusual_path, ORIGINAL)
    repo.commit_all()
    neovim(f"""
        open_file('a.py')
        write_damaged_text('a.py')
        vim.cmd('Stet restore')
        wait_for_message('restored a.py')
        wait_for_no_diagnostics()
        vim.cmd.write()

        write_damaged_text('{unusual_path}')
        wait_until('a diagnostic', function()
            return get_completions('Stet restore no t') == 'type/a |%# é'
        end)
        vim.cmd('Stet')
        assert(wait_for_quickfix() == '{unusual_path}')
        assert(vim.fn.getqflist()[1].lnum == {PLACEHOLDER_LINE + 1})
        vim.cmd('Stet restore')
        select_items('no type')
        wait_for_message('restored no type')
        wait_for_no_diagnostics()
        vim.cmd.write()

        vim.cmd('Stet restore')
        wait_for_message('nothing to restore')
        vim.cmd('Stet restore missing.py')
        wait_for_message('not a file')
        vim.cmd('Stet nonsense')
        wait_for_message('unknown subcommand')
        assert(get_completions('Stet re') == 'restore,review,rewind')
    """)
    assert repo.read("a.py") == repo.read(unusual_path) == ORIGINAL


def test_repair_that_neovim_would_alter_is_not_offered(neovim, repo):
    repo.write("a.py", ORIGINAL.replace("check_second(found", "check_second('\r'"))
    repo.commit_all()
    repo.write("a.py", DAMAGED)
    neovim("""
        open_file('a.py')
        vim.cmd('Stet restore')
        wait_for_message('try `stet restore`')
    """)


def test_writing_a_copy_is_no_save(neovim):
    neovim("""
        open_file('a.py')
        vim.fn.deletebufline('', 7, 18)
        vim.fn.append(6, '# ... existing code ...')
        wait_for_diagnostic()
        vim.cmd.write(vim.fn.tempname())
        vim.cmd('Stet restore')
        wait_for_message('restored a.py')
    """)


def test_findings_command_during_startup_says_so(neovim):
    neovim("""
        vim.cmd('Stet')
        wait_for_message('has just started')
    """)


def test_dead_end_becomes_suspect_and_is_retired(neovim, repo):
    record = ["deadend", "record", "--title", "Pin the parser", "--cmd", "make parser"]
    assert (
        repo.run_stet(*record, "--why", "It needs a compiler", "--anchor", "a.py").returncode == 0
    )
    neovim("""
        vim.cmd('Stet deadends') -- with no file open, and so no server yet
        select_items('active    Pin the parser')
        select_items('Show it')
        wait_for_buffer_text('It needs a compiler')
        vim.cmd.normal('q')

        open_file('a.py')
        assert(#vim.lsp.get_clients() == 1)
        vim.fn.append(0, 'import os')
        vim.cmd.write()
        assert(wait_for_diagnostic().code == 'dead-end')
        vim.cmd('Stet deadends suspect')
        select_items('suspect   Pin the parser')
        select_items('anchors')
        assert(wait_for_quickfix() == 'a.py')
        vim.cmd('Stet deadends')
        select_items('Pin the parser')
        select_items('works now')
        wait_for_message('retired')
        wait_for_no_diagnostics()
        vim.cmd('Stet deadends')
        wait_for_message('no such dead ends')
    """)


@pytest.mark.parametrize("has_git", [True, False])
def test_turn_is_shown_rewound_and_undone(neovim, repo, has_git):
    if not has_git:
        shutil.rmtree(repo.root / ".git")
    repo.write("mine.py", "before = 1\n")
    repo.run_stet("turn", "begin", "--prompt", "tidy\nthe module")
    repo.write("a.py", DAMAGED), repo.write("new.py", "new = 1\n")
    repo.write("mine.py", "after = 1\n")
    repo.run_stet("turn", "end")
    neovim("""
        open_file('new.py')
        open_file('a.py')
        open_file('mine.py')
        vim.fn.append(0, 'unsaved = 1')
        vim.cmd('Stet turns')
        select_items('#1  tidy the module  (3 files, 1 loss)')
        select_items('diff')
        wait_for_buffer_text('-def second(data):')
        vim.cmd.normal('q')
        vim.cmd('Stet turns')
        select_items('#1')
        select_items('files')
        assert(wait_for_quickfix() == 'a.py,mine.py,new.py')
        vim.cmd.cclose()
        wait_until('the turns', function()
            return get_completions('Stet rewind ') == '1,--force,--merge,--path,--undo'
        end)

        vim.cmd('Stet rewind 1')
        wait_for_buffer_text('delete   new.py')
        select_items('Cancel')
        wait_until('the preview to close', function() return vim.bo.buftype == '' end)
        assert(vim.fn.filereadable('new.py') == 1)
        vim.cmd('Stet rewind')
        select_items('Rewind')
        wait_for_message('mine.py: it has unsaved changes')
        assert(vim.fn.getbufoneline('a.py', 7) == 'def second(data):')
        assert(vim.fn.bufexists('new.py') == 0 and vim.fn.getline(1) == 'unsaved = 1')

        vim.cmd('Stet rewind --undo')
        select_items('Undo')
        wait_for_message('2 restored')
    """)
    assert (repo.read("a.py"), repo.read("new.py")) == (DAMAGED, "new = 1\n")


def test_server_attaches_to_unknown_file_type_but_not_help(neovim, repo):
    repo.write("notes.unknown", DAMAGED)
    neovim("""
        local docs = vim.fn.tempname()
        vim.fn.mkdir(docs .. '/doc', 'p')
        vim.uv.fs_copyfile(vim.env.PLUGIN_DIRECTORY .. '/doc/stet.txt', docs .. '/doc/stet.txt')
        vim.opt.runtimepath:append(docs)
        vim.cmd.helptags(docs .. '/doc')
        vim.cmd.help(':Stet-rewind')
        vim.cmd.helpclose()
        open_file('a.py')
        open_file('notes.unknown')
        apply_code_action('Accept')
        assert(#vim.lsp.get_clients() == 1)
    """)


def test_health_check_reports_server_or_missing_executable(neovim):
    neovim("""
        open_file('a.py')
        vim.cmd.checkhealth('stet')
        wait_for_buffer_text('OK Watching ' .. vim.fn.getcwd())
        vim.lsp.get_clients()[1]:stop()
        wait_until('the server to stop', function() return #vim.lsp.get_clients() == 0 end)
        vim.lsp.config('stet', { cmd = { 'no-such-stet', 'serve' } })
        vim.cmd.checkhealth('stet')
        wait_for_buffer_text('ERROR no-such-stet was not found')
        vim.cmd('Stet turns')
        wait_for_message('no-such-stet was not found')
    """)


def test_unverified_repair_opens_diff_mode_and_takes_single_hunks(neovim, repo):
    repo.commit_all()
    repo.write("a.py", AMBIGUOUS)
    neovim("""
        open_file('a.py')
        vim.cmd('Stet restore')
        wait_for_message('this is the proposed text')
        wait_for_diff_mode()
        assert(not vim.bo.modified)
        close_diff()

        vim.cmd('Stet review --previous')
        wait_for_diff_mode()
        vim.cmd.normal({ 'gg]cdo', bang = true })
        wait_for_buffer_text('def second(data):')
        close_diff()
        assert(has_substring(vim.o.diffopt, 'linematch'))
        vim.cmd.write()
    """)
    assert build_module("second") in repo.read("a.py")
    assert "by_agent" in repo.read("a.py")


def test_restore_of_an_overwritten_file_keeps_unsaved_typing(neovim, repo):
    neovim("""
        open_file('a.py')
        vim.cmd('Stet restore')
        wait_for_message('nothing to restore')
        vim.fn.append(0, 'typed = 1')
        local text = vim.fn.readfile(vim.env.DAMAGED_FILE)
        vim.fn.writefile(vim.list_extend(text, { 'by_agent = 1' }), 'a.py')
        assert(has_substring(wait_for_diagnostic().message, 'unsaved edits'))
        vim.cmd('Stet restore')
        wait_for_message('restored a.py')
        vim.cmd('write!')
        wait_for_no_diagnostics()
    """)
    assert repo.read("a.py") == f"typed = 1\n{ORIGINAL}by_agent = 1\n"


def test_history_compares_and_restores_versions_and_deleted_files(neovim, repo):
    repo.write("notes.txt", "my notes\n")
    play_turn(repo, "Clean up", {"a.py": build_module("first"), "notes.txt": None})
    neovim(f"""
        open_file('a.py')
        vim.cmd('Stet history')
        select_items('({len(ORIGINAL)} bytes)', 'Compare')
        wait_for_diff_mode()
        vim.cmd.wincmd('h')
        wait_for_buffer_text('def second(data):')
        close_diff()
        vim.cmd('Stet history a.py')
        select_items('({len(ORIGINAL)} bytes)', 'Restore')
        wait_for_message('restored 1 file')
        wait_for_buffer_text('def second(data):')

        vim.cmd('Stet losses')
        select_items('notes.txt', 'Restore')
        wait_for_message('restored 1 file')
    """)
    assert (repo.read("a.py"), repo.read("notes.txt")) == (ORIGINAL, "my notes\n")


def test_turn_is_rewound_file_by_file_and_forced(neovim, repo):
    names = ["b.txt", "c.txt", "d e.txt", "edited.txt"]
    for name in names:
        repo.write(name, "before\n")
    repo.commit_all()
    play_turn(repo, "Edit", {"a.py": DAMAGED} | dict.fromkeys(names, "after\n"))
    repo.write("edited.txt", "by the user\n")
    neovim("""
        vim.cmd('Stet turns')
        select_items('1 loss', 'losses and notices')
        assert(has_substring(wait_for_quickfix(), 'a.py'))
        vim.cmd.cclose()
        vim.cmd('Stet turns')
        select_items('#1', 'one file', 'a.py', 'Rewind')
        wait_for_message('1 restored')
        vim.cmd('Stet rewind 1 --path d e.txt')
        select_items('Rewind')
        wait_for_message('1 restored')
        vim.cmd('Stet turns')
        select_items('(5 files, 2 rewound)', 'to before it', 'Choose files')
        select_items('[x] c.txt', '[ ] edited.txt (force)', 'Done', 'Rewind')
        wait_for_message('2 restored')
    """)
    assert repo.read("a.py") == ORIGINAL
    assert [repo.read(name) for name in names] == ["before\n", "after\n", "before\n", "before\n"]


def test_observed_dead_end_is_promoted_to_the_ledger(neovim, repo):
    record_repeated_failure(repo)
    neovim("""
        function vim.ui.input(_, on_confirm) on_confirm('No compiler') end
        vim.cmd('Stet deadends')
        select_items('observed', 'Record it')
        wait_for_message('recorded: No compiler')
    """)
    assert "No compiler" in repo.run_stet("deadend", "list").stdout
