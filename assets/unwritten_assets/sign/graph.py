"""The assets of a sign corpus, and what each needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from unwritten_assets.common.corpus import Corpus, corpus
from unwritten_assets.common.report.page import outline
from unwritten_assets.common.settings import CorpusSettings
from unwritten_assets.engine.stage import Graph
from unwritten_assets.sign import clips, exports, features, report, splits, training, translations
from unwritten_assets.sign.locks import LockPlace, lock_place
from unwritten_assets.sign.settings import SignSettings
from unwritten_corpus.metrics.scores import Entrant
from unwritten_corpus.storage.files import visible_files
from unwritten_models.sign.features.precomputed import span_folders
from unwritten_models.sign.features.preprocessing import Preprocessing


@dataclass(frozen=True)
class _Features:
    """An asset of features, and how it came from video, if it did."""

    asset: str
    weights: str | None = None
    preprocessing: Preprocessing | None = None


def sign_graphs(corpora: Mapping[str, CorpusSettings], project_file: Path) -> list[Graph]:
    """A project's sign corpora. They are built together, as one may use another's weights."""
    signed = {name: own for name, own in corpora.items() if isinstance(own, SignSettings)}
    return [
        sign_graph(name, settings, lock_place(project_file, name, corpora), _users_of(name, signed))
        for name, settings in signed.items()
    ]


def _users_of(tuner: str, corpora: Mapping[str, SignSettings]) -> tuple[str, ...]:
    """The corpora whose features come from the weights that `tuner` makes, however indirectly."""
    chain = [tuner]
    for source in chain:
        for name, settings in corpora.items():
            chosen = settings.features
            is_user = chosen.finetuned == f"{source}/finetuned_i3d" and not chosen.path
            if is_user and name not in chain:
                chain.append(name)
    return tuple(sorted(chain[1:]))


def sign_graph(
    name: str, settings: SignSettings, lock: LockPlace, tuned_for: tuple[str, ...]
) -> Graph:
    graph, chosen = Graph(name), settings.features
    source, root = Corpus(settings.format, settings.source), settings.source.root
    graph.add(corpus, watches=source.watched, corpus=source)
    graph.add(
        clips.clips, ["corpus"], watches=source.watched, corpus=source, needs_video=not chosen.path
    )
    if chosen.path:
        media = _add_precomputed(graph, chosen.path, chosen.widths, chosen.stride)
    else:
        media = graph.add(
            clips.video_frames, ["clips"], root=root, framing=settings.preprocessing.framing
        )
    held_out_elsewhere = [f"{user}/{a}" for user in tuned_for for a in ("splits", "video_frames")]
    graph.add(
        splits.splits,
        ["clips", media, *held_out_elsewhere],
        stride=chosen.stride,
        lock=lock,
        tuned_for=tuned_for,
        **dict(settings.splits),
    )
    graph.add(splits.training_sentences, ["clips", "splits"])
    if settings.finetune:
        weights = _add_i3d_weights(graph, settings)
        graph.add(
            training.finetuned_i3d,
            ["video_frames", "splits", "training_sentences", weights],
            root=root,
            weights=weights,
            preprocessing=settings.preprocessing,
            finetune=settings.finetune,
        )
        return graph
    pretrained = [path for path in (settings.vocabulary.model, settings.vocabulary.vectors) if path]
    graph.add(
        training.vocabulary,
        ["training_sentences"],
        watches=lambda: pretrained,
        **dict(settings.vocabulary),
    )
    systems = [_add_system(graph, settings, experiment) for experiment in settings.systems]
    for experiment, system in zip(settings.experiments, systems[1:], strict=True):
        _add_scores(graph, f"translation_scores_{experiment}", [system])
    _add_scores(graph, "translation_scores", systems)
    _add_results(graph, settings, source)
    return graph


def _add_results(graph: Graph, settings: SignSettings, source: Corpus) -> None:
    """For the corpus's own model, not its experiments."""
    shown = ["clips", "translations", *graph.present("video_frames")]
    graph.add(exports.exports, ["corpus", *shown], watches=source.watched, corpus=source)
    fed = _add_features(graph, settings, by_frame=settings.model.is_recurrent).asset
    graph.add(report.attention, ["translation_model", fed, "splits"], features=fed)
    note = "These features are simulated, so the scores say nothing about real signing."
    simulated = settings.features.kind == "simulated"
    needs, about = outline(graph, "clips", ["translation_scores"], note * simulated)
    graph.add(
        report.report,
        [*needs, *shown, "attention"],
        about=about,
        root=settings.source.root,
        framing=settings.preprocessing.framing,
    )


