"""Ways to disturb a run between its updates."""

import os
import signal

from nmt_cli.training.updater import Updater


def before_updates(monkeypatch, act):
    update = Updater.update

    def act_and_update(updater, *arguments):
        act(updater)
        return update(updater, *arguments)

    monkeypatch.setattr(Updater, "update", act_and_update)


def signal_in_update(monkeypatch, step, number=signal.SIGTERM):
    def send(updater):
        if updater.state.step + 1 == step:
            os.kill(os.getpid(), number)

    before_updates(monkeypatch, send)
