"""stet resolves a path as Gemini CLI's file tools will."""

import pytest

from tests.samples import DAMAGED, ORIGINAL, PLACEHOLDER, build_function


@pytest.mark.parametrize(
    ("path", "expected_path"),
    [("@app.py", "app.py"), ("@/app.py", "app.py"), ("@scope/app.py", "@scope/app.py")],
)
def test_write_strips_at_sign_unless_it_is_part_of_name(gemini, project, path, expected_path):
    project.write(expected_path, ORIGINAL)
    message = gemini.send_before(gemini.build_write(path, DAMAGED)).model_message
    assert f" to {expected_path}:" in message and "replaced 10 lines" in message


@pytest.mark.parametrize("path", ["rates.py", "tax/rates.py", "@rates.py"])
def test_replace_finds_file_by_end_of_path(gemini, project, path):
    project.write("src/tax/rates.py", ORIGINAL)
    project.write("src/old_rates.py", "")
    response = gemini.send_before(gemini.build_edit(path, build_function("merge"), PLACEHOLDER))
    assert response.decision == "deny" and "src/tax/rates.py" in response.model_message


def test_replace_with_unknown_target_is_checked_afterwards(gemini, project):
    call = gemini.build_edit("elsewhere.py", "old", "new")
    response = gemini.perform_call(call, lambda: project.write("app.py", DAMAGED))
    assert "stet restore app.py" in response.model_message
