"""`pcadenoise stages`."""

import click

import pcadenoise as pca

from . import options, terminal

EXAMPLES = """\b
Example:
  pcadenoise stages
"""


@click.command(epilog=EXAMPLES)
@options.as_json
def stages(as_json: bool) -> None:
    """List the stages and their options, plugins included."""
    from pcadenoise.stages.discovery import find_stage, stage_options, stage_targets

    for name in stage_targets():
        try:
            stage = find_stage(name)
        except pca.PcaDenoiseError as error:  # a broken plugin disables only itself
            terminal.complain(str(error))
            continue
        purpose = (stage.__doc__ or "").strip().partition("\n")[0]
        known = stage_options(stage).items()
        defaults = {option: "required" if its.default is its.empty else its.default for option, its in known}
        if as_json:
            terminal.show_json({"name": name, "summary": purpose, "options": defaults})
        else:
            shown = {option: "unset" if default is None else default for option, default in defaults.items()}
            terminal.show(terminal.Outcome({}, f"{name}: {purpose}", shown))
