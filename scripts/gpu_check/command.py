"""The `nmt` command, in this process."""

from nmt_cli.cli.main import main


def nmt(*arguments: object) -> None:
    status = main([str(argument) for argument in arguments], "nmt", standalone_mode=False)
    if status:
        raise RuntimeError(f"nmt {arguments[0]} exited with status {status}")
