"""The configuration keys with which a repository can make git run a program.

An unpacked archive can contain `.git/config`, so only the user's own configuration is trusted.
"""

import re

_TRUSTED_SCOPES = ("system", "global", "command")
# Includes the keys that git-lfs reads, since the user's configuration may name it as a filter.
_PROGRAM_KEY_PATTERN = r"""(?xs)
      .+ \. (?: clean | smudge | process | textconv | command | driver | program | helper )
    | diff\.external | core\.(?:sshcommand|askpass|gitproxy) | lfs\.customtransfer\..+\.path"""


def build_config_overrides(config_fields: list[str]) -> dict[str, str]:
    """Map each program key that the repository sets to the user's value, or to an empty one.

    `config_fields` is the output of `git config --list --show-scope -z`.
    """
    trusted_values: dict[str, str] = {}
    repository_keys = []
    for scope, entry in zip(config_fields[::2], config_fields[1::2], strict=True):
        key, _, value = entry.partition("\n")
        if scope in _TRUSTED_SCOPES:
            trusted_values[key] = value
        elif re.fullmatch(_PROGRAM_KEY_PATTERN, key):
            repository_keys.append(key)
    overrides = {key: trusted_values.get(key, "") for key in repository_keys}
    for key in repository_keys:
        if key.startswith("filter."):  # git fails if a required filter has no program.
            overrides[f"{key.rpartition('.')[0]}.required"] = "false"
    return overrides
