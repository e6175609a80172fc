"""The `unwritten` command. Each subcommand imports what it needs, so `--help` is quick."""

import gc
import io
import json
import logging
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from unwritten_corpus.errors import InputError

app = typer.Typer(
    help="Pipelines for sign-language translation and field speech.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ProjectArgument = Annotated[Path, typer.Argument(help="A project file, or its folder.")]
_HERE, _DEMO = Path(), Path("demo")
_PROJECT_FILE = "unwritten.toml"


@app.command()
def demo(folder: Annotated[Path, typer.Argument(help="Where to put it.")] = _DEMO) -> None:
    """Generate two small corpora and run both branches on them, offline."""
    from unwritten_pipelines.demo import write_demo

    run(write_demo(folder))
    print("\nBoth corpora are generated, so these scores say nothing about real recordings.")
    print(f"To see the assets and their lineage:\n\n    {_command('ui', folder)}")


@app.command()
def init(folder: Annotated[Path, typer.Argument(help="The folder that holds a corpus.")]) -> None:
    """Look at a corpus, and write a commented project file in the current folder."""
    from unwritten_pipelines.cli.init.letters import known_spelling
    from unwritten_pipelines.cli.init.writing import print_proposal, write_project_file

    if lines := known_spelling(folder, Path(_PROJECT_FILE)):
        print(f"{_PROJECT_FILE} has this corpus already, and is left as it is.", *lines, sep="\n")
        return
    proposal = write_project_file(folder, Path(_PROJECT_FILE))
    print_proposal(proposal, Path(_PROJECT_FILE))
    print(f"Next:\n\n    {_command('run', _HERE)}")


@app.command()
def inspect(
    file: Annotated[Path, typer.Argument(help="An annotation file, a text or a table.")],
    tier: Annotated[str | None, typer.Option(help="A name, a pattern or type:NAME.")] = None,
    encoding: Annotated[str, typer.Option(help="For text that is no Unicode.")] = "",
) -> None:
    """List a file's tiers, or print the start, end and text of each annotation on one."""
    from unwritten_pipelines.cli.inspection import inspect_file

    inspect_file(file, tier, encoding)


@app.command()
def run(
    project: ProjectArgument = _HERE,
    select: Annotated[
        list[str] | None,
        typer.Option(metavar="CORPUS[/ASSET]", help="Only this and what it needs. Repeatable."),
    ] = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Compute what is selected again, past caches and kept models."
        ),
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many assets to compute at once.")
    ] = None,
) -> None:
    """Bring assets up to date, computing only what a change has touched."""
    from unwritten_pipelines.cli.console import print_results, unasked_benchmarks
    from unwritten_pipelines.orchestration.runner import run_selected
    from unwritten_pipelines.project import load_project

    loaded = load_project(project)
    stages = loaded.select(select or ())
    result = run_selected(loaded, select or (), force=force, jobs=jobs)
    hidden = {*result.unfinished} | (unasked_benchmarks(loaded.corpora) - {*(select or ())})
    print_results(loaded.store, [stage for stage in stages if stage.key not in hidden])
    result.require_finished(len(stages))
    print(f"Computed {len(result.computed)} of {len(stages)} assets. All are up to date.")
    for stage in (stage for stage in stages if stage.name == "report"):
        print(f"To see and hear the results, open {loaded.store.folder(stage.key) / 'index.html'}")


@app.command()
def correct(
    files: Annotated[list[Path], typer.Argument(help="Files that were saved from a report.")],
    project: Annotated[Path, typer.Option(help="A project file, or its folder.")] = _HERE,
    corpus: Annotated[str, typer.Option(help="Their corpus, if it has another name here.")] = "",
) -> None:
    """Take in the corrections, flags and notes from a report. The corpus is not changed."""
    from unwritten_pipelines.cli.correct import take_in

    take_in(files, project, corpus)
    print(f"Next:\n\n    {_command('run', project)}")


@app.command()
def ui(
    project: ProjectArgument = _HERE,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 3000,
) -> None:
    """Serve the Dagster UI on 127.0.0.1, and re-run what edits touch."""
    from unwritten_pipelines.project import load_project
    from unwritten_pipelines.server.ui import serve

    raise typer.Exit(serve(load_project(project), port))


@app.command()
def status(project: ProjectArgument = _HERE) -> None:
    """Say which assets are stale, and why. Computes nothing."""
    from unwritten_assets.engine.plan import make_plan
    from unwritten_pipelines.project import load_project

    loaded = load_project(project)
    stale = make_plan(loaded.store, loaded.select()).stale
    mistakes = {str(trouble) for trouble in loaded.troubles.values()}
    said: set[str] = set()
    for key, reason in stale.items():
        print(f"{key}: {'it is stopped too' if reason in said and reason in mistakes else reason}")
        said.add(reason)
    print(f"{len(loaded.stages) - len(stale)} of {len(loaded.stages)} assets are up to date.")


