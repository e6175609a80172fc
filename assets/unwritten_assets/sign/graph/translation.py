"""A model and its translations for each experiment, their scores, the exports and the report."""

from dataclasses import dataclass, replace

from unwritten_assets.common.report.page import outline
from unwritten_assets.engine.handles import Asset
from unwritten_assets.engine.stage import Graph
from unwritten_assets.sign.attention import attention
from unwritten_assets.sign.clip_checks import clip_checks
from unwritten_assets.sign.exports import exports
from unwritten_assets.sign.features import Features
from unwritten_assets.sign.graph.corpus import ClipAssets
from unwritten_assets.sign.graph.features import add_features
from unwritten_assets.sign.keypoints import KeypointFrames
from unwritten_assets.sign.nearest import NearestClips, nearest_clips
from unwritten_assets.sign.report import Signed, Translated, report
from unwritten_assets.sign.review import ClipReview, review
from unwritten_assets.sign.scores import ScoredModel, translation_scores
from unwritten_assets.sign.settings import SignSettings
from unwritten_assets.sign.training import Subwords, TrainedModel, translation_model, vocabulary
from unwritten_assets.sign.translations import translations
from unwritten_corpus.metrics.scores import Entrant
from unwritten_corpus.outside import OutsideCode
from unwritten_models.sign.presets import KEYPOINT_WIDTHS
from unwritten_models.sign.settings import ModelSettings

_SIMULATED = "These features are simulated, so the scores say nothing about real signing."


@dataclass(frozen=True)
class _ModelAssets:
    features: Features
    model: TrainedModel
    scored: ScoredModel


def add_translation(graph: Graph, settings: SignSettings, corpus: ClipAssets) -> None:
    subwords = _add_vocabulary(graph, settings, corpus)
    main = _add_model(graph, settings, corpus, subwords, "")
    experiments = {
        name: _add_model(graph, settings, corpus, subwords, name).scored
        for name in settings.experiments
    }
    checks = graph.add(clip_checks(corpus.clips, corpus.media))
    nearest = graph.add(nearest_clips(main.features, corpus.splits))
    gold = corpus.clips, corpus.splits, corpus.sentences
    for name, scored in experiments.items():
        graph.add(translation_scores([scored], nearest, *gold), name=f"translation_scores_{name}")
    scores = graph.add(translation_scores([main.scored, *experiments.values()], nearest, *gold))
    doubts = graph.add(
        review(
            main.model,
            subwords,
            main.features,
            main.scored.translations,
            nearest,
            checks,
            corpus.clips,
            corpus.splits,
            encoders=_outside_encoders(settings.model),
        )
    )
    _add_results(graph, settings, corpus, main, scores, nearest, doubts)


def _add_vocabulary(graph: Graph, settings: SignSettings, corpus: ClipAssets) -> Subwords:
    """Experiments share it, so it follows the preset of the corpus's own model."""
    chosen = settings.vocabulary
    pretrained = [path for path in (chosen.model, chosen.vectors) if path]
    preset = settings.model.preset
    is_left_open = preset == "auto" and not chosen.model_fields_set
    by_paper = preset == "paper" and "training.final_stop" not in settings.given
    return graph.add(
        vocabulary(
            corpus.sentences,
            size=None if is_left_open else chosen.size,
            model=chosen.model,
            vectors=chosen.vectors,
            final_stop=by_paper or settings.training.final_stop,
        ),
        watches=lambda: pretrained,
    )


def _add_model(
    graph: Graph, settings: SignSettings, corpus: ClipAssets, subwords: Subwords, experiment: str
) -> _ModelAssets:
    """The corpus's own model is the experiment with the empty name."""
    chosen = settings.systems[experiment]
    suffix = f"_{experiment}" if experiment else ""
    by_frame = chosen.model.is_recurrent
    extracted = add_features(graph, settings, corpus, by_frame)
    widths = (1,) if by_frame and corpus.video else tuple(sorted(chosen.model.widths))

    model = graph.add(
        translation_model(
            extracted.features,
            corpus.sentences,
            subwords,
            extracted.weights,
            preprocessing=extracted.preprocessing,
            model=replace(chosen.model, widths=widths),
            training=chosen.training,
            given_backbone=extracted.given_backbone,
            given=chosen.given,
            keypoint_windows=_keypoint_windows(settings, corpus, chosen.model),
        ),
        name=f"translation_model{suffix}",
    )
    translated = graph.add(
        translations(
            model,
            extracted.features,
            corpus.splits,
            corpus.video,
            search=chosen.search,
            encoders=_outside_encoders(chosen.model),
            root=settings.source.root,
            framing=settings.preprocessing.framing,
        ),
        name=f"translations{suffix}",
    )

    input_name = "video" if corpus.video else "precomputed"
    if isinstance(corpus.media, KeypointFrames):
        input_name = "keypoints"
    if settings.features.kind == "simulated":
        input_name = "simulated"
    scored = ScoredModel(
        entrant=Entrant(settings.system_name(experiment), input_name, default=not experiment),
        translations=translated,
        weights=extracted.weights,
        features=settings.features.kind or "",
        encoder=str(chosen.model.encoder),
        widths=widths or settings.features.widths,
        shared_positions=chosen.model.shared_positions,
    )
    return _ModelAssets(extracted.features, model, scored)


def _add_results(
    graph: Graph,
    settings: SignSettings,
    corpus: ClipAssets,
    main: _ModelAssets,
    scores: Asset,
    nearest: NearestClips,
    doubts: ClipReview,
) -> None:
    """For the corpus's own model, not its experiments."""
    translated = main.scored.translations
    graph.add(
        exports(corpus.files, corpus.clips, translated, corpus.video, corpus=corpus.source),
        watches=corpus.source.watched,
    )
    encoders = _outside_encoders(settings.model)
    attended = graph.add(attention(main.model, main.features, corpus.splits, encoders=encoders))
    note = _SIMULATED if settings.features.kind == "simulated" else ""
    shown, about = outline(graph, "sign", [scores], note)
    points = corpus.media if isinstance(corpus.media, KeypointFrames) else None
    graph.add(
        report(
            shown,
            Signed(corpus.clips, corpus.splits, corpus.video, points),
            Translated(translated, attended, nearest, doubts),
            about=about,
            corpus=corpus.source,
            framing=settings.preprocessing.framing,
        )
    )


def _keypoint_windows(
    settings: SignSettings, corpus: ClipAssets, model: ModelSettings
) -> tuple[tuple[int, ...], int] | None:
    """The widths and the stride."""
    if not isinstance(corpus.media, KeypointFrames):
        return None
    features = settings.features
    are_named = model.widths or "widths" in features.model_fields_set
    return features.widths if are_named else KEYPOINT_WIDTHS, features.stride


def _outside_encoders(model: ModelSettings) -> tuple[OutsideCode, ...]:
    """The user's code that opening this model may import."""
    encoder: str = model.encoder
    return (encoder,) if isinstance(encoder, OutsideCode) else ()
