"""Finds credentials in their issuers' formats, with the patterns of detect-secrets.

Importing that library takes over 100 ms, so only code that stores text may import this module.
Its `verify` methods send a credential to its issuer. No detector is instantiated, so none can run.
"""

from itertools import product
lazy from collections.abc import Iterator

from detect_secrets.plugins import (
    aws,
    azure_storage_key,
    discord,
    github_token,
    jwt,
    mailchimp,
    npm,
    private_key,
    sendgrid,
    slack,
    square_oauth,
    stripe,
    twilio,
)

_MIN_GROUP_LENGTH = 8  # a shorter group is a prefix such as `ghp`, not the credential
# Some patterns take quadratic time, so they search overlapping windows of twice this length.
_MAX_SECRET_LENGTH = 4096
_PATTERNS = (
    *aws.AWSKeyDetector.denylist,
    *azure_storage_key.AzureStorageKeyDetector.denylist,
    *discord.DiscordBotTokenDetector.denylist,
    *github_token.GitHubTokenDetector.denylist,
    *jwt.JwtTokenDetector.denylist,
    *mailchimp.MailchimpDetector.denylist,
    *npm.NpmDetector.denylist,
    *private_key.PrivateKeyDetector.denylist,
    *sendgrid.SendGridDetector.denylist,
    *slack.SlackDetector.denylist,
    *square_oauth.SquareOAuthDetector.denylist,
    *stripe.StripeDetector.denylist,
    *twilio.TwilioKeyDetector.denylist,
)


def find_formatted_secrets(text: str) -> Iterator[str]:
    for pattern, start in product(_PATTERNS, range(0, len(text), _MAX_SECRET_LENGTH)):
        for match in pattern.finditer(text, start, start + 2 * _MAX_SECRET_LENGTH):
            group = max(match.groups(""), key=len, default="")
            yield (group if len(group) >= _MIN_GROUP_LENGTH else match[0]).strip(" \t\n\"':=")