@app.command()
def clean(
    project: ProjectArgument = _HERE,
    models: Annotated[bool, typer.Option("--models", help="Earlier trained models too.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before removing.")] = False,
) -> None:
    """Show what no current result needs and how much it would free, then ask to remove it."""
    from unwritten_pipelines.cleaning.files import freed_bytes, remove, survey
    from unwritten_pipelines.project import load_project

    loaded = load_project(project)
    found = survey(loaded, models)
    sizes = freed_bytes(found.leftovers)
    for leftover, size in zip(found.leftovers, sizes, strict=True):
        print(f"{size / 1e6:10,.1f} MB  {leftover.what}")
    if found.leftovers:
        print(f"{sum(sizes) / 1e6:10,.1f} MB  in all")
    if found.kept:
        print("Kept, though they may hold what has been withdrawn from a corpus:")
        print(*(f"  {line}" for line in found.kept), sep="\n")
    for line in found.postponed:
        print(line)
    if not found.leftovers:
        print("Nothing was removed." if found.postponed else "There is nothing to remove.")
    elif yes or (sys.stdin.isatty() and typer.confirm("Remove these?")):
        remove(loaded, found.leftovers)
        print("Removed.")
    else:
        print("Nothing was removed. With --yes, these are.")


@app.command()
def fetch(
    corpus: Literal["griko", "mboshi"],
    folder: Annotated[Path, typer.Argument(help="Where to put it.")] = _HERE,
) -> None:
    """Download a corpus at its pinned commit, and write a project file for it."""
    from unwritten_pipelines.cli.fetch import fetch_corpus

    print(f"Ready. Next:\n\n    {_command('run', fetch_corpus(corpus, folder))}")


@app.command()
def features(
    videos: Annotated[list[Path], typer.Argument(help="Video files, or folders of frames.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")],
    weights: Annotated[str, typer.Option(help="kinetics, or an I3D checkpoint.")] = "kinetics",
    file_format: Annotated[
        Literal["npy", "pt", "parquet"],
        typer.Option("--format", help="npy and pt go to DIR/span=W_stride=2/STEM.*."),
    ] = "npy",
    channel_order: Annotated[
        Literal["rgb", "bgr"] | None, typer.Option(help="What a checkpoint was trained on.")
    ] = None,
    widths: Annotated[str, typer.Option(help="The frames in a window.")] = "8,12,16",
    stride: Annotated[int, typer.Option(help="The frames from one window to the next.")] = 2,
    window_rule: Literal["tspnet", "full-width"] = "tspnet",
    crop: Annotated[
        str | None, typer.Option(metavar="LEFT,TOP,WIDTH,HEIGHT", help="In pixels.")
    ] = None,
    frame_size: Annotated[int, typer.Option(help="The side of the square that I3D sees.")] = 224,
    frame_rate: Annotated[float, typer.Option(help="Of folders of frames.")] = 25,
    precision: Literal["float32", "float16"] = "float32",
    device: Annotated[str | None, typer.Option(help="Such as cpu or cuda:1.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files that are not these videos' own.")
    ] = False,
) -> None:
    """Extract I3D features, with no project. A second run skips what is finished."""
    from unwritten_pipelines.cli.features import extract_videos
    from unwritten_pipelines.video_features import ExtractionSettings

    settings = ExtractionSettings.of(
        "unwritten features",
        weights=weights,
        channel_order=channel_order,
        widths=_numbers("--widths", widths),
        stride=stride,
        window_rule=window_rule,
        crop=_numbers("--crop", crop, count=4) if crop else None,
        frame_size=frame_size,
        frame_rate=frame_rate,
        precision=precision,
    )
    extract_videos(videos, out, file_format, settings, device, overwrite)


@app.command()
def translate(
    videos: Annotated[
        list[Path], typer.Argument(help="Videos, folders of frames, keypoints or features.")
    ],
    project: Annotated[Path, typer.Option(help="A project file, or its folder.")] = _HERE,
    model: Annotated[
        str | None, typer.Option(help="CORPUS, CORPUS/ASSET or the folder of a model.")
    ] = None,
    subtitles: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for STEM.vtt and STEM.eaf.")
    ] = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="Take each file as one sentence, whatever it shows.")
    ] = False,
    plots: Annotated[Path | None, typer.Option(help="A folder for attention plots.")] = None,
    weights: Annotated[
        str | None, typer.Option(help="The I3D that made a model's precomputed features.")
    ] = None,
    channel_order: Annotated[
        Literal["rgb", "bgr"] | None, typer.Option(help="What those weights were trained on.")
    ] = None,
) -> None:
    """Translate new video of any length with a trained model.

    Prints the path and the translation of each sentence, with a tab between them. With --subtitles,
    or where a file has several sentences, the start, end and confidence follow.
    """
    from unwritten_pipelines.cli.translate import translate_videos
    from unwritten_pipelines.saved_models import SignModel, find_sign_model, project_encoders

    folder = find_sign_model(project, model)
    loaded = SignModel(folder, project_encoders(project), weights, channel_order)
    translate_videos(loaded, videos, subtitles, plots, whole)