def _add_system(graph: Graph, settings: SignSettings, experiment: str) -> translations.System:
    chosen, suffix = settings.systems[experiment], experiment and f"_{experiment}"
    fed = _add_features(graph, settings, by_frame=chosen.model.is_recurrent)
    widths = (1,) if fed.asset == "frame_features" else tuple(sorted(chosen.model.widths))
    model = graph.add(
        training.translation_model,
        [fed.asset, "training_sentences", "vocabulary", *filter(None, [fed.weights])],
        name=f"translation_model{suffix}",
        features=fed.asset,
        weights=fed.weights,
        preprocessing=fed.preprocessing,
        model=replace(chosen.model, widths=widths),
        training=chosen.training,
    )
    said = graph.add(
        translations.translations,
        [model, fed.asset, "splits", *graph.present("video_frames")],
        name=f"translations{suffix}",
        model=model,
        features=fed.asset,
        search=chosen.search,
        root=settings.source.root,
        framing=settings.preprocessing.framing,
    )
    kind = settings.features.kind or ""
    source = "simulated" if kind == "simulated" else "video" if fed.weights else "precomputed"
    entrant = Entrant(settings.system_name(experiment), source, default=not experiment)
    shape = chosen.model.encoder, widths or settings.features.widths, chosen.model.shared_positions
    return translations.System(entrant, said, fed.weights, kind, *shape)


def _add_features(graph: Graph, settings: SignSettings, by_frame: bool) -> _Features:
    """Adding a stage twice changes nothing, so experiments share their features."""
    chosen, video = settings.features, settings.preprocessing
    if chosen.path:
        return _Features("segment_features")
    if chosen.backbone != "i3d":
        weights = _add_frame_weights(graph, chosen.backbone)
    elif by_frame:
        weights = _add_frame_weights(graph, chosen.frame_backbone or "alexnet")
    else:
        weights = _add_i3d_weights(graph, settings)
    if by_frame:
        video = replace(video, widths=(1,), stride=1)
    asset = graph.add(
        features.segment_features,
        ["video_frames", weights],
        name="frame_features" if by_frame else "",
        description="A feature vector for every frame of every clip." if by_frame else "",
        root=settings.source.root,
        weights=weights,
        preprocessing=video,
        ray=chosen.ray,
    )
    return _Features(asset, weights, video)


def _add_precomputed(graph: Graph, path: Path, widths: tuple[int, ...], stride: int) -> str:
    return graph.add(
        features.precomputed_features,
        ["clips"],
        name="segment_features",
        watches=lambda: [
            f for span in span_folders(path, widths, stride) for f in visible_files(span)
        ],
        path=path,
        widths=widths,
        stride=stride,
    )


def _add_i3d_weights(graph: Graph, settings: SignSettings) -> str:
    chosen = settings.features
    return chosen.finetuned or graph.add(
        features.i3d_weights,
        watches=lambda: _files(chosen.weights),
        weights=chosen.weights,
        channel_order=chosen.channel_order,
    )


def _add_frame_weights(graph: Graph, backbone: Path | str) -> str:
    return graph.add(features.frame_weights, watches=lambda: _files(backbone), backbone=backbone)


def _add_scores(graph: Graph, name: str, systems: list[translations.System]) -> None:
    needs = [need for s in systems for need in (s.translations, s.weights) if need]
    gold = ["clips", "splits", "training_sentences"]
    graph.add(translations.translation_scores, [*needs, *gold], name=name, systems=systems)


def _files(weights: Path | str) -> list[Path]:
    return (visible_files(weights) or [weights]) if isinstance(weights, Path) else []
