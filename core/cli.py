"""The `oddsift` command. Numerical libraries are imported inside the commands, so that help is instant."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from .errors import InputError
from .kinds import KIND_NAMES
from .printing import printable, show

if TYPE_CHECKING:
    from .model import Model
    from .pipeline import Progress
    from .recipe import Recipe

Command = TypeVar("Command", bound=Callable[..., None])
BAD_INPUT = 2

# Option name to the recipe's section and setting.
SETTINGS = {
    "clusters": ("clusters", "n_clusters"),
    "neighbors": ("neighbors", "n_neighbors"),
    "threshold": ("flag", "threshold"),
    "timezone": ("reading", "timezone"),
    "year": ("reading", "year"),
    "date_order": ("reading", "date_order"),
    "mask": ("reading", "mask_names"),
    "sample": ("extraction", "sample_share"),
    "sample_rate": ("reading", "sample_rate"),
    "gamma": ("extraction", "gamma"),
    "time_unit": ("reading", "time_unit"),
    "resample": ("training", "resampling"),
    "label_delay": ("training", "label_delay_days"),
}


def _use_weights(_context: click.Context, _option: click.Parameter, folder: str | None) -> None:
    if folder:
        os.environ["ODDSIFT_WEIGHTS"] = folder


paths_argument = click.argument("paths", nargs=-1, required=True, metavar="PATH...")


def analysis_options(command: Command) -> Command:
    options = [
        click.argument("kind", type=click.Choice(KIND_NAMES)),
        click.option("--json", "as_json", is_flag=True, help="Print a summary as JSON, and nothing else."),
        click.option(
            "--preset", metavar="NAME", help="default, paper (the published method) or knn (the textbook one)."
        ),
        click.option("--recipe", metavar="FILE", help="Settings saved from the dashboard."),
        click.option("--clusters", type=int, metavar="N", help="Number of clusters. Default: the elbow's knee."),
        click.option("--neighbors", type=int, metavar="N", help="Number of neighbours. Default: 5."),
        click.option("--threshold", type=float, metavar="X", help="Flag scores above this."),
        click.option("--column", "columns", multiple=True, metavar="ROLE=NAME", help="Correct a guessed column."),
        click.option("--timezone", metavar="TZ", help="Of the office, and of times with no zone. Default: UTC."),
        click.option("--year", type=int, metavar="Y", help="Year of the first line, for logs that give none."),
        click.option("--date-order", type=click.Choice(["day-first", "month-first"]), help="How to read 01/02/2026."),
        click.option(
            "--time-unit", type=click.Choice(["seconds", "minutes", "hours", "days"]), help="Of a time that counts."
        ),
        click.option("--gamma", type=float, metavar="X", help="For video with the paper preset. Default: 1.5."),
        click.option(
            "--weights",
            metavar="DIR",
            callback=_use_weights,
            expose_value=False,
            help="For video: a folder of network weights.",
        ),
        click.option("--detector", metavar="NAME", help="For seismic: combined, sta_lta, template and others."),
        click.option("--sample-rate", type=float, metavar="HZ", help="For seismic samples that come with no time."),
        click.option("--mask", is_flag=True, default=None, help="Replace names by keyed aliases."),
        click.option("--sample", type=float, metavar="SHARE", help="With the paper preset: score only this share."),
        click.option("--no-cache", is_flag=True, expose_value=False, help="Reuse nothing from earlier runs."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _recipe(kind: str, options: dict[str, Any], model: "Model | None" = None) -> "Recipe":
    from .api import preset
    from .recipe import Recipe

    if sum(given is not None for given in (options["preset"], options["recipe"], model)) > 1:
        raise InputError("--preset, --recipe and --model each bring all the settings. Give only one of them.")
    if model:
        recipe = model.recipe
    else:
        recipe = Recipe.load(options["recipe"]) if options["recipe"] else preset(kind, options["preset"] or "default")
    for option, (section, setting) in SETTINGS.items():
        if options.get(option) is not None:
            recipe = recipe.changed(**{section: {setting: options[option]}})
    if options["threshold"] is not None:
        recipe = recipe.changed(flag={"rule": "threshold"})
    if options["detector"]:
        recipe = recipe.changed(extraction={"detection": {"detector": options["detector"]}})
    if options["sample"] and (kind != "logs" or recipe.extraction.method == "default"):
        raise InputError("--sample belongs to the published method for logs. Add --preset paper, or leave it out.")
    for pair in options["columns"]:
        role, equals, name = pair.partition("=")
        if not equals:
            raise InputError(f"--column {pair}: write it as ROLE=NAME, such as --column time=Date.")
        recipe = recipe.changed(reading={"columns": {**recipe.reading.columns, role.strip().lower(): name}})
    return recipe


def _refuse_overwriting(output: str | None, *inputs: str | None) -> None:
    if not output or not Path(output).is_file():
        return
    target = Path(output).resolve()
    if any(target.is_relative_to(Path(path).resolve()) for path in inputs if path):
        raise InputError(f"{output}: this is also an input, and would be overwritten. Give --out another name.")


@contextmanager
def _working(*, show_progress: bool = True) -> Iterator["Progress | None"]:
    """Shows progress on a terminal, and turns bad input into a message and exit code 2."""
    try:
        if not (show_progress and sys.stderr.isatty()):
            yield None
            return
        from rich.console import Console

        with Console(stderr=True).status("Starting") as status:
            yield lambda task, share: status.update(f"{task} {share:.0%}" if share else task)
    except InputError as error:
        click.echo(f"Error: {printable(str(error))}", err=True)
        sys.exit(BAD_INPUT)


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="oddsift")
@click.pass_context
def main(context: click.Context) -> None:
    """Find the few events that matter in a pile of data. With no command, opens the dashboard, as `ui` does."""
    # Importing makes many lasting objects, and the collector would keep walking through them.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # spares the last collection at exit
    # Our matrices are small, and threads that wait busily for each other crawl when anything else runs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if context.invoked_subcommand is None:
        context.invoke(ui)


@main.command()
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Default: 8501, or the next that is free.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.option("--address", type=ip_address, metavar="IP", help="Where to listen. Any but 127.0.0.1 needs sign-in.")
@click.option("--host-name", metavar="NAME", help="The name that people's browsers use for this server.")
def ui(port: int | None, no_browser: bool, address: object, host_name: str | None) -> None:
    """Open the dashboard."""
    import runpy

    sys.argv = ["streamlit", "run", str(Path(__file__).resolve().parents[1] / "app.py")]
    sys.argv += [f"--server.port={port}"] * bool(port) + ["--server.headless=true"] * no_browser
    sys.argv += [f"--server.address={address}"] * bool(address) + [f"--server.allowedHosts={host_name}"] * bool(
        host_name
    )
    runpy.run_module("streamlit", run_name="__main__")


@main.command()
@analysis_options
@paths_argument
@click.option("--out", metavar="FILE", help="Write every event, with its score, as CSV.")
@click.option("--templates", metavar="DIR", help="For seismic: waveforms whose repeats to look for.")
@click.option("--quakeml", metavar="FILE", help="For seismic: write the flagged events as QuakeML.")
@click.option("--findings", metavar="FILE", help="Write the findings as CSV, or as ECS JSON Lines to a .jsonl file.")
@click.option("--report", metavar="FILE", help="Write a self-contained HTML report.")
@click.option("--tickets", metavar="FILE", help="For logs: an export of tickets or change windows.")
@click.option("--directory", metavar="FILE", help="For logs: an export of accounts, and which are closed.")
@click.option("--model", "model_path", metavar="FILE", help="Score against a model from `oddsift train`.")
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on a Dask cluster, such as tcp://host:8786. It needs Oddsift installed, the same files under the same "
    "paths and, for video, the weights.",
)
def scan(
    kind: str, paths: tuple[str, ...], out: str | None, findings: str | None, model_path: str | None, **options: Any
) -> None:
    """Score the events in files or folders, and list the findings."""
    from . import api
    from .model import Model

    with _working() as progress:
        extras = {name: options[name] for name in ("templates", "tickets", "directory")}
        outputs = {"events": out, "findings": findings, "report": options["report"], "quakeml": options["quakeml"]}
        for output in outputs.values():
            _refuse_overwriting(output, *paths, model_path, options["recipe"], *extras.values())
        model = Model.load(model_path) if model_path else None
        recipe = _recipe(kind, options, model)
        result = api.scan(kind, paths, recipe, model=model, scheduler=options["scheduler"], progress=progress, **extras)
        for name, output in outputs.items():
            if output:
                getattr(result, f"write_{name}")(output)
    show(result.summary, options["as_json"])


@main.command()
@analysis_options
@paths_argument
@click.option("--out", required=True, metavar="FILE", help="Where to save the model.")
@click.option("--method", metavar="NAME", help="How to learn from labels, such as boosting, fda, svm or mmpso-svm.")
@click.option("--resample", type=click.Choice(["none", "under", "over"]), help="Make the classes one size.")
@click.option("--label-delay", type=float, metavar="DAYS", help="How long until a label is known. Default: 7.")
def train(kind: str, paths: tuple[str, ...], out: str, method: str | None, **options: Any) -> None:
    """Learn from labels or, with none, what is normal. Score later files with `scan --model`."""
    from . import api

    with _working() as progress:
        _refuse_overwriting(out, *paths, options["recipe"])
        model = api.train(kind, paths, _recipe(kind, options), method=method, progress=progress)
        model.save(out)
    show({**model.report, "model": out}, options["as_json"])


@main.command()
@analysis_options
@paths_argument
@click.option(
    "--model", "model_path", metavar="FILE", help="A model from `oddsift train`. Default: the built-in score."
)
@click.option("--out", metavar="FILE", help="Write each labelled item, with the model's answer, as CSV.")
def evaluate(kind: str, paths: tuple[str, ...], model_path: str | None, out: str | None, **options: Any) -> None:
    """Test a model on labelled files that it has not seen."""
    from . import api
    from .export import write_csv
    from .model import Model

    with _working() as progress:
        _refuse_overwriting(out, *paths, model_path)
        model = Model.load(model_path) if model_path else None
        judged = api.evaluate(kind, paths, _recipe(kind, options, model), model=model, progress=progress)
        if out:
            write_csv(judged.predictions(), out)
    show({"kind": kind, **judged.summary()}, options["as_json"])


@main.command()
@analysis_options
@click.option("--model", "model_path", required=True, metavar="FILE", help="A model from `oddsift train`.")
@click.option("--folder", metavar="DIR", help="A folder of new or growing files.")
@click.option("--syslog", metavar="ADDR", help="A port, or an address and port, to listen on by UDP and TCP.")
@click.option("--camera", metavar="SRC", help="An RTSP address or a device. $NAME is taken from the environment.")
@click.option("--seedlink", metavar="ADDR", help="HOST:PORT/NET_STA:CHANNEL,...")
@click.option("--once", is_flag=True, help="Catch up, and exit.")
@click.option("--alert", multiple=True, metavar="URL", envvar="ODDSIFT_ALERT_URLS", help="An apprise address.")
@click.option("--alerts-a-minute", type=click.IntRange(1), default=30, show_default=True, help="The rest wait.")
@click.option(
    "--silence", type=click.FloatRange(0), default=60, show_default=True, metavar="MINUTES", help="0: never alert."
)
@click.option("--keep-days", type=click.FloatRange(1), default=400, show_default=True, help="Of history and findings.")
@click.option("--max-history", type=click.IntRange(1000), default=300_000, show_default=True, metavar="EVENTS")
def watch(kind: str, model_path: str, **options: Any) -> None:
    """Score a live feed with a model, store its findings, and send alerts."""
    from .model import Model
    from .watch import command

    with _working(show_progress=False):
        model = Model.load(model_path)
        summary = command.watch(kind, model, _recipe(kind, options, model), options)
    show(summary, options["as_json"])


@main.command()
@click.argument("file")
def backup(file: str) -> None:
    """Write the store, its files and the masking key to one zip."""
    from .cases.backup import back_up

    with _working():
        click.echo(f"Backed up {back_up(file):,} rows, and the saved files, to {file}.")


@main.command()
@click.argument("file")
def restore(file: str) -> None:
    """Fill an empty store from a backup."""
    from .cases import backup

    with _working():
        click.echo(f"Restored {backup.restore(file):,} rows, and the saved files.")
