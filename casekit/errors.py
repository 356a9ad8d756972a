"""Expected failures: shown as a short message, never as a traceback."""

import click


class CasekitError(click.ClickException):
    """The command could not do its job. The message has the file, the cause and the next step."""

    exit_code = 2