@app.command()
def transcribe(
    audio: Annotated[list[Path], typer.Argument(help="Recordings of any length.")],
    project: Annotated[Path, typer.Option(help="A project file, or its folder.")] = _HERE,
    model: Annotated[
        str | None, typer.Option(help="A corpus of that project, or the folder of a model.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for an EAF of each recording.")] = None,
    channel: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Hear this one, and not a mix of all.")
    ] = None,
) -> None:
    """Draft new recordings. Prints the path, start, end and text of each utterance."""
    from unwritten_pipelines.cli.transcribe import transcribe_recordings

    transcribe_recordings(audio, project, model, out, channel)


@app.command()
def align(
    audio: Annotated[Path, typer.Argument(help="A recording of any length.")],
    text: Annotated[Path, typer.Argument(help="Its text, with a sentence on each line.")],
    out: Annotated[Path, typer.Option(help="The .eaf, .TextGrid, .vtt or .tsv file to write.")],
    project: Annotated[
        Path | None, typer.Option(help="A project whose aligner to use, in place of training one.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="A corpus of that project, or the folder of a model.")
    ] = None,
) -> None:
    """Find where each sentence and word of a text is spoken in its recording."""
    from unwritten_pipelines.cli.align import align_text

    align_text(audio, text, out, project, model)


@app.command()
def search(
    word: Annotated[list[str] | None, typer.Argument(help="A written word or phrase.")] = None,
    audio: Annotated[Path | None, typer.Option(help="An example in sound, instead.")] = None,
    start: Annotated[float | None, typer.Option(help="Where it starts, in seconds.")] = None,
    end: Annotated[float | None, typer.Option(help="Where it ends, in seconds.")] = None,
    project: Annotated[Path, typer.Option(help="A project file, or its folder.")] = _HERE,
    corpus: Annotated[str | None, typer.Option(help="Only this corpus of the project.")] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many to print.")] = 20,
) -> None:
    """Find where a word is said. Prints each utterance's id, the start, the end and a score."""
    # Or Python would keep sorting through all that is imported, and once more as it exits.
    gc.disable()
    try:
        from unwritten_pipelines.cli.search import print_hits
        from unwritten_pipelines.searching import Query

        print_hits(Query(" ".join(word) if word else None, audio, start, end), project, top, corpus)
    finally:
        gc.freeze()
        gc.enable()


@app.command()
def score(
    hypotheses: Annotated[Path, typer.Argument(help="Translations, one on each line.")],
    references: Annotated[Path, typer.Argument(help="References, one on each line.")],
    protocol: Literal["sacrebleu", "tspnet", "tspnet+dot"] = "sacrebleu",
    tokenize: Annotated[
        Literal["13a", "intl", "zh", "char", "none"] | None,
        typer.Option(help="sacreBLEU's tokenizer. By default it suits the references' script."),
    ] = None,
) -> None:
    """Print BLEU-1 to BLEU-4, chrF, ROUGE-L, WER, accuracy and their signature as JSON."""
    from unwritten_corpus.metrics.translation import PROTOCOLS
    from unwritten_corpus.text import read_parallel

    ours, theirs = read_parallel(hypotheses, references)
    rules = PROTOCOLS[protocol]
    rules = replace(rules, tokenize=tokenize) if tokenize else rules.suited_to(theirs)
    scores = rules.score(ours, theirs)
    rounded = {metric: round(value, 4) for metric, value in scores.items()}
    print(json.dumps(rounded | {"signature": rules.signature}, indent=1))


def _numbers(option: str, text: str, count: int | None = None) -> tuple[int, ...]:
    parts = text.replace(",", " ").split()
    if not all(part.isdecimal() for part in parts) or count not in (None, len(parts)):
        wanted = f"{count} whole numbers" if count else "whole numbers"
        raise InputError(f'{option} takes {wanted} with commas between them, not "{text}".')
    return tuple(map(int, parts))


def _command(name: str, path: Path) -> str:
    """As it can be typed here, where the virtual environment may not be active."""
    program = Path(sys.argv[0])
    program = program.relative_to(Path.cwd()) if program.is_relative_to(Path.cwd()) else program
    return shlex.join([str(program), name, str(path)])


def main() -> None:
    # A corpus's letters must print in any locale, and into a pipe on Windows.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("unwritten")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app()
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}"
        )
