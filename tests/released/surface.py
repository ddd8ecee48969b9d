"""Lists what a program can rely on, a fact a line, using nothing but the public interface.

To record a release, run this file with that release installed, and keep what it prints.
"""

import contextlib
import dataclasses
import inspect
import json
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

import click
from click.shell_completion import BashComplete
from click.testing import CliRunner

import nmt_cli
from nmt_cli.cli.main import main

STORED = Path(__file__).parent.parent / "stored" / "version-1"
SENTENCE = "The dog sees a ball."
SMALL = "--steps 1 --device cpu --set model.layers=1 --set decode.max_length=4"
JSON_COMMANDS = [
    "preprocess -l en-de --train data/valid -o prepared --json",
    "batch-by-length data --json",
    "batch-by-length data -o out",
    "average-checkpoints run -o averaged --json",
    "translate model -i source.en -o out --json",
    "translate model -i source.en -o out --json --n-best 2 --align",
    "rescore model source.en,recorded.de -o out --json",
    "score recorded.de -r recorded.de --metric ter --metric chrf++ --json",
    "score recorded.de source.en -r recorded.de --details --json",
    "info data --json",
    "info model --json",
    "info run --json",
    "info run/checkpoints/step-0001200 --json",
    f"run -l en-de --train data/valid -o whole {SMALL} --json",
    f"train data -o trained {SMALL} --json",
]
TRANSLATION_OPTIONS = [
    {"beam_size": 2, "alpha": 1.0, "length_penalty": "power", "min_length": 2, "max_length": 9},
    {"batch_size": 1, "glossary": {"dog": "Wauwau"}, "n_best": 2, "align": True},
    {"raw": True, "lines_before": 3, "beam_size": None},
    {"sample": True, "temperature": 0.5, "top_k": 3, "top_p": 0.9, "seed": 2},
    {"fast": True, "protect": ["dog"], "memory": []},
    {"mbr": 2},
]
QUERY = {"q": SENTENCE, "source": "en", "target": "de"}
REQUESTS = [
    ("GET", "/", None),
    ("GET", "/health", None),
    ("GET", "/languages", None),
    ("POST", "/languages", None),
    ("POST", "/translate", QUERY | {"format": "html"}),
    ("POST", "/translate", QUERY | {"source": "auto", "alternatives": 2}),
    ("POST", "/translate", QUERY | {"q": [SENTENCE], "source": "auto", "alternatives": 2}),
    ("POST", "/translate", QUERY | {"target": "xx"}),
    ("POST", "/detect", {"q": SENTENCE}),
    ("GET", "/frontend/settings", None),
    ("POST", "/translate_file", None),
]


def commands():
    for name, command in main.commands.items():
        arguments = [p for p in command.params if isinstance(p, click.Argument)]
        yield f"command {name}: arguments take {[p.nargs for p in arguments]}"
        for option in command.params:
            if option in arguments:
                continue
            for spelling in option.opts:
                yield f"command {name}: {spelling} is {'a flag' if option.is_flag else 'a value'}"
                if option.multiple:
                    yield f"command {name}: {spelling} is repeatable"
            longest = max(option.opts, key=len)
            for choice in getattr(option.type, "choices", ()):
                yield f"command {name}: {longest} takes {choice}"
            if option.envvar:
                yield f"command {name}: {longest} reads {option.envvar}"
            if option.required:
                yield f"required by command {name}: {longest}"


def recipes():
    completion = BashComplete(main, {}, "nmt", "")
    for option in ("--recipe", "--set"):
        for item in completion.get_completions(["train", option], ""):
            yield f"recipe: {option} {item.value}"


def python():
    functions = {}
    for name in nmt_cli.__all__:
        value = getattr(nmt_cli, name)
        yield f"python: {name}"
        if dataclasses.is_dataclass(value):
            for place, field in enumerate(dataclasses.fields(value)):
                yield f"python: {name} has field {place}, {field.name}"
        elif inspect.isclass(value):
            methods = inspect.getmembers(value, inspect.isfunction)
            functions |= {f"{name}.{key}": method for key, method in methods if key[0] != "_"}
        else:
            functions[name] = value
    for name, function in functions.items():
        yield from _parameters(name, function)
    translator = nmt_cli.Translator.load(STORED / "model", device="cpu")
    yield f"python: Translator.languages is {tuple(translator.languages)}"
    for options in TRANSLATION_OPTIONS:
        [text] = translator.translate([SENTENCE], **options)
        yield f"python: translate with {', '.join(options)} gives a {type(text).__name__}"


def _parameters(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind == parameter.VAR_KEYWORD:
            continue
        fact = f"{name} takes {parameter.name}"
        if parameter.kind != parameter.KEYWORD_ONLY:
            fact += f" in place {place}"
        if isinstance(parameter.default, str | int | tuple | None):
            fact += f", by default {parameter.default!r}"
        yield f"python: {fact}"
        if parameter.default is parameter.empty and parameter.kind != parameter.VAR_POSITIONAL:
            yield f"required by python {name}: {parameter.name}"


def json_output():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(STORED, ".", dirs_exist_ok=True)
        for command in JSON_COMMANDS:
            arguments = command.split()
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output
            if "out" in arguments:
                value = list(map(json.loads, Path("out").read_text("utf-8").splitlines()))
            else:
                value = json.loads(result.stdout)
            yield from _keys(f"json of {command}: ", value)
        log = nmt_cli.train("data", "new", steps=1, device="cpu", settings={"model.layers": 1})
        for entry in log:
            if entry["event"] in ("update", "validation"):
                yield from _keys(f"log of {entry['event']}: ", entry)


def routes():
    command = [sys.executable, "-m", "nmt_cli", "serve", STORED / "model", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stderr.readline())[0]
            for method, path, fields in REQUESTS:
                yield from _answer(address, method, path, fields)
        finally:
            server.kill()


def _answer(address, method, path, fields):
    body = json.dumps(fields).encode() if fields else None
    request = urllib.request.Request(address + path, body, method=method)
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        place = f"route {method} {path} {json.dumps(fields)}: "
        yield f"{place}{response.status} {response.headers.get_content_type()}"
        if response.headers.get_content_type() == "application/json":
            yield from _keys(place, json.load(response))


def _keys(path, value):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _keys(f"{path}.{key}", item)
    elif isinstance(value, list):
        yield f"{path} is a list"
        for item in value:
            yield from _keys(f"{path}[]", item)
    elif value is None:
        yield f"{path} may be null"
    else:
        yield f"{path} is {'a string' if isinstance(value, str) else 'a number'}"


PARTS = [commands, recipes, python, json_output, routes]

if __name__ == "__main__":
    print(json.dumps({part.__name__: sorted(set(part())) for part in PARTS}, indent=1))
